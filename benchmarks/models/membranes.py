"""The recipe of `membranes`, and its training images, which are all synthetic."""

from dataclasses import replace

import numpy as np

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array, Mask
from napari_sketchedges.core.threads import in_threads
from napari_sketchedges.core.tiling import whole
from napari_sketchedges.edges.detection.detector import Detector
from napari_sketchedges.edges.merge.targets import LabelledWalls, label_walls
from napari_sketchedges.edges.merge.training import fit_classifier
from napari_sketchedges.regions.learned.cues import find_cues
from napari_sketchedges.synthetic import generate_cells

IMAGES = 900
MERGE_SEEDS = range(1000, 1600)
"""Images that the forest and the booster never saw, so that their maps are like those of new images."""
MEMBRANES = se.Recipe(
    channels=se.ChannelSettings(shrink=1, ridges=True),
    forest=se.ForestSettings(
        patch=21,
        cell=6,
        tokens=12,
        output=12,
        focus=1.5,
        samples=300_000,
        trees=4,
        leaf=10,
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
        projection="pursuit", directions=24, context="wide", stride=4, rounds=120, rows=80_000, tries=32, tolerance=2.5
    ),
    either_polarity=True,
)


def training_set() -> tuple[list[Array], list[list[Mask]]]:
    """Seeds from 0. Tests and benchmarks use seeds from 5000."""
    cells = list(in_threads(generate_cells, range(IMAGES)))
    return [one.image for one in cells], [[one.walls] for one in cells]


def with_merge(model: se.Model) -> se.Model:
    """Learn the merge, and leave the rest of the model as it is.

    One classifier learns from the walls that the plain merge meets, and a second also from those that the first does.
    """

    def detected(seed: int) -> tuple[Array, Array, Mask, Mask]:
        cells = generate_cells(seed)
        detector = Detector.prepare(cells.image, model, se.DetectSettings(scale=1))
        cues = find_cues(detector.filtered(lambda pixels: pixels, 0, whole(cells.image.shape)))
        return detector.detect().probability, cues, cells.walls, np.ones_like(cells.walls)

    planes, walls, merge = list(in_threads(detected, MERGE_SEEDS)), [], None
    for _ in range(2):
        walls += [label_walls(*plane, guide=merge) for plane in planes]
        merge = fit_classifier(LabelledWalls.join(walls), np.arange(1))
    return replace(model, merge=merge)
