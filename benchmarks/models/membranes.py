"""The recipe of `membranes`, and its training images, which are all synthetic."""

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array, Mask
from napari_sketchedges.core.threads import in_threads
from napari_sketchedges.synthetic import generate_cells

IMAGES = 900
MEMBRANES = se.Recipe(
    channels=se.ChannelSettings(shrink=1, ridges=True),
    forest=se.ForestSettings(
        patch=21,
        cell=6,
        tokens=12,
        output=12,
        focus=1.5,
        samples=300_000,
        leaf=8,
        features=500,
        tries=22,
        octaves=3,
        coarse_share=0.2,
        orientations=1,
        shapes=1024,
        junctions=True,
        blur=0.7,
    ),
    booster=se.BoosterSettings(
        directions=16, rounds=240, depth=7, shrinkage=0.12, rows=25_000, tolerance=2.5, smoothing=2
    ),
    either_polarity=True,
)


def training_set(count: int = IMAGES) -> tuple[list[Array], list[list[Mask]]]:
    """Seeds from 0. Tests and benchmarks use seeds from 5000."""
    cells = list(in_threads(generate_cells, range(count)))
    return [one.image for one in cells], [[one.walls] for one in cells]
