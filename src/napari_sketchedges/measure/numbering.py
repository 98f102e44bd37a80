"""Any labels as runs along the rows, numbered from 1 with none left out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, ImageLike, Mask
from ..core.errors import SketchEdgesError

MOST_PIECES = 5
"""One label that lies in more pieces than this, or parts the rest into more, is no single region."""


@dataclass(frozen=True)
class Numbered:
    """The regions of one field. Number 0 is the background, whether or not there is any."""

    labels: Array
    """The label of each number."""
    index: Array
    """The number of each pixel."""
    starts: Array
    """The flat index of each run's first pixel."""
    lengths: Array
    owners: Array
    """The number of each run."""

    @classmethod
    def of(cls, labels: ImageLike, kept: Mask | None = None) -> Self:
        labels = np.asarray(labels)
        labels = np.ascontiguousarray(labels if kept is None else np.where(kept, labels, False))
        starts, lengths = runs(labels)
        values, owners = np.unique(np.append(labels.take(starts), np.zeros(1, labels.dtype)), return_inverse=True)
        if (odd := values[~np.isfinite(values) | (values < 0) | (values != np.floor(values))]).size:
            raise SketchEdgesError(
                f"Labels must be whole numbers from 0 up, but these hold {odd[0]}. Find regions first."
            )
        index = owners[:-1].astype(np.int32).repeat(lengths).reshape(labels.shape)
        return cls(values.astype(np.int64), index, starts, lengths, owners[:-1])

    @property
    def count(self) -> int:
        """Of the numbers, 0 included."""
        return len(self.labels)

    @property
    def is_black_and_white(self) -> bool:
        """Two values in many pieces, such as 0 and 255 from a threshold, or 1 and 2 from a pixel classifier."""
        values = np.flatnonzero(np.bincount(self.owners))
        return len(values) == 2 and max(ndi.label(self.index == value)[1] for value in values) > MOST_PIECES


def runs(values: Array) -> tuple[Array, Array]:
    """The flat index at which each run of one value along the last axis starts, and its length."""
    is_start = np.ones(values.shape, bool)
    is_start[..., 1:] = values[..., 1:] != values[..., :-1]
    starts = np.flatnonzero(is_start)
    return starts, np.diff(starts, append=values.size)
