"""Fitting the readouts of the frozen network. The booster sees each edgel through those that never saw its truth."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.image.filters import blur
from ...core.progress import Progress, part, track
from ...core.settings.recipe import PretrainedSettings
from ...core.threads import in_threads
from ...core.tiling import whole
from ..examples import MIN_PARTS_TO_ALTERNATE, Example
from ..pretrained.network import WIDTH
from ..pretrained.weights import SHA256
from ..pretrained.windows import Picture, TokenGrid
from .projection import Projection
from .readout import CELLS, PAINTED_SIDE, SPILL, Components, Readout, project, readout_features
from .regression import FOLDS, Regression
from .targets import LabelledEdgels

_STEP = "Running the pretrained network"
_PCA_TOKENS = 40_000
_COMPONENT_DEVIATION = 0.085
"""The root mean square of the components, on a scale where a byte spans 1. The first is a few times larger."""
_PAINTER_PENALTY = 3000.0
_TARGET_RANGE = (0.75, 0.125)
"""The slope and intercept that take a target to a feature. A linear readout overshoots 0..1, and a byte cannot."""
_PROBE_EDGELS = 1_000_000
_FOLD_BAND = 4
"""With few images, the folds are patches of about so many tokens a side."""


def train_readout(
    labelled: Sequence[LabelledEdgels],
    channels: Array,
    settings: PretrainedSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Readout, list[ByteImage]]:
    """Return the readout, and the cross-fitted features of each example's edgels.

    The network runs twice on each example, since the tokens of a data set would take gigabytes.
    """
    examples, stride = [one.example for one in labelled], settings.stride
    grids = [TokenGrid(Picture.of(example.pixels), channels, settings) for example in examples]
    folds = _folds(examples, [grid.shape for grid in grids], stride)
    reduction, painters = _fit_to_tokens(examples, grids, folds, rng, part(progress, 0, 0.55))

    def read(index: int) -> tuple[Components, dict[int, FloatImage]]:
        tokens = _tokens(grids[index])
        painted = {fold: project(tokens, painters[fold]) for fold in np.unique(folds[index])}
        return Components.of(project(tokens, reduction), stride), painted

    found = track(in_threads(read, range(len(grids))), len(grids), part(progress, 0.55, 0.9), _STEP)
    components, patches = zip(*found, strict=True)
    edgel_folds = [
        own[one.described.anchors.edgels.rows // stride, one.described.anchors.edgels.columns // stride]
        for one, own in zip(labelled, folds, strict=True)
    ]
    probes = _fit_probes(labelled, components, edgel_folds, settings.penalty, rng)

    def describe(index: int) -> ByteImage:
        edgels, own = labelled[index].described.anchors.edgels, edgel_folds[index]
        groups = [
            readout_features(components[index], patches[index][fold], probes[fold], edgels[own == fold])
            for fold in np.unique(own)
        ]
        features = np.empty((len(groups[0]), len(edgels)), np.uint8)
        features[:, np.argsort(own, kind="stable")] = np.concatenate(groups, axis=1)
        return features

    described = in_threads(describe, range(len(labelled)))
    features = list(track(described, len(labelled), part(progress, 0.9, 1), "Describing edgels"))
    return Readout(SHA256, reduction, painters[-1], probes[-1]), features


def _tokens(grid: TokenGrid) -> ByteImage:
    area = whole(grid.shape)
    parts = [grid.tokens(grid.pixels(window)) for window in grid.windows(area)]
    return np.rint(grid.blend(area, parts)).astype(np.uint8)


def _folds(examples: Sequence[Example], shapes: Sequence[tuple[int, ...]], stride: int) -> list[Array]:
    """The fold of each token: by image where there are many, and else by its distances from the middle of its crop.

    Those stay the same as a crop is flipped and turned, so all the copies of a stroke fall in one fold.
    """
    images, ranks = np.unique([example.image_index for example in examples], return_inverse=True)
    if len(images) >= MIN_PARTS_TO_ALTERNATE:
        return [np.full(shape, rank % FOLDS) for rank, shape in zip(ranks, shapes, strict=True)]
    folds = []
    for example, rank, shape in zip(examples, ranks, shapes, strict=True):
        middle = np.reshape(example.known.shape, (2, 1, 1)) / (2 * stride)
        near, far = np.sort(np.abs(np.indices(shape) + 0.5 - middle) // _FOLD_BAND, axis=0).astype(int)
        folds.append((rank + 2 * near + far) % FOLDS)
    return folds


def _fit_to_tokens(
    examples: Sequence[Example],
    grids: Sequence[TokenGrid],
    folds: Sequence[Array],
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Projection, list[Projection]]:
    """The principal components, and the painters. Those learn from the tokens round which all the truth is known."""
    settings = grids[0].settings
    length, cell = len(settings.layers) * WIDTH, settings.stride // CELLS
    regression = Regression(length, PAINTED_SIDE**2) if settings.paints else None
    share, drawn = _PCA_TOKENS / sum(own.size for own in folds), []
    found = track(in_threads(_tokens, grids), len(grids), progress, _STEP)
    for tokens, example, own_folds in zip(found, examples, folds, strict=True):
        drawn.append(tokens[rng.random(own_folds.shape) < share])
        if regression:
            # So much blur leaves a line that everyone drew about 1 high.
            lines = 2.5 * cell * blur(example.boundaries.mean(axis=0, dtype=np.float32), float(cell))
            patches, known = (_patches(plane, cell) for plane in (lines, example.known))
            is_known = known.min(axis=2) == 1
            regression.add(tokens[is_known], np.sqrt(patches[is_known]), own_folds[is_known])
    blank = Projection.rounded(np.empty((0, length)), np.empty(0), np.zeros(length))
    painters = _cross_fitted(regression, _PAINTER_PENALTY) if regression else [blank] * (FOLDS + 1)
    return _principal_components(np.concatenate(drawn, dtype=np.float32), settings.components), painters


def _principal_components(tokens: FloatImage, count: int) -> Projection:
    """Half whitened: distances then depend neither on the first few alone, nor much on the last, which are noise."""
    tokens -= (mean := tokens.mean(axis=0))
    variances, axes = linalg.eigh(tokens.T @ tokens / len(tokens), subset_by_index=(len(mean) - count, len(mean) - 1))
    deviations = np.sqrt(np.maximum(variances, 1))
    directions = axes.T * (_COMPONENT_DEVIATION / np.sqrt(deviations * deviations.mean()))[:, None]
    return Projection.rounded(directions, 0.5 - directions @ mean, mean)


def _patches(plane: Array, cell: int) -> FloatImage:
    """The plane's mean in each cell that each token paints, as (rows, columns, cells)."""
    padded = np.pad(plane, [(0, -side % (cell * CELLS)) for side in plane.shape], "symmetric")
    cells = padded.reshape(len(padded) // cell, cell, -1, cell).mean(axis=(1, 3), dtype=np.float32)
    patches = sliding_window_view(np.pad(cells, SPILL, "edge"), (PAINTED_SIDE, PAINTED_SIDE))[::CELLS, ::CELLS]
    return patches.reshape(*patches.shape[:2], -1)


def _fit_probes(
    labelled: Sequence[LabelledEdgels],
    components: Sequence[Components],
    folds: Sequence[Array],
    penalty: float,
    rng: np.random.Generator,
) -> list[Projection]:
    regression = Regression(2 * components[0].values.shape[2], 1)
    share = _PROBE_EDGELS / sum(len(one.known) for one in labelled)
    for one, own, own_folds in zip(labelled, components, folds, strict=True):
        drawn = rng.random(len(one.known)) < share
        rows = one.known[drawn]
        regression.add(own.describe(one.described.anchors.edgels[rows]), one.targets[drawn, None], own_folds[rows])
    return _cross_fitted(regression, penalty)


def _cross_fitted(regression: Regression, penalty: float) -> list[Projection]:
    """The readout without each fold in turn, and then that from them all."""
    slope, intercept = _TARGET_RANGE
    solved = (regression.solve(penalty, without) for without in (*range(FOLDS), None))
    return [
        Projection.rounded(slope * weights, slope * offsets + intercept, regression.mean) for weights, offsets in solved
    ]
