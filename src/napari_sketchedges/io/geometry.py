"""What a file says about its axes: their names, and the size of a pixel along each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isclose, isfinite

from ..core.errors import SketchEdgesError

MICRON = "µm"
PIXEL = "pixel"
CHUNK = 512
"""The side of a tile in the files that we write."""

# Symbol: (length in metres, name in OME-Zarr).
LENGTHS = {
    "Å": (1e-10, "angstrom"),
    "pm": (1e-12, "picometer"),
    "nm": (1e-9, "nanometer"),
    MICRON: (1e-6, "micrometer"),
    "mm": (1e-3, "millimeter"),
    "cm": (1e-2, "centimeter"),
    "m": (1.0, "meter"),
    "in": (0.0254, "inch"),
}
_SPELLINGS = {
    spelling: symbol
    for symbol, (_, name) in LENGTHS.items()
    for word in (name, name.replace("meter", "metre"))
    for spelling in (symbol.casefold(), word, f"{word}s")
} | {
    **dict.fromkeys(("um", "micron", "microns"), MICRON),
    **dict.fromkeys(("pixel", "pixels", "px"), PIXEL),
    **dict.fromkeys(("inches", '"'), "in"),
    **dict.fromkeys(("unit", "units"), ""),  # ImageJ's word for a scale that has no unit.
}
_LETTERS = {"t": "T", "time": "T", "c": "C", "channel": "C", "z": "Z", "y": "Y", "x": "X"}
_SECONDS = {"ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}
_SECONDS |= {"s": 1, "sec": 1, "second": 1, "µs": 1e-6, "microsecond": 1e-6, "d": 86400, "day": 86400}


@dataclass(frozen=True)
class Geometry:
    """The axes of an array, and their calibration."""

    axes: str
    """A letter an axis: T, Z, Y, X, C (channels), S (the samples of a colour or of grey with alpha), Q (unnamed)."""
    sizes: Mapping[str, float] = field(default_factory=dict)
    """The step along each axis that has one: X, Y and Z in `unit`, and T in seconds."""
    unit: str = ""
    origin: Mapping[str, float] = field(default_factory=dict)
    """Where the first pixel's centre lies, in the same units, or in pixels along an axis that has no step."""

    @property
    def channel_axis(self) -> int | None:
        return next((self.axes.index(letter) for letter in "SC" if letter in self.axes), None)

    @property
    def spacing(self) -> tuple[float, ...]:
        """The step along every axis but the channels. Slices of unknown depth are taken to be a pixel deep."""
        pixel = self.sizes.get("X", 1.0)
        return tuple(self.sizes.get(axis, 1.0 if axis == "T" else pixel) for axis in self.without_channels().axes)

    @property
    def depth_axis(self) -> int:
        """The axis of a result that makes a volume of its planes."""
        axes = self.without_channels().axes
        if (depth := axes.find("Z") if "Z" in axes else axes.rfind("Q")) < 0:
            raise SketchEdgesError(
                f"A volume needs Z beside the rows and columns, but the axes are {axes}. "
                "Turn volume off, or name the axes."
            )
        return depth

    def without_channels(self) -> "Geometry":
        """The geometry of a result."""
        axis = self.channel_axis
        return self if axis is None else replace(self, axes=self.axes[:axis] + self.axes[axis + 1 :])


Sizes = Mapping[str, tuple[float | str | None, str | None]]
"""A (step, unit) for each axis letter, as files give them: mixed, misspelt, zero or missing."""


def calibrated(axes: str, sizes: Sizes, origin: Mapping[str, float] | None = None) -> Geometry:
    """Make a geometry in one unit of length, that of X. Each `origin` is in the unit of its axis's step."""
    unit = _symbol(sizes.get("X", (None, None))[1])
    steps, starts = {}, dict(origin or {})
    for axis, (size, own_unit) in sizes.items():
        factor = _SECONDS.get(own_unit or "s") if axis == "T" else _ratio(_symbol(own_unit), unit)
        if factor and size and isfinite(float(size)) and float(size) > 0:
            steps[axis] = float(size) * factor
            starts[axis] = starts.get(axis, 0.0) * factor
    if unit == PIXEL and "X" in steps:
        # A pixel is one pixel wide, whatever the file says. Only its proportions count.
        width = steps["X"]
        steps, starts = ({a: v if a == "T" else v / width for a, v in each.items()} for each in (steps, starts))
        if all(isclose(step, 1) for axis, step in steps.items() if axis != "T"):
            steps = {axis: step for axis, step in steps.items() if axis == "T"}
    has_unit = "X" in steps and unit != PIXEL
    return Geometry(axes, steps, unit if has_unit else "", {axis: start for axis, start in starts.items() if start})


def unit_text(unit: str, spacing: Sequence[float] | None = None) -> str:
    """How every table spells a unit: its symbol, or "pixel", or nothing where `spacing` scales but no unit is known."""
    return unit or (PIXEL if spacing is None or all(isclose(step, 1) for step in spacing[-2:]) else "")


def axis_letter(name: object) -> str:
    """Our letter for an axis that a file names in a word or a letter of its own."""
    return _LETTERS.get(str(name).lower(), "Q")


def unnamed_axes(dimensions: int) -> str:
    return "Q" * (dimensions - 2) + "YX"


def _symbol(unit: str | None) -> str:
    # ImageJ spells out what is not ASCII.
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), str(unit or "").strip())
    return _SPELLINGS.get(text.casefold(), text)  # That also makes one of the two signs for µ, and of those for Å.


def _ratio(unit: str, to_unit: str) -> float:
    return LENGTHS[unit][0] / LENGTHS[to_unit][0] if unit in LENGTHS and to_unit in LENGTHS else 1.0
