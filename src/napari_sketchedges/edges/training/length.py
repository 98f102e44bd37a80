"""How long the true boundaries are, to judge by what a map draws and what the strokes say of that."""

import numpy as np

from .evidence import LEVELS, USUAL_RECALL, Evidence, Tally, ramp

_DILUTION = 1.3
"""Fainter lines are less often right, so finding twice as many strokes takes 2 to this power times the length."""
_OPTIMISM = 0.2
"""Where boundaries fade by degrees, trees draw this much more on the images that they learnt from than on others."""
_WEAKEST = 0.02
"""The quantile that stands for the weakest of the painted lines."""
_DENIALS = 25, 75
"""Pixels of denied line from which they begin to count, and count in full. Fewer are strokes that graze a wall."""


def length_by_strokes(held_out: Tally, level: float) -> float:
    """What a map draws at the `level` that fits the strokes best. People paint clear lines, so that is too high a level
    where boundaries fade by degrees. There it is lowered until the usual share of the strokes is found.
    """
    length, found = float(held_out.drawn(level)), held_out.found(LEVELS)
    finding = float(np.interp(-USUAL_RECALL * found[0], -found, held_out.drawn(LEVELS)))
    return length * max(finding / length, 1) ** (1 - held_out.decisiveness(level))


def length_by_base(base: Tally, threshold: float, share: float) -> float:
    """What a model draws is mostly right. If it is decisive that is all there is, and else the share that it finds."""
    shortfall = max(USUAL_RECALL / base.recall(threshold), 1)
    return float(
        base.drawn(threshold) * (shortfall**_DILUTION * (1 + _OPTIMISM * share)) ** (1 - base.decisiveness(threshold))
    )


def wanted_share(evidence: Evidence, threshold: float) -> float:
    """Of the base's lines, the share that is not like those which were denied, as the new trees see them."""
    painted, drawn, denied = (
        held[base > threshold] for base, held, _ in (evidence.painted, evidence.crests, evidence.denied)
    )
    if not len(painted) or not len(denied):
        return 1.0
    # The lines are a mix of the two kinds, so their share under any level lies between that of each kind.
    level = (np.quantile(painted, _WEAKEST) + np.median(denied)) / 2
    of_painted, of_drawn, of_denied = (np.mean(values < level) for values in (painted, drawn, denied))
    unwanted = (of_drawn - of_painted) / max(of_denied - of_painted, 0.5)
    return float(1 - np.clip(unwanted, 0, 0.9) * ramp(len(denied), _DENIALS))
