"""Bringing features to the bytes that trees read."""

import numpy as np

from ..arrays import FloatImage
from ..threads import kernel


def to_bytes(values: FloatImage, out: np.ndarray | None = None) -> np.ndarray:
    """Round 0..1 to 0..255, clipping what lies outside. `out` must be contiguous."""
    result = np.empty(values.shape, np.uint8) if out is None else out
    _to_bytes(np.ascontiguousarray(values, np.float32).ravel(), result.ravel())
    return result


def signed_root(values: FloatImage) -> FloatImage:
    """Map −1..1 to 0..1, spending most of the range on small values."""
    result = np.empty(values.shape, np.float32)
    _signed_root(np.ascontiguousarray(values, np.float32).ravel(), result.ravel())
    return result


@kernel
def _to_bytes(values: FloatImage, result: np.ndarray) -> None:
    for i in range(len(values)):
        result[i] = as_byte(values[i])


@kernel
def as_byte(value: np.float32) -> np.int32:
    """`to_bytes`, for use in a kernel."""
    return np.int32(min(max(value, np.float32(0)), np.float32(1)) * np.float32(255) + np.float32(0.5))


@kernel
def _signed_root(values: FloatImage, result: FloatImage) -> None:
    for i in range(len(values)):
        result[i] = np.float32(0.5) + np.float32(0.5) * np.copysign(np.sqrt(np.abs(values[i])), values[i])
