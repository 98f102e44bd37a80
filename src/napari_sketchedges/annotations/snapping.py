"""Moving rough strokes on to the lines that they were meant for.

The strokes choose what to snap to. Each cue is tried along them and along copies of them that lie to
either side, and the cues that tell the two apart best are followed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, FloatImage, Mask
from .corridors import Corridors
from .cues import Cue, read_cues

REACH = 8
"""How far a stroke may lie from its line, in pixels at a scale of 1."""
_PULL = 0.4
"""What lying at the full reach costs a point, where lying on a typical line gains 1."""
_USUAL_MISS = 0.3
"""That holds for a hand that misses by this share of the reach, on average."""
_HALF_GAIN = 0.7
"""Strength gains less and less, with this much giving half of the most, or strokes would jump to stronger lines."""
_SLACK = 0.25
"""A path may cut a bend by this share at no cost, since a hand's bends are not the line's."""
_STEP_COST = 0.15
"""What it costs to move a pixel further from the stroke, or nearer."""
_DECOYS = 3.0, -3.0
"""How far to the side the copies lie, in reaches."""
_STRETCH = 15
"""Pixels of line over which a cue is averaged, to judge it."""
_TYPICAL = 60
"""The percentile, along the strokes, of a cue's strength that counts as a typical line."""
_SHARPNESS = 0.04
"""A cue that tells strokes from copies this much less often than the best one counts for 1/e as much."""
_RIDGE_BONUS, _CLEAR = 0.06, (0.85, 1.0)
"""The flanks of a wide ridge are fine steps, and tell as well as it does. So a clear ridge, or map, wins a tie."""
_GAIN_MERIT = 0.2
"""On an empty ground every cue tells strokes from copies, and the one that lies nearest along them all is best."""
_WIDE, _WIDE_COST = 4.0, 0.05
"""A cue wider than this places a line poorly, and has to tell that much better."""
_NOISE, _FAINTEST = 2.2, 0.2
"""A stroke lies on nothing unless some cue peaks this far above its noise, and at this share of a typical line."""
_MODEL_NOISE = 0.05
"""What a model gives on nothing."""
_MODEL = Cue("model")


class Painted(NamedTuple):
    """Strokes, the (channels, rows, columns) that they lie on and, if there is one, a model's map of those."""

    corridors: Corridors
    pixels: FloatImage
    probability: FloatImage | None = None


@dataclass(frozen=True, eq=False)
class Snapped:
    """The strokes of one plane, moved."""

    corridors: Corridors
    on_nothing: Mask
    """For each point, whether its stroke has nothing beneath it."""


def snap(planes: Sequence[Painted], scale: float = 1.0) -> tuple[list[Snapped], Cue]:
    """Snap the strokes of several planes together. Also return the cue that suits them best."""
    reach = round(REACH * max(scale, 1))
    found = [_cues(plane, plane.corridors, reach) for plane in planes]
    elsewhere = [
        (plane, _cues(plane, plane.corridors.moved(np.full(len(plane.corridors), side * reach)), reach))
        for plane in planes
        for side in _DECOYS
    ]
    typical, merit = {}, {}
    for cue in found[0]:
        peaks = np.concatenate([own[cue].max(axis=1) for own in found])
        typical[cue] = level = max(np.percentile(peaks, _TYPICAL), 1)
        on, off = (
            np.concatenate([_along_path(plane.corridors, own[cue] / level) for plane, own in pairs])
            for pairs in (zip(planes, found, strict=True), elsewhere)
        )
        merit[cue] = _merit(cue, on, off)
    best = max(merit, key=merit.__getitem__)
    weights = np.exp((np.array(list(merit.values())) - merit[best]) / _SHARPNESS)
    # Wide cues see lines from afar, and so count as something beneath a stroke only where they suit the strokes.
    near = [cue for cue in merit if cue.sigma <= _WIDE or merit[cue] > merit[best] - _SHARPNESS]
    strengths, on_nothing = [], []
    for plane, own in zip(planes, found, strict=True):
        relative = np.array([own[cue] / typical[cue] for cue in merit], np.float32)
        strengths.append(np.tensordot(weights / weights.sum(), relative, 1))
        beneath = [own[cue].max(axis=1) / max(_NOISE, _FAINTEST * typical[cue]) for cue in near]
        on_nothing.append(_lies_on_nothing(plane.corridors.strokes, beneath))

    def offsets(pull: float) -> list[Array]:
        paths = zip(planes, strengths, on_nothing, strict=True)
        return [(_best_path(plane.corridors, strength, pull)[0] - reach) * ~stays for plane, strength, stays in paths]

    # A steadier hand is trusted more.
    miss = np.clip(np.abs(np.concatenate(offsets(_PULL))).mean() / reach, _USUAL_MISS / 2, _USUAL_MISS)
    moves = zip(planes, offsets(_PULL * (_USUAL_MISS / miss) ** 2), on_nothing, strict=True)
    return [Snapped(plane.corridors.moved(offset), stays) for plane, offset, stays in moves], best


def _cues(plane: Painted, corridors: Corridors, reach: int) -> dict[Cue, FloatImage]:
    cues = read_cues(corridors, plane.pixels, reach)
    if plane.probability is not None:
        cues[_MODEL] = corridors.across(plane.probability, np.arange(-reach, reach + 1)) / _MODEL_NOISE
    return cues


def _best_path(corridors: Corridors, strength: FloatImage, pull: float = _PULL) -> tuple[Array, FloatImage]:
    """Each point's offset, as a column of `strength`, and what it gains there."""
    across = np.linspace(-1, 1, strength.shape[1])
    # A small ring would otherwise shrink to the bright spot at its centre, and gain there for each of its points.
    length = np.clip(corridors.stretch(across * (len(across) // 2)) + _SLACK, 0, 1)
    gains = length * (1 + _HALF_GAIN) * strength / (strength + _HALF_GAIN) - pull * across**2
    path = corridors.best_path(gains, _STEP_COST)
    return path, gains[np.arange(len(path)), path]


def _along_path(corridors: Corridors, strength: FloatImage) -> FloatImage:
    return ndi.uniform_filter1d(_best_path(corridors, strength)[1], _STRETCH)


def _merit(cue: Cue, on: FloatImage, off: FloatImage) -> float:
    """How well a cue suits, from what its paths gain along the strokes and along their copies."""
    merit = _share_higher(on, off) + _GAIN_MERIT * on.mean() - _WIDE_COST * (cue.sigma > _WIDE)
    return float(merit + (cue.is_ridge or cue == _MODEL) * np.interp(merit, _CLEAR, (0, _RIDGE_BONUS)))


def _share_higher(on: Array, off: Array) -> float:
    """How often a value of `on` exceeds one of `off`, with ties as a half: the area under the ROC curve."""
    off = np.sort(off)
    return float(np.mean(np.searchsorted(off, on, "left") + np.searchsorted(off, on, "right")) / (2 * len(off)))


def _lies_on_nothing(strokes: Array, peaks: Sequence[FloatImage]) -> Mask:
    """`peaks` holds each cue's highest value across each point, with 1 for the least that counts."""
    return (np.max([np.bincount(strokes, own) for own in peaks], axis=0) < np.bincount(strokes))[strokes]
