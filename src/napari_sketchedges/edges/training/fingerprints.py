"""Recognising the planes that a model learnt from, so that a score on them can be flagged as optimistic."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np

from ...core.arrays import Window
from ...core.image.planes import Planes
from ..model import Model

PROVENANCE_KEY = "fingerprints"
_SIDE = 512
"""Only the middle of a plane is read, so that a slide costs no more than a photograph. Model files depend on this."""


def fingerprint_planes(planes: Planes, windows: Iterable[Window]) -> list[str]:
    """Return a fingerprint for each plane that holds one of the windows."""
    indices = sorted({tuple(span.start for span in window[:-2]) for window in windows})
    return [found for index in indices if (found := next(_fingerprints(planes, index), None))]


def was_trained_on(model: Model, planes: Planes, windows: Iterable[Window]) -> bool:
    """Whether a model or its base learnt from a plane that holds one of the windows.

    A cropped or resized copy is not known.
    """
    lists = (stored for layer in model.layers if isinstance(stored := layer.provenance.get(PROVENANCE_KEY), list))
    prefix = _prefix(planes)
    same_shape = {each for stored in lists for each in stored if str(each).startswith(prefix)}
    indices = (tuple(span.start for span in window[:-2]) for window in windows)
    return bool(same_shape) and any(found in same_shape for index in indices for found in _fingerprints(planes, index))


def _fingerprints(planes: Planes, index: tuple[int, ...]) -> Iterator[str]:
    """One for each channel, by value rather than by type. A blank channel is the same in any image, and has none."""
    middle = (slice(max(size - _SIDE, 0) // 2, min((size + _SIDE) // 2, size)) for size in planes.shape[-2:])
    for channel in planes.read((*(slice(at, at + 1) for at in index), *middle), planes.channels):
        values = channel.astype("<f4", order="C")
        if channel.dtype.kind == "f":
            np.nan_to_num(values, copy=False)
        if values.min() < values.max():
            yield _prefix(planes) + hashlib.sha256(values.data).hexdigest()[:16]


def _prefix(planes: Planes) -> str:
    return f"{planes.shape[-2]}x{planes.shape[-1]}-"
