"""Edges of an image too large to detect at once, of which only what a viewer shows is computed."""

import threading
from collections import OrderedDict
from dataclasses import dataclass
from math import ceil

import numpy as np

from ...core.arrays import Array, FloatImage, Window
from ...core.image.planes import require_fits_in_memory
from ...core.progress import Progress, part, silent
from ...core.tiling import bounds, overlap, shape_of, tiles, with_halo, within
from .detector import Detector

TILE = 128
"""The unit that is kept. It is small, so that the first view waits for little that is off the screen."""
PAN = 512
"""The narrowest strip that a pan detects, since the halo of a thinner one costs many times more than the strip."""
BATCH = 2560
TILES_KEPT = 2048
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

    def __init__(self, detector: Detector) -> None:
        self.shape: tuple[int, ...] = detector.shape
        self._detector = detector
        self._kept: OrderedDict[tuple[int, ...], _Tile] = OrderedDict()
        self._keeping = threading.Lock()

    def read(self, which: int, window: Window, progress: Progress = silent) -> FloatImage:
        """Return any window at full resolution."""
        covering = self._covering(window)
        block, batches = np.empty(shape_of(covering), np.float32), tiles(covering, (BATCH, BATCH))
        for index, batch in enumerate(batches):
            for tile in self._tiles(batch, part(progress, index / len(batches), (index + 1) / len(batches))):
                block[within(tile.window, covering)] = tile.maps[which, 1]
        return block[within(window, covering)]

    def read_view(self, which: int, window: Window) -> FloatImage:
        """As `read`, but where a pan has uncovered a strip, go on to detect what lies ahead."""
        require_fits_in_memory(shape_of(window), "Reading edges that are detected on demand")
        covering = self._covering(window)
        if missing := [tile for tile in tiles(covering, (TILE, TILE)) if _corner(tile) not in self._kept]:
            strip = list(bounds(missing))
            for axis in (-2, -1):
                if strip[axis] != covering[axis]:
                    # Behind the strip all is kept, so growing it both ways costs only what is ahead.
                    more = max(PAN - shape_of(tuple(strip))[axis], 0)
                    (strip[axis],) = with_halo((strip[axis],), more, (self.shape[axis],))
            self.read(which, tuple(strip))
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

    def _covering(self, window: Window) -> Window:
        spans = zip(window[-2:], self.shape[-2:], strict=True)
        grown = (slice(span.start // TILE * TILE, min(ceil(span.stop / TILE) * TILE, size)) for span, size in spans)
        return (*window[:-2], *grown)

    def _tiles(self, batch: Window, progress: Progress) -> list[_Tile]:
        """Those that are missing are detected in one piece."""
        wanted = {_corner(tile): tile for tile in tiles(batch, (TILE, TILE))}
        with self._keeping:
            found = {key: self._kept[key] for key in wanted if key in self._kept}
        if missing := [tile for key, tile in wanted.items() if key not in found]:
            box = bounds(missing)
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


def at_threshold(values: FloatImage, threshold: float | None) -> Array:
    """Return a map as labels of 0 and 1, or as it is if there is no threshold."""
    return values if threshold is None else (values >= np.float32(threshold)).astype(np.uint8)
