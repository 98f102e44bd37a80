"""The size and place of an image's pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..core.arrays import Array, Window
from ..core.errors import SketchEdgesError
from ..core.image.measuring import Spacing, pixel_size
from ..io.geometry import LENGTHS, Geometry, calibrated, unit_text


@dataclass(frozen=True)
class Calibration:
    """How pixels become lengths.

    Attributes
    ----------
    geometry : Geometry
        The image's axes, less that of the channels. An unnamed axis may have a size here, to serve as depth.
    cosines : nested tuple, optional
        For a sheared image, the cosine of the angle between each two of its last axes.
    placement : dict, optional
        The transform of the image's layer, which only a viewer reads.
    by_hand : bool
        A person set the pixel size, in place of what the file said.
    """

    geometry: Geometry
    cosines: tuple[tuple[float, ...], ...] | None = None
    placement: dict[str, Any] | None = None
    by_hand: bool = False

    @property
    def has_depth(self) -> bool:
        return "Z" in self.geometry.axes or "Q" in self.geometry.axes

    @property
    def unit_text(self) -> str:
        """The unit as tables spell it."""
        return unit_text(self.geometry.unit, self.geometry.spacing)

    @property
    def depth_axis(self) -> int:
        """The axis that makes a volume of the planes."""
        return self.geometry.depth_axis

    def spacing(self, volume: bool = False) -> Array:
        """The size of a pixel or of a voxel, as `measure_regions` takes it: a matrix if the image is sheared."""
        axes = [self.depth_axis, -2, -1] if volume else [-2, -1]
        size = np.array(self.geometry.spacing)[axes]
        if self.cosines is None:
            return size
        known = min(len(self.cosines), len(axes))
        cosines = np.eye(len(axes))
        cosines[-known:, -known:] = np.array(self.cosines)[-known:, -known:]
        return np.linalg.cholesky(cosines).T * size

    def proportions(self, volume: bool = False) -> tuple[float, ...]:
        """All of the spacing that detection and regions heed. Rounded, so that a change of unit changes nothing."""
        size = pixel_size(self.spacing(volume), 2 + volume)
        return tuple((size / size[-1]).round(6).tolist())

    def with_pixel_size(self, spacing: Spacing | float, unit: str) -> Self:
        """Set the size as X, as Y and X, or as Z, Y and X. The depth, the time and the image's place stay otherwise."""
        given = np.atleast_1d(np.asarray(spacing))
        if given.dtype.kind not in "uif" or not 1 <= len(given) <= 3 or (given.ndim == 1 and not (given > 0).all()):
            raise SketchEdgesError(f"spacing must be one to three sizes above 0, as Z Y X, but it is {spacing!r}.")
        old = self.geometry
        depth = "Q" if "Q" in old.axes and "Z" not in old.axes else "Z"
        size = dict(zip(("X", "Y", depth), pixel_size(given, len(given))[::-1].tolist(), strict=False))
        sizes = {depth: (old.sizes[depth], old.unit)} if old.unit and depth in old.sizes else {}
        sizes |= {axis: (step, unit) for axis, step in ({"Y": size["X"]} | size).items()}
        new = calibrated(old.axes, {**sizes, "T": (old.sizes.get("T"), "s")})
        if new.unit and new.unit not in LENGTHS:
            raise SketchEdgesError(f'unit must be one of {", ".join(LENGTHS)} or "pixel", not {unit!r}.')
        stretch = dict(zip(old.axes, np.divide(new.spacing, old.spacing).tolist(), strict=True))
        origin = {axis: start * stretch.get(axis, 1) for axis, start in old.origin.items()}
        return type(self)(replace(new, origin=origin), cosines_of(given) if given.ndim == 2 else None, by_hand=True)

    def for_file(self, window: Window) -> Geometry:
        """Describe a part of the image, so that a file of it can be laid back on the whole."""
        geometry, steps = self.geometry, self.geometry.spacing
        axes, sizes = geometry.axes, {axis: size for axis, size in geometry.sizes.items() if axis != "Q"}
        # Files keep neither a place nor a step along an unnamed axis, so it takes the name that viewers would give it.
        for index in reversed(range(len(axes))):
            has_depth = index == geometry.axes.rfind("Q") and "Z" not in axes and steps[index] != steps[-1]
            free = [name for name in "ZT" if name not in axes]
            if axes[index] == "Q" and (window[index].start or has_depth) and free:
                axes = axes[:index] + free[0] + axes[index + 1 :]
                sizes[free[0]] = steps[index]
        starts = {
            axis: geometry.origin.get(old, 0.0) + span.start * step
            for axis, old, span, step in zip(axes, geometry.axes, window, steps, strict=True)
        }
        return Geometry(axes, sizes, geometry.unit, {axis: at for axis, at in starts.items() if at and axis != "Q"})


def cosines_of(steps: Array) -> tuple[tuple[float, ...], ...] | None:
    """The cosines between the columns of a matrix, or None if they are all at right angles."""
    directions = steps / np.linalg.norm(steps, axis=0)
    cosines = (directions.T @ directions).round(12)
    return None if np.allclose(cosines, np.eye(len(cosines)), atol=1e-6) else tuple(map(tuple, cosines.tolist()))


def pixel_size_from_bar(start: Sequence[float], end: Sequence[float], length: float) -> float:
    """The side of a square pixel, from the two ends of a scale bar and the length written beside it."""
    pixels = float(np.hypot(*np.subtract(end, start)[-2:]))
    if pixels < 1 or not 0 < length < np.inf:
        raise SketchEdgesError(
            f"A scale bar needs a length above 0 and ends at least a pixel apart, but it is {length:g} long and spans "
            f"{pixels:.1f} pixels. Draw the line from one end of the bar to the other, and give its length."
        )
    return length / pixels
