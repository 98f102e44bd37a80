"""Edges of an image too large to detect at once, as pyramids of which a viewer computes only what it shows."""

import threading
from collections import OrderedDict
from dataclasses import dataclass
from math import ceil, log2, prod
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np

from .arrays import FloatImage, Window
from .progress import Progress, part, silent
from .tiling import shape_of, tiles, within

if TYPE_CHECKING:
    from .detection import Detector

TILE = 128
"""The unit that is kept. It is small, so that the first view waits for little that is off the screen."""
BLOCK = 512
"""A pan detects whole blocks, since the halo of a lone tile costs many times more than the tile."""
BATCH = 2560
TILES_KEPT = 2048
WHOLE_PLANE_PIXELS = 2048**2
"""A plane up to this size is computed whole when it is shown."""
PROBABILITY, THIN = 0, 1


@dataclass
class _Tile:
    window: Window
    maps: dict[tuple[int, int], FloatImage]
    """By `PROBABILITY` or `THIN`, and by the factor of reduction."""

    def reduced(self, which: int, factor: int) -> FloatImage:
        """Each pixel is the largest of those under it, so thin lines stay."""
        if (which, factor) not in self.maps:
            values = self.maps[which, 1]
            for axis in (-2, -1):
                values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], factor), axis)
            self.maps[which, factor] = values
        return self.maps[which, factor]


class EdgeTiles:
    """Detects on demand, and keeps the latest tiles for both maps and for every threshold."""

    def __init__(self, detector: "Detector") -> None:
        self.shape: tuple[int, ...] = detector.shape
        self._detector = detector
        self._kept: OrderedDict[tuple[int, ...], _Tile] = OrderedDict()
        self._keeping, self._panning = threading.Lock(), threading.Lock()

    def levels(self, which: int) -> list[da.Array]:
        """Return `PROBABILITY` or `THIN`, finest level first.

        Only that level detects. The others show the tiles that are kept, so that zooming out costs nothing.
        """
        plane = self.shape[-2:]
        coarser = min(ceil(log2(max(plane) / TILE)), int(log2(TILE)))
        chunks = [plane] if prod(plane) <= WHOLE_PLANE_PIXELS else [(TILE, TILE), *[(BLOCK, BLOCK)] * coarser]
        stack, meta = (1,) * (len(self.shape) - 2), np.empty((0,) * len(self.shape), np.float32)
        return [
            da.from_array(_Level(self, which, 2**level), stack + chunk, name=False, fancy=False, meta=meta)
            for level, chunk in enumerate(chunks)
        ]

    def read(self, which: int, window: Window, progress: Progress = silent) -> FloatImage:
        """Return any window at full resolution."""
        covering = self._covering(window, TILE)
        block, batches = np.empty(shape_of(covering), np.float32), tiles(covering, (BATCH, BATCH))
        for index, batch in enumerate(batches):
            for tile in self._tiles(batch, part(progress, index / len(batches), (index + 1) / len(batches))):
                block[within(tile.window, covering)] = tile.maps[which, 1]
        return block[within(window, covering)]

    def read_chunk(self, which: int, window: Window) -> FloatImage:
        """As `read`, for dask's threads, which ask for neighbouring tiles at the same moment."""
        if any(_corner(tile) not in self._kept for tile in tiles(self._covering(window, TILE), (TILE, TILE))):
            with self._panning:
                self.read(which, self._covering(window, BLOCK))
        return self.read(which, window)

    def overview(self, which: int, window: Window, factor: int) -> FloatImage:
        """Return a window of a coarser level."""
        block = np.zeros(shape_of(window), np.float32)
        with self._keeping:
            kept = list(self._kept.values())
        for tile in kept:
            spans = (slice(span.start // factor, ceil(span.stop / factor)) for span in tile.window[-2:])
            place = (*tile.window[:-2], *spans)
            if shared := overlap(place, window):
                block[within(shared, window)] = tile.reduced(which, factor)[within(shared, place)]
        return block

    def _covering(self, window: Window, side: int) -> Window:
        spans = zip(window[-2:], self.shape[-2:], strict=True)
        grown = (slice(span.start // side * side, min(ceil(span.stop / side) * side, size)) for span, size in spans)
        return (*window[:-2], *grown)

    def _tiles(self, batch: Window, progress: Progress) -> list[_Tile]:
        """Those that are missing are detected in one piece."""
        wanted = {_corner(tile): tile for tile in tiles(batch, (TILE, TILE))}
        with self._keeping:
            found = {key: self._kept[key] for key in wanted if key in self._kept}
        if missing := [tile for key, tile in wanted.items() if key not in found]:
            axes = zip(*missing, strict=True)
            box = tuple(slice(min(span.start for span in spans), max(span.stop for span in spans)) for spans in axes)
            edges = self._detector.detect(box, progress)
            for tile in missing:
                probability, thin = (values[within(tile, box)].copy() for values in (edges.probability, edges.thin))
                found[_corner(tile)] = _Tile(tile, {(PROBABILITY, 1): probability, (THIN, 1): thin})
        with self._keeping:
            for key, kept in found.items():
                self._kept[key] = kept
                self._kept.move_to_end(key)
            while len(self._kept) > TILES_KEPT:
                self._kept.popitem(last=False)
        return list(found.values())


def _corner(window: Window) -> tuple[int, ...]:
    return tuple(span.start for span in window)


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
            source.read_chunk(self.which, window)
            if self.factor == 1
            else source.overview(self.which, window, self.factor)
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
