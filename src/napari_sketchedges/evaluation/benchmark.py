"""The Berkeley boundary benchmark: threshold, thin, and match with each person's boundaries."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ..annotations import Truth
from ..core.arrays import Array, ByteImage, FloatImage, ImageLike
from ..core.errors import SketchEdgesError
from ..core.image.planes import as_array
from ..core.progress import Progress, silent, track
from ..core.settings.evaluation import EvaluateSettings
from ..core.thinning.skeleton import skeleton, thin_points
from ..core.threads import in_bands, in_threads
from .cases import Case, list_cases
from .matching import FREE, Pairs, match_pixels
from .scores import Scores

HIT, MISS, FALSE_ALARM = 1, 2, 3
_PRUNE_BELOW = 0.7
"""As the threshold rises, the lists of pairs are pruned once this share of their pixels is left."""


def evaluate(
    thin_maps: Sequence[ImageLike] | ImageLike,
    truths: Any,
    *,
    settings: EvaluateSettings | None = None,
    masks: Sequence[ImageLike | None] | ImageLike | None = None,
    progress: Progress = silent,
) -> Scores:
    """Score edge maps against true boundaries, as the Berkeley benchmark does.

    Parameters
    ----------
    thin_maps : list of arrays, or one array
        Edge maps after non-maximum suppression. Each plane of a stack counts as an image.
    truths : list, or one item
        For each map: a boundary map of its shape, thin or thick; a list of them, one a person; or a `Truth`, which
        is scored only where it is known.
    settings : EvaluateSettings, optional
        The tolerance, and the number of thresholds.
    masks : list of arrays, or one array, optional
        For each map, the area to score.
    progress : callable, optional
        Called with the share done and the name of the step. It may raise `Cancelled`.

    Returns
    -------
    Scores
        ODS, OIS, AP and the curve of precision and recall.

    References
    ----------
    .. [1] Arbeláez, Maire, Fowlkes and Malik, "Contour Detection and Hierarchical Image Segmentation", TPAMI 2011.

    Examples
    --------
    A map that finds one of two true lines, a pixel off:

    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> thin, truth = np.zeros((2, 40, 40))
    >>> thin[11], truth[[10, 30]] = 0.8, 1
    >>> scores = se.evaluate([thin], [truth], settings=se.EvaluateSettings(tolerance_px=2))
    >>> scores.best_precision, scores.best_recall, round(scores.ods, 3)
    (1.0, 0.5, 0.667)
    """
    settings = EvaluateSettings.or_default(settings)
    cases = list_cases(thin_maps, truths, masks)
    thresholds = np.arange(1, settings.thresholds + 1) / (settings.thresholds + 1)

    def count(case: Case) -> Array:
        strength, truth = case.read()
        return _count_matches(strength, truth, thresholds, settings.radius(strength.shape))

    counts = np.array(list(track(in_threads(count, cases), len(cases), progress, "Scoring")))
    if not counts[:, 0, 1].any():
        raise SketchEdgesError(
            "Scoring needs true boundaries, but the truth has none in the scored area. Paint some, or choose another."
        )
    return Scores(thresholds, counts)


def match_map(
    thin: ImageLike,
    truths: Any,
    threshold: float,
    settings: EvaluateSettings | None = None,
    mask: ImageLike | None = None,
) -> ByteImage:
    """Show what `evaluate` counts at one threshold.

    Parameters
    ----------
    thin : array
        One edge map after non-maximum suppression, or a stack of them.
    truths : array, list of arrays or Truth
        Its truth, as for one map in `evaluate`.
    threshold : float
        The least strength that counts as detected.
    settings : EvaluateSettings, optional
        The tolerance.
    mask : array, optional
        The area to score.

    Returns
    -------
    uint8 array of the shape of `thin`
        `HIT` or `FALSE_ALARM` on each detected pixel, and `MISS` on true pixels that found no partner.

    Examples
    --------
    >>> import numpy as np
    >>> thin, truth = np.zeros((2, 5, 9))
    >>> thin[:, [1, 7]], truth[:, [1, 4]] = 0.8, 1
    >>> match_map(thin, truth, 0.5)[2]
    array([0, 1, 0, 0, 2, 0, 0, 3, 0], dtype=uint8)
    """
    settings = EvaluateSettings.or_default(settings)
    thin = as_array(thin, "An edge map")
    cases = list_cases([thin], [truths], [mask])
    labels = np.zeros((len(cases), *thin.shape[-2:]), np.uint8)
    for case, plane in zip(cases, labels, strict=True):
        strength, truth = case.read()
        detected = skeleton((strength >= np.float32(threshold)) & (strength > 0))
        plane[detected] = FALSE_ALARM
        for person in truth.boundaries:
            right, found = match_pixels(detected, person, settings.radius(thin.shape))
            plane[right] = HIT
            plane[person & ~found & ~detected] = MISS
    return labels.reshape(thin.shape)


def _count_matches(strength: FloatImage, truth: Truth, thresholds: Array, radius: float) -> Array:
    """One image's row of `Scores.counts`."""
    levels = thresholds.astype(np.float32)
    candidates = strength >= levels[0]
    values, points = strength[candidates], np.flatnonzero(np.pad(candidates, 1))
    people = [Pairs.between(candidates, person, radius) for person in truth.boundaries]

    def count(batch: Array, people: list[Pairs], start: int, stop: int) -> list[Array]:
        rows, earlier = [], None
        for level in batch[start:stop]:
            above = np.flatnonzero(values >= level)
            detected = np.zeros(len(values), bool)
            detected[above] = thin_points(np.zeros(np.add(strength.shape, 2), np.uint8), points[above])
            matched, partners = zip(*(pairs.match(detected, earlier) for pairs in people), strict=True)
            # With one person, only the size of the matching counts. With several, it matters which pixels it has.
            earlier = partners[0] if len(people) == 1 else None
            found, right = np.concatenate(partners) != FREE, np.any(matched, axis=0)
            rights, detections = np.count_nonzero(right), np.count_nonzero(detected)
            rows.append(np.array([np.count_nonzero(found), len(found), rights, detections]))
        return rows

    # Thresholds that leave the same pixels are counted once.
    below, firsts, alike = np.unique(np.sort(values).searchsorted(levels), return_index=True, return_inverse=True)
    levels, left = levels[firsts], len(values) - below
    counts: list[Array] = []
    while (done := len(counts)) < len(levels):
        if done:
            people = [pairs.among(values >= levels[done]) for pairs in people]
        batch = levels[done : np.count_nonzero(left >= _PRUNE_BELOW * left[done])]
        counts += chain(*in_bands(partial(count, batch, people), len(batch)))
    return np.array(counts, np.int64)[alike]
