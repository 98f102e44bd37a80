"""Surfaces in a volume, from detections in its three orthogonal directions."""

from dataclasses import replace

import numpy as np

from ...core.arrays import FloatImage, Window
from ...core.errors import SketchEdgesError
from ...core.image.measuring import Spacing, pixel_size
from ...core.image.planes import Planes, require_fits_in_memory
from ...core.progress import Progress, part, silent
from ...core.thinning.surfaces import thin_surfaces
from ...core.tiling import shape_of, tiles, whole
from .detector import Detector
from .prediction import FAINTEST_EDGE, map_count

MIN_DEPTH = 4
MIN_SCALE = 0.1
"""Slices are stretched at most tenfold, since the time grows with the stretch and the detail does not."""


def detect_volume(
    detector: Detector, spacing: Spacing = None, progress: Progress = silent, depth_axis: int = -3
) -> list[FloatImage]:
    """Return the maps of `Edges`, taking the last three axes as Z, Y and X.

    Parameters
    ----------
    detector
        Its scale applies along X.
    spacing
        The size of a voxel. Each slicing is resampled so that structures have their true proportions.
    progress
    depth_axis
        The axis of the result that is Z, if other axes lie between it and Y.
    """
    shape = detector.shape
    if len(shape) < 3 or min(shape[depth_axis], *shape[-2:]) < MIN_DEPTH:
        raise SketchEdgesError(
            f"A volume needs at least {MIN_DEPTH} voxels along Z, Y and X, but the image is "
            f"{' × '.join(map(str, shape))}. Turn the volume option off."
        )
    require_fits_in_memory(shape, "Volume mode")
    size = pixel_size(spacing, 3)
    scales = np.maximum(detector.scale * size[2] / size, MIN_SCALE).tolist()
    maps = [np.empty(shape, np.float32) for _ in range(map_count(detector.model))]
    sides = [size if axis == depth_axis % len(shape) else 1 for axis, size in enumerate(shape[:-2])]
    volumes = tiles(whole(shape), (*sides, *shape[-2:]))
    for index, window in enumerate(volumes):
        report = part(progress, index / len(volumes), (index + 1) / len(volumes))
        fused, *others = _fuse(detector, _load(detector.image.planes, window), scales, part(report, 0, 0.9))
        crests = thin_surfaces(fused, 1 / np.array(scales), FAINTEST_EDGE, part(report, 0.9, 1))
        for result, values in zip(maps, (fused, crests, *others), strict=True):
            result[window] = values.reshape(shape_of(window))
    return maps


def _load(planes: Planes, window: Window) -> Planes:
    """Read one volume into memory as (channels, Z, Y, X), since side views would decode every slice many times."""
    count = len(planes.channels)
    wanted = planes.channels if planes.alpha is None else (*planes.channels, planes.alpha)
    voxels = np.stack([planes.read(plane, wanted) for plane in tiles(window, planes.shape[-2:])], axis=1)
    mask = None if planes.mask is None else ~planes.left_out(window).reshape(voxels.shape[1:])
    return Planes(voxels, 0, tuple(range(count)), planes.is_colour, None if planes.alpha is None else count, mask)


def _fuse(detector: Detector, volume: Planes, scales: list[float], progress: Progress) -> FloatImage:
    """Average the two strongest directions: slices that lie along a surface cannot see it, but the other two do.

    Return every map but the thin one. A slice that grazes an object takes the cap for background, so the same serves
    for the inside.
    """
    shape = (map_count(detector.model) - 1, *volume.shape)
    total, weakest = np.zeros(shape, np.float32), np.ones(shape, np.float32)
    detector = _in_volume(detector, volume)
    for axis in range(3):
        rows, columns = (scale / detector.scale for scale in scales[:axis] + scales[axis + 1 :])
        view = _sliced(detector, axis, (rows, columns))
        probability, _, *others = view.detect(progress=part(progress, axis / 3, (axis + 1) / 3)).maps
        for index, values in enumerate((probability, *others)):
            total[index] += (seen := np.moveaxis(values, 0, axis))
            np.minimum(weakest[index], seen, out=weakest[index])
    total -= weakest
    total *= 0.5
    return np.clip(total, 0, 1, out=total)


def _in_volume(detector: Detector, volume: Planes) -> Detector:
    expected, base = detector.model.input, detector.base
    if base and detector.model.base:
        base = _in_volume(base, detector.model.base.reads(replace(detector.image, planes=volume)).planes)
    image = detector.image.as_volume(volume, jointly=expected.colour, grey=expected.count == 1)
    return replace(detector, image=image, base=base)


def _sliced(detector: Detector, axis: int, stretch: tuple[float, float]) -> Detector:
    """Turn a detector of a volume, so that its planes lie across an axis."""
    volume = detector.image.planes
    mask = None if volume.mask is None else np.moveaxis(volume.mask, axis, 0)
    image = replace(detector.image, planes=replace(volume, data=np.moveaxis(volume.data, axis + 1, 1), mask=mask))
    return replace(detector, image=image, stretch=stretch, base=detector.base and _sliced(detector.base, axis, stretch))
