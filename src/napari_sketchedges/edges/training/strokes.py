"""Snapping the strokes of the training crops, and setting aside those that cannot be used."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...annotations.corridors import Corridors
from ...annotations.cues import Cue
from ...annotations.lines import draw_lines, flanks
from ...annotations.snapping import REACH, Painted, Snapped, snap
from ...core.arrays import FloatImage, Mask
from ...core.errors import advise
from ...core.image.filters import widen
from ...core.polylines import Polyline
from .crops import Crop

ON_NOTHING, CONTRADICTED = "on nothing", "contradicted"
_FAULTS = {ON_NOTHING: "with no line or change beneath", CONTRADICTED: 'along paint that says "not a boundary"'}
_NEAR = 2
"""No paint counts this near a stroke that is set aside."""
_PLACES_NAMED = 3


class Stroke(NamedTuple):
    """A line that was painted, as training understood it.

    Attributes
    ----------
    image : int
        Which of the training images it is on.
    lines : list of Polyline
        Its branches, in that image's pixels, after snapping.
    fault : str
        Empty if it was learnt from. Otherwise "on nothing", or "contradicted" by paint that is not a boundary.
    """

    image: int
    lines: list[Polyline]
    fault: str


@dataclass(frozen=True)
class PaintedCrops:
    """Crops with the corridors along their lines, which can be snapped more than once."""

    crops: Sequence[Crop]
    painted: dict[int, Painted]
    """By the index of each crop that has lines."""

    @classmethod
    def of(cls, crops: Sequence[Crop], is_colour: bool) -> "PaintedCrops":
        corridors = {index: Corridors.of(crop.truth.boundaries[0]) for index, crop in enumerate(crops) if crop.length}
        return cls(crops, {i: Painted(own, crops[i].pixels(is_colour)[0]) for i, own in corridors.items() if len(own)})

    def roughly_snapped(self) -> tuple[list[Crop], Cue]:
        """For judging models: snap to the image alone, which favours none, and know little but the lines."""
        crops = list(self.crops)
        if not self.painted:
            return crops, Cue("model")
        found, cue = snap(list(self.painted.values()))
        for index, own in zip(self.painted, found, strict=True):
            truth = crops[index].truth
            line = draw_lines(own.corridors.lines(), truth.known.shape)
            known = truth.known | line & widen(truth.known, REACH)
            crops[index] = replace(crops[index], truth=replace(truth, boundaries=line[np.newaxis], known=known))
        return crops, cue

    def snapped(self, maps: dict[int, FloatImage] | None = None, scale: float = 1.0) -> tuple[list[Crop], list[Stroke]]:
        """Snap to the image and, where they are given, to a model's maps."""
        crops = list(self.crops)
        strokes: list[Stroke] = []
        if not self.painted:
            return crops, strokes
        planes = [own._replace(probability=maps[index] if maps else None) for index, own in self.painted.items()]
        found, _ = snap(planes, scale)
        faults = [_faults(crops[index], own) for index, own in zip(self.painted, found, strict=True)]
        # Where no stroke is sound, the person is taken at their word.
        are_all_used = all(own.all() for own in faults)
        for index, own, fault in zip(self.painted, found, faults, strict=True):
            strokes += _strokes(crops[index], own.corridors, fault)
            crops[index] = _redrawn(crops[index], own.corridors, (fault == 0) | are_all_used, fault == 2, scale)
        return crops, strokes


def advise_of_faults(strokes: Sequence[Stroke], images: int) -> None:
    """Say how many strokes were set aside, why, and where the first few are."""
    counts = Counter(stroke.fault for stroke in strokes)
    for fault, reason in _FAULTS.items():
        if count := counts[fault]:
            first = [stroke for stroke in strokes if stroke.fault == fault][:_PLACES_NAMED]
            places = ", ".join(_place(stroke, images) for stroke in first) + " and others" * (count > len(first))
            fate = "left out" if counts[""] else "in doubt"
            advise(f"{count} stroke{'s' * (count > 1)} {reason} {'were' if count > 1 else 'was'} {fate}: {places}.")


def _place(stroke: Stroke, images: int) -> str:
    line = stroke.lines[0]
    point = (*line.plane, *np.rint(line.points[len(line.points) // 2]).astype(int).tolist())
    return f"at {point}" + f" in image {stroke.image + 1}" * (images > 1)


def _faults(crop: Crop, snapped: Snapped) -> np.ndarray:
    """For each point, 0, or the number of its stroke's fault in `_FAULTS`, counted from 1."""
    corridors = snapped.corridors
    is_denied = corridors.across(crop.denying_paint, np.zeros(1))[:, 0] > 0.5
    is_contradicted = 2 * np.bincount(corridors.strokes, is_denied) > np.bincount(corridors.strokes)
    return np.where(is_contradicted[corridors.strokes], 2, snapped.on_nothing)


def _strokes(crop: Crop, corridors: Corridors, faults: np.ndarray) -> list[Stroke]:
    """Those that the crop knows. The others only pass through its margin."""
    lines, numbers = corridors.lines(), corridors.strokes[corridors.is_last]
    is_known = corridors.across(crop.truth.known, np.zeros(1))[:, 0] > 0.5
    origin, plane = np.array([span.start for span in crop.window]), (0,) * (len(crop.window) - 2)
    return [
        Stroke(
            crop.image_index,
            [replace(lines[chain], plane=plane).moved(origin) for chain in np.flatnonzero(numbers == number)],
            ("", *_FAULTS)[faults[corridors.strokes == number][0]],
        )
        for number in np.unique(corridors.strokes[is_known])
    ]


def _redrawn(crop: Crop, corridors: Corridors, is_used: Mask, is_contradicted: Mask, scale: float) -> Crop:
    truth, shape = crop.truth, crop.truth.known.shape
    line = draw_lines(corridors.lines(is_used), shape)
    known = truth.known
    if not crop.complete:
        # The flanks move with the line, but stay out of what a neighbouring crop knows.
        beside = flanks(line, line) & widen(known, round(REACH * max(scale, 1)))
        known = beside | (crop.denying_paint if crop.kind == "strokes" else known)
    if (set_aside := ~is_used & (is_contradicted | (crop.kind != "strokes"))).any():
        known = known & ~widen(draw_lines(corridors.lines(set_aside), shape), _NEAR)
    return replace(crop, truth=replace(truth, boundaries=line[np.newaxis], known=known)).unmasked()
