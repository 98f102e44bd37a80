"""Edges of an image too large to detect at once, as pyramids of which a viewer computes only what it shows."""

import threading
from collections import OrderedDict
from dataclasses import dataclass
from math import ceil, log2
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np

from .arrays import FloatImage, Window
from .progress import Progress, part, silent
from .tiling import shape_of, tiles, within

if TYPE_CHECKING:
    from .detection import Detector

TILE, BATCH = 512, 2560
TILES_KEPT = 128
WHOLE_PLANE_PIXELS = 2048**2
"""A plane up to this size is computed whole when it is shown."""
PROBABILITY, THIN = 0, 1
Maps = tuple[FloatImage, FloatImage]


class EdgeTiles:
    """Detects tile by tile on demand, and keeps the latest tiles for both maps and for every threshold."""

    def __init__(self, detector: "Detector") -> None:
        self.shape: tuple[int, ...] = detector.shape
        self._detector = detector
        self._kept: OrderedDict[tuple[int, ...], Maps] = OrderedDict()
        self._lock = threading.Lock()

    def levels(self, which: int) -> list[da.Array]:
        """Return `PROBABILITY` or `THIN`, finest level first.

        Only that level detects. The others show the tiles that are kept, so that zooming out costs nothing.
        """
        is_small = self.shape[-2] * self.shape[-1] <= WHOLE_PLANE_PIXELS
        count = 1 if is_small else min(ceil(log2(max(self.shape[-2:]) / 128)), int(log2(TILE))) + 1
        chunks = (*(1 for _ in self.shape[:-2]), TILE, TILE)
        meta = np.empty((0,) * len(self.shape), np.float32)
        return [
            da.from_array(_Level(self, which, 2**level), chunks, name=False, fancy=False, meta=meta)
            for level in range(count)
        ]

    def read(self, which: int, window: Window, progress: Progress = silent) -> FloatImage:
        """Return any window at full resolution."""
        covering = self._covering(window)
        block, batches = np.empty(shape_of(covering), np.float32), tiles(covering, (BATCH, BATCH))
        for index, batch in enumerate(batches):
            for tile, maps in self._tiles(batch, part(progress, index / len(batches), (index + 1) / len(batches))):
                block[within(tile, covering)] = maps[which]
        return block[within(window, covering)]

    def overview(self, which: int, window: Window, factor: int) -> FloatImage:
        """Return a window of a coarser level. Each pixel is the largest of those under it, so thin lines stay."""
        block = np.zeros(shape_of(window), np.float32)
        with self._lock:
            kept = list(self._kept.items())
        for start, maps in kept:
            values = maps[which]
            sides = (*values.shape[:-2], *(ceil(side / factor) for side in values.shape[-2:]))
            corner = (*start[:-2], *(at // factor for at in start[-2:]))
            place = tuple(slice(at, at + side) for at, side in zip(corner, sides, strict=True))
            if shared := overlap(place, window):
                for axis in (-2, -1):
                    values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], factor), axis)
                block[within(shared, window)] = values[within(shared, place)]
        return block

    def _covering(self, window: Window) -> Window:
        spans = zip(window[-2:], self.shape[-2:], strict=True)
        grown = (slice(span.start // TILE * TILE, min(ceil(span.stop / TILE) * TILE, size)) for span, size in spans)
        return (*window[:-2], *grown)

    def _tiles(self, batch: Window, progress: Progress) -> list[tuple[Window, Maps]]:
        """Those that are missing are detected in one piece, since the halo of a lone tile can cost more than it."""
        wanted = {tuple(span.start for span in tile): tile for tile in tiles(batch, (TILE, TILE))}
        with self._lock:
            found = {key: self._kept.pop(key) for key in wanted if key in self._kept}
        if missing := [key for key in wanted if key not in found]:
            axes = zip(*(wanted[key] for key in missing), strict=True)
            box = tuple(slice(min(span.start for span in spans), max(span.stop for span in spans)) for spans in axes)
            edges = self._detector.detect(box, progress)
            for key in missing:
                place = within(wanted[key], box)
                found[key] = edges.probability[place].copy(), edges.thin[place].copy()
        with self._lock:
            self._kept.update(found)
            while len(self._kept) > TILES_KEPT:
                self._kept.popitem(last=False)
        return [(tile, found[key]) for key, tile in wanted.items()]


@dataclass(frozen=True)
class _Level:
    source: EdgeTiles
    which: int
    factor: int
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.source.shape[:-2], *(ceil(side / self.factor) for side in self.source.shape[-2:]))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: tuple[Any, ...]) -> FloatImage:
        # dask folds later indexing into its reads, so any integer or slice can arrive.
        picked = [range(size)[index] for index, size in zip(key, self.shape, strict=True)]
        spans = [range(at, at + 1) if isinstance(at, int) else at for at in picked]
        sides = [len(at) for at in picked if isinstance(at, range)]
        if not all(spans):
            return np.empty(sides, np.float32)
        window = tuple(slice(min(span[0], span[-1]), max(span[0], span[-1]) + 1) for span in spans)
        source = self.source
        block = (
            source.read(self.which, window) if self.factor == 1 else source.overview(self.which, window, self.factor)
        )
        return block[tuple(slice(None, None, span.step) for span in spans)].reshape(sides)


def middle(window: Window, side: int) -> Window:
    """Shrink a window's rows and columns to at most `side`, about its centre."""
    starts = [span.start + max(span.stop - span.start - side, 0) // 2 for span in window[-2:]]
    spans = (slice(start, min(start + side, span.stop)) for start, span in zip(starts, window[-2:], strict=True))
    return (*window[:-2], *spans)


def overlap(first: Window, second: Window) -> Window | None:
    shared = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True))
    return shared if min(shape_of(shared)) > 0 else None
