"""The recipe of `objects`, and its training images: real nuclei, and synthetic objects of four kinds."""

import numpy as np

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array, Window
from napari_sketchedges.core.image.filters import blur
from napari_sketchedges.core.threads import in_threads
from napari_sketchedges.synthetic import generate_objects

from ..common import load_nuclei

DATA = "fluorescent nuclei of the 2018 Data Science Bowl (Caicedo et al., 2019; CC0), and synthetic objects"
SYNTHETIC_IMAGES, SYNTHETIC_SHAPE = 500, (192, 192)
LARGE_AREA = 700
"""Images with nuclei of more pixels than this are also learnt at half the size, as the automatic scale shows them."""
SIDE = 384
"""Of the part of a larger image that is learnt from, so that the few large ones do not take all the time."""
HELD_OUT = np.s_[::5]
"""The images of the `train` split that the recipe was chosen by."""
OBJECTS = se.Recipe(
    channels=se.ChannelSettings(shrink=1, ridges=True),
    forest=se.ForestSettings(
        patch=15,
        cell=4,
        tokens=12,
        output=8,
        focus=1.5,
        samples=100_000,
        leaf=8,
        features=400,
        tries=20,
        octaves=2,
        coarse_share=0.2,
        orientations=1,
        shapes=1024,
        junctions=True,
        blur=0.7,
    ),
    interior=se.InteriorSettings(
        separate=True, passes=4, coarse=2, rounds=160, depth=7, shrinkage=0.12, samples=2_000_000, rows=30_000
    ),
    either_polarity=True,
)


def training_set(hold_out: bool) -> tuple[list[Array], list[Array], list[Window | None]]:
    """The images, their labels, and the area that each covers. Tests and benchmarks use seeds from 5000."""
    images, labels = load_nuclei("train")
    if hold_out:
        del images[HELD_OUT], labels[HELD_OUT]
    for image, truth in list(zip(images, labels, strict=True)):
        if np.median(np.bincount(truth.ravel())[1:]) > LARGE_AREA:
            # Both are sampled at the same pixels, or the labels would lie a quarter of a pixel off.
            images.append(blur(image.astype(np.float32), 0.8)[::2, ::2])
            labels.append(truth[::2, ::2])
    rng = np.random.default_rng(0)
    corners = [[int(rng.integers(max(side - SIDE, 0) + 1)) for side in image.shape] for image in images]
    areas: list = [tuple(slice(start, start + SIDE) for start in corner) for corner in corners]
    made = list(in_threads(lambda seed: generate_objects(seed, SYNTHETIC_SHAPE), range(SYNTHETIC_IMAGES)))
    return (
        images + [one.image for one in made],
        [each[area] for each, area in zip(labels, areas, strict=True)] + [one.labels for one in made],
        areas + [None] * len(made),
    )
