"""Learning the booster's projection from a draw of the labelled edgels."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array, ByteImage
from ...core.progress import Progress, track
from ...core.settings.recipe import BoosterSettings
from ...core.threads import in_threads
from .description import descriptor_planes
from .projection import Moments, Projection, directions_by_pca, directions_by_save
from .pursuit import Pursuit
from .pursuit_training import pursue
from .sift import DESCRIPTOR_LENGTH
from .targets import LabelledEdgels

_MOMENT_SAMPLES, _PURSUIT_SAMPLES = 100_000, 600_000
"""The most edgels drawn of each class: to estimate a covariance, and for the many more weights of a pursuit."""


def learn_projection(
    labelled: Sequence[LabelledEdgels],
    channels: Array,
    settings: BoosterSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Projection, Pursuit | None]:
    length = settings.descriptors * len(channels) * DESCRIPTOR_LENGTH
    moments = Moments(length)
    if not settings.directions:
        return Projection.along(np.empty((0, length)), moments), None
    is_positive = [one.targets > 0.5 for one in labelled]
    most = _PURSUIT_SAMPLES if settings.is_pursued else _MOMENT_SAMPLES
    shares = most / (1 + np.bincount(np.concatenate(is_positive), minlength=2))
    drawn = [np.flatnonzero(rng.random(len(labels)) < shares[labels.astype(int)]) for labels in is_positive]

    def describe(index: int) -> ByteImage:
        one = labelled[index]
        rows, planes = (
            one.known[drawn[index]],
            descriptor_planes(one.example.pixels, one.example.is_colour, channels, settings),
        )
        descriptors = planes.describe(one.described.anchors.edgels[rows])
        return np.hstack([descriptors, one.described.groups[0].T[rows]]) if settings.is_pursued else descriptors

    described = track(in_threads(describe, range(len(labelled))), len(labelled), progress, "Reducing descriptors")
    if settings.is_pursued:
        targets = np.concatenate([one.targets[some] for one, some in zip(labelled, drawn, strict=True)])
        return pursue(np.concatenate(list(described)), targets, length, settings.directions, rng)
    for descriptors, labels, some in zip(described, is_positive, drawn, strict=True):
        moments.add(descriptors, labels[some])
    find = directions_by_save if settings.projection == "save" else directions_by_pca
    return Projection.along(find(moments, settings.directions), moments), None
