"""One synthetic image, from layout to noise."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, FloatImage, Mask
from . import clutter
from .arguments import check_arguments
from .layout import lay_out_cells
from .microscope import emitted, transmitted
from .random_fields import RandomFields
from .walls import Tissue, stain_walls

STYLES = {"electron": 0.45, "fluorescence": 0.43, "brightfield": 0.12}
"""Each look, and its share of the images."""
SAMPLE_SEED = 24


class Cells(NamedTuple):
    """A synthetic image and its truth.

    Attributes
    ----------
    image : float32 array
        Grey, in 0..1.
    labels : int array
        A number for each cell, and 0 for empty space.
    walls : bool array
        The centre lines of the walls, one pixel wide. They go on where the stain fades.
    """

    image: FloatImage
    labels: Array
    walls: Mask


def generate_cells(seed: int, shape: tuple[int, int] = (256, 256), *, style: str | None = None) -> Cells:
    """Make an image of cells with walls, unlike that of any other seed in tissue, stain and microscope.

    Parameters
    ----------
    seed : int
        The same seed, shape and style give the same image.
    shape : (int, int)
        Rows and columns. Cells are about 10 to 200 px across, and walls 1 to 10 px wide, whatever the shape.
    style : {"electron", "fluorescence", "brightfield"}, optional
        By default the seed chooses, and also inverts one image in eight.

    Returns
    -------
    Cells
        The image, the cells' labels and the walls.

    Examples
    --------
    >>> image, labels, walls = generate_cells(0, (64, 96), style="fluorescence")
    >>> image.shape, bool(image[walls].mean() > image[~walls].mean())
    ((64, 96), True)
    """
    check_arguments(shape, style, STYLES)
    random = RandomFields(seed, shape)
    inverted = style is None and random.happens(1 / 8)
    style = style or random.one_of(STYLES)
    electron = style == "electron"

    # Most walls are of middling width, with a tail to each extreme.
    width = float(np.exp(random.rng.triangular(0, np.log(3.6 if electron else 2.2), np.log(10))))
    labels = lay_out_cells(random, max(5, 1.7 * width), mixed=random.happens(0.85 if electron else 0.2))
    tissue = Tissue.of(labels, width)
    walls = stain_walls(random, tissue, electron)
    # A wall displaces the cytoplasm, so it does not simply add to it.
    stain = walls + _contents(random, tissue, electron) * (1 - 0.75 * np.minimum(walls, 1))
    image = (emitted if style == "fluorescence" else transmitted)(random, stain.astype(np.float32), width)
    return Cells((1 - image if inverted else image).astype(np.float32), labels, tissue.walls)


def sample_cells() -> Cells:
    """Make the fluorescent epithelium of the Open Sample menu.

    Returns
    -------
    Cells
        The image, the cells' labels and the walls.

    Examples
    --------
    >>> sample_cells().image.shape
    (512, 512)
    """
    return generate_cells(SAMPLE_SEED, (512, 512), style="fluorescence")


def _contents(random: RandomFields, tissue: Tissue, electron: bool) -> FloatImage:
    stain = clutter.cytoplasm(random, tissue, electron)
    if random.happens(0.12 if electron else 0.35):
        nuclei = clutter.nuclei(random, tissue)
        stain = stain + random.log_uniform(0.15, 0.9) * nuclei if random.happens(0.6) else stain * (1 - 0.9 * nuclei)
    for draw, in_electron, in_light in (
        (clutter.spots, 0.8, 0.55),
        (clutter.spots, 0.4, 0.2),
        (clutter.vesicles, 0.85, 0.15),
        (clutter.filaments, 0.7, 0.2),
    ):
        if random.happens(in_electron if electron else in_light):
            stain += draw(random, tissue)
    if random.happens(0.85 if electron else 0.05):
        blobs = clutter.mitochondria(random, tissue)
        stain = blobs + stain * np.maximum(1 - blobs, 0.3)
    return stain
