"""Write the tutorials' synthetic images into a folder: `python docs/tutorials/make_data.py tutorial`."""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage as ndi
from skimage.draw import line

from napari_sketchedges.core.arrays import Array
from napari_sketchedges.synthetic import generate_objects, sample_cells

ROAD_SHAPE = (320, 480)


def movie() -> Array:
    """Five frames of a drifting tissue, as TCYX: a marker that some cells have, and the walls."""
    rng = np.random.default_rng(0)
    walls, labels, _ = sample_cells()
    levels = rng.random(labels.max() + 1) ** 3
    marker = ndi.gaussian_filter(levels[labels], 2) + rng.normal(0.1, 0.03, labels.shape)
    channels = (4000 * np.stack([marker, walls]).clip(0)).astype(np.uint16)
    return np.stack([channels[:, 3 * frame :, 2 * frame :][:, :480, :440] for frame in range(5)])


def micrograph() -> Image.Image:
    """An etched section with pits, above a data bar. A pixel is 0.5 µm."""
    rng = np.random.default_rng(1)
    _, labels, walls = sample_cells()
    etch = 1.6 * ndi.gaussian_filter(walls * 1.0, 1) * ndi.gaussian_filter(rng.random(labels.shape), 1)
    pits = ndi.gaussian_filter(0.9 * (rng.random(labels.shape) < 0.002), 0.9)
    shade = rng.uniform(0.55, 0.9, labels.max() + 1)[labels] * (1 - etch) * (1 - pits)
    pixels = shade[..., None] * (250, 225, 185) + rng.normal(0, 4, labels.shape)[..., None]
    picture = Image.new("RGB", (512, 560), "white")
    picture.paste(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(16)
    pen.text((12, 528), "Synthetic grains", "black", font)
    pen.text((366, 518), "100 um", "black", font)
    pen.rectangle((292, 542, 491, 547), "black")
    return picture


def cracks(seed: int) -> list[Array]:
    """The rows and columns along a crack across the road, and along its branches."""
    rng = np.random.default_rng(seed)

    def wander(start: Array, heading: float, steps: int) -> Array:
        headings = heading + ndi.gaussian_filter1d(rng.normal(0, 1, steps), 2)
        return start + 4 * np.c_[np.sin(headings), np.cos(headings)].cumsum(axis=0)

    main = wander(np.array([rng.uniform(110, 210), -4]), rng.uniform(-0.15, 0.15), 135)
    branches = [wander(main[at], rng.choice([-1, 1]), 30) for at in rng.integers(20, 100, seed % 3)]
    paths = (np.rint(path).astype(int) for path in (main, *branches))
    return [path[((path >= 0) & (path < ROAD_SHAPE)).all(axis=1)] for path in paths]


def road(seed: int) -> Image.Image:
    rng, cracked = np.random.default_rng(seed), np.zeros(ROAD_SHAPE)
    for path in cracks(seed):
        for start, end in pairwise(path):
            cracked[line(*start, *end)] = rng.uniform(0.7, 1.6)
    grit, stains = (ndi.gaussian_filter(rng.normal(0, 1, ROAD_SHAPE), sigma) for sigma in (0.8, 20))
    grey = (140 + 45 * grit + 500 * stains) * (1 - ndi.gaussian_filter(cracked, 1))
    return Image.fromarray((grey[..., None] * (1, 0.98, 0.95)).clip(0, 255).astype(np.uint8))


def write(folder: Path) -> None:
    for name in ("roads", "nuclei"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    about = {"axes": "TCYX", "unit": "um"}
    tifffile.imwrite(folder / "movie.tif", movie(), imagej=True, resolution=(4, 4), metadata=about)
    micrograph().save(folder / "micrograph.png")
    for number in range(1, 11):
        road(number).save(folder / "roads" / f"road {number}.jpg", quality=92)
        nuclei = generate_objects(number, (384, 384), style="nuclei", diameter=24).image
        tifffile.imwrite(folder / "nuclei" / f"well {number}.tif", (4095 * nuclei).astype(np.uint16))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
