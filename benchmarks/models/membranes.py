"""The recipe of `membranes`, and its training images, which are all synthetic."""

import napari_sketchedges as se
from napari_sketchedges.arrays import Array, Mask
from napari_sketchedges.synthetic import generate_cells
from napari_sketchedges.threads import in_threads

IMAGES = 700
MEMBRANES = se.Recipe(
    channels=se.ChannelSettings(shrink=1, ridges=True),
    forest=se.ForestSettings(
        patch=25, cell=7, tokens=12, output=12, focus=1.0, samples=300_000, leaf=8, features=500, tries=22,
        octaves=2, orientations=1, shapes=1024,
    ),
    booster=se.BoosterSettings(directions=16, rounds=150, shrinkage=0.15, rows=20_000, tolerance=2.5, smoothing=2),
    either_polarity=True,
)  # fmt: skip


def training_set(count: int = IMAGES) -> tuple[list[Array], list[list[Mask]]]:
    """Seeds from 0. Tests and benchmarks use seeds from 5000."""
    cells = list(in_threads(generate_cells, range(count)))
    return [one.image for one in cells], [[one.walls] for one in cells]
