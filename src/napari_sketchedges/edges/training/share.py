"""How much of a model's map comes from its own trees, and how much from its base."""

import numpy as np
from scipy.special import softmax

from ...core.arrays import Array
from ..model import Base
from .evidence import STRETCH, USUAL_RECALL, Tally, ramp

SHARES = np.linspace(0, 1, 11)
"""Those that are weighed."""
_USUAL_SHARES, _SHARE_SPREAD = {0.6: 0.75, 0.85: 0.5}, 0.15
"""What the new trees are expected to get, by the share of the strokes that the base finds. Where it is good, two
opinions beat either alone."""
_CORRECTING_SHARE = 0.5
"""For corrections, on which held-out evidence would favour the trees however poor they were elsewhere."""
_DENYING_SHARE = 0.8
"""For a base that draws unwanted lines, which an even blend would leave as walls."""
_MOST_OBSERVATIONS = 15
"""The evidence on the share counts for no more than this. Beyond it, its bias is larger than its noise."""
_LEAST_SHARE, _MOST_SHARE = 0.15, 0.85
"""Outside these the lesser map changes too little to be worth its time."""

# Each pair gives the value from which something begins to count, and that from which it counts in full.
_LENGTHS = 120, 400
"""Pixels of line that were painted, or denied."""
_MISTAKES = 25, 75
"""Pixels on which the base and the paint disagree. With none, there is nothing to learn."""
_GAINS = 4, 8
"""Log-odds by which a blend beats the base. That too shows something to learn."""
_MISTAKEN_RIMS = 0.08, 0.25
"""Mistakes as a share of the paint, for separate objects. Their regions gain less from a blend than their edges do."""
_UNWANTED = 0.02, 0.15
"""The share of the base's lines that are like denied ones."""


def own_share(odds: Array, tally: Tally, base: Base, doubt: float, wanted: float, are_corrections: bool) -> float:
    """`odds` are the log-odds of each of `SHARES`, and `tally` is of the base's map.

    `doubt` rises to 1 as the new trees beat the base outright. `wanted` is the share of its lines that are wanted.
    """
    length, mistakes = tally.painted.sum(), tally.mistakes(base.model.threshold)
    if are_corrections:
        share = _CORRECTING_SHARE * ramp(mistakes, _LENGTHS)
    else:
        usual = np.interp(tally.recall(base.model.threshold), list(_USUAL_SHARES), list(_USUAL_SHARES.values()))
        tempered = odds * min(_MOST_OBSERVATIONS * STRETCH / max(length, 1), 1)
        share = float(softmax(tempered - 0.5 * ((SHARES - usual) / _SHARE_SPREAD) ** 2) @ SHARES)
        share = max(share, _DENYING_SHARE * ramp(1 - wanted, _UNWANTED))
        need = max(ramp(mistakes, _MISTAKES), ramp(odds.max() - odds[0], _GAINS))
        if base.model.layers[-1].recipe.finds_separate_objects:
            need *= ramp(mistakes / max(length, 1), _MISTAKEN_RIMS)
        share = (
            (share + doubt * (1 - share)) * ramp(float(tally.found(base.model.threshold)) + mistakes, _LENGTHS) * need
        )
    if share > _MOST_SHARE:
        # A base is still needed for unfamiliar images, and for its merge if it finds what was painted.
        has_merge = base.model.merge_in_use and tally.recall(base.model.threshold) >= USUAL_RECALL
        return _MOST_SHARE if base.familiar or has_merge else 1.0
    return 0.0 if share < _LEAST_SHARE else round(share, 2)
