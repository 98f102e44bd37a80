"""Which crops are learnt from and judged on, within bounds on memory and time."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...core.errors import advise
from ...core.settings.training import TrainSettings
from .crops import Crop

_JUDGED_AREA = 1_100_000
"""Pixels on which models are judged. This bounds the time that it takes."""
_MAX_GREY_PIXELS = 2**24
"""The crops of grey images may hold this many pixels. Each takes a few hundred bytes while training."""
_SHARED_COST = 3
"""A pixel's gradient channels, which all images have, take about as much memory as this many image channels."""
_PREVIEW_DIVISOR = 8
"""A preview gets this much less, to stay quick."""


def to_judge_on(crops: Sequence[Crop], scale: float = 1.0) -> dict[int, Crop]:
    """The crops that models are judged on, widened, by their indices: those with most boundary in each image."""
    lengths = np.array([crop.length for crop in crops])
    ranks: Counter[int] = Counter()
    order = []
    for index in np.argsort(-lengths, kind="stable").tolist():
        order.append((lengths[index] == 0, ranks[crops[index].image_index], index))
        ranks[crops[index].image_index] += 1
    chosen: dict[int, Crop] = {}
    area = 0
    for *_, index in sorted(order):
        crop = crops[index] if crops[index].complete else crops[index].widened()
        if (area := area + crop.truth.known.size) > _JUDGED_AREA * scale**2 and chosen:
            break
        chosen[index] = crop
    return dict(sorted(chosen.items()))


def within_memory_budget(
    crops: Sequence[Crop], channels: int, settings: TrainSettings, scale: float = 1.0
) -> list[int]:
    """The indices of a seeded draw of the crops that fits in memory at a scale. Most annotations fit whole.

    Crops with a boundary and crops without are drawn in equal areas until one kind runs out, and a boundary comes
    first. So no amount of background paint can crowd the boundaries out.
    """
    is_preview = settings.quality == "preview"
    budget = _MAX_GREY_PIXELS * (_SHARED_COST + 1) // (_SHARED_COST + channels)
    budget //= _PREVIEW_DIVISOR if is_preview else 1
    areas = np.array([crop.truth.known.size / scale**2 for crop in crops])
    is_background = np.array([not (crop.truth.boundaries & crop.truth.known).any() for crop in crops])
    shuffled = np.random.default_rng(settings.seed).permutation(len(crops))
    area_before = np.zeros_like(areas)
    for kind in (shuffled[is_background[shuffled]], shuffled[~is_background[shuffled]]):
        area_before[kind] = np.cumsum(areas[kind]) - areas[kind]
    order = np.lexsort((is_background, area_before))
    kept = np.sort(order[: max(int(np.searchsorted(np.cumsum(areas[order]), budget, "right")), 1)])
    if len(kept) < len(crops) and not is_preview:
        share = areas[kept].sum() / areas.sum()
        advise(f"There is more annotation than fits in memory, so the model learnt from a random {share:.0%} of it.")
    return kept.tolist()
