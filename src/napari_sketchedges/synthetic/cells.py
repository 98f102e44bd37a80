"""One synthetic image, from layout to noise."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, FloatImage, Mask
from ..core.errors import SketchEdgesError
from . import clutter
from .chance import Chance
from .layout import lay_out_cells
from .microscope import emitted, transmitted
from .walls import Tissue, stain_walls

STYLES = {"electron": 0.45, "fluorescence": 0.43, "brightfield": 0.12}
"""Each look, and its share of the images."""
SIDES = range(16, 2049)
SAMPLE_SEED = 24


class Cells(NamedTuple):
    """A synthetic image and its truth."""

    image: FloatImage
    """Grey, in 0..1."""
    labels: Array
    """A number for each cell, and 0 for empty space."""
    walls: Mask
    """The centre lines of the walls, one pixel wide. They go on where the stain fades."""


def generate_cells(seed: int, shape: tuple[int, int] = (256, 256), *, style: str | None = None) -> Cells:
    """Make an image of cells with walls, unlike that of any other seed in tissue, stain and microscope.

    Parameters
    ----------
    seed : int
    shape : (int, int)
        Rows and columns. Cells are about 10 to 200 px across, and walls 1 to 10 px wide, whatever the shape.
    style : {"electron", "fluorescence", "brightfield"}, optional
        By default the seed chooses, and also inverts one image in eight.

    Returns
    -------
    Cells
    """
    if len(shape) != 2 or any(side not in SIDES for side in shape):
        raise SketchEdgesError(f"shape must be rows and columns, each from {SIDES[0]} to {SIDES[-1]}, not {shape}.")
    if style is not None and style not in STYLES:
        raise SketchEdgesError(f"style must be one of {', '.join(STYLES)}, not {style!r}.")
    chance = Chance(seed, shape)
    inverted = style is None and chance.happens(1 / 8)
    style = style or str(chance.rng.choice(list(STYLES), p=list(STYLES.values())))
    electron = style == "electron"

    # Most walls are of middling width, with a tail to each extreme.
    width = float(np.exp(chance.rng.triangular(0, np.log(3.6 if electron else 2.2), np.log(10))))
    labels = lay_out_cells(chance, max(5, 1.7 * width), mixed=chance.happens(0.85 if electron else 0.2))
    tissue = Tissue.of(labels, width)
    walls = stain_walls(chance, tissue, electron)
    # A wall displaces the cytoplasm, so it does not simply add to it.
    stain = walls + _contents(chance, tissue, electron) * (1 - 0.75 * np.minimum(walls, 1))
    image = (emitted if style == "fluorescence" else transmitted)(chance, stain.astype(np.float32), width)
    return Cells((1 - image if inverted else image).astype(np.float32), labels, tissue.walls)


def sample_cells() -> Cells:
    """The fluorescent epithelium of the Open Sample menu."""
    return generate_cells(SAMPLE_SEED, (512, 512), style="fluorescence")


def _contents(chance: Chance, tissue: Tissue, electron: bool) -> FloatImage:
    stain = clutter.cytoplasm(chance, tissue, electron)
    if chance.happens(0.12 if electron else 0.35):
        nuclei = clutter.nuclei(chance, tissue)
        stain = stain + chance.scale(0.15, 0.9) * nuclei if chance.happens(0.6) else stain * (1 - 0.9 * nuclei)
    for draw, in_electron, in_light in (
        (clutter.spots, 0.8, 0.55),
        (clutter.spots, 0.4, 0.2),
        (clutter.vesicles, 0.85, 0.15),
        (clutter.filaments, 0.7, 0.2),
    ):
        if chance.happens(in_electron if electron else in_light):
            stain += draw(chance, tissue)
    if chance.happens(0.85 if electron else 0.05):
        blobs = clutter.mitochondria(chance, tissue)
        stain = blobs + stain * np.maximum(1 - blobs, 0.3)
    return stain
