"""The one tiler: windows, halos, and running a local operation tile by tile."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import ceil, prod

import numpy as np

from .arrays import Array, Window
from .progress import Progress, silent, track
from .threads import in_threads

_STRIP_PIXELS, _HALOS_A_STRIP = 2**19, 12


def whole(shape: Sequence[int]) -> Window:
    """The window that holds all of an array."""
    return tuple(slice(0, size) for size in shape)


def shape_of(window: Window) -> tuple[int, ...]:
    return tuple(span.stop - span.start for span in window)


def tiles(window: Window, tile: Sequence[int]) -> list[Window]:
    """Cut a window into tiles in C order. `tile` gives the last axes; the leading ones go one at a time."""
    sides = (1,) * (len(window) - len(tile)) + tuple(tile)
    spans = (
        [slice(start, min(start + side, span.stop)) for start in range(span.start, span.stop, side)]
        for span, side in zip(window, sides, strict=True)
    )
    return list(product(*spans))


def strips(shape: Sequence[int], halo: int, align: int = 1) -> list[tuple[slice, slice]]:
    """Cut a plane's rows into strips, and give each with and without its halo.

    A local filter that goes strip by strip reuses the same few megabytes, where a large plane would take fresh memory
    for every step.
    """
    rows, columns = shape
    count = ceil(rows / max(_STRIP_PIXELS // columns, _HALOS_A_STRIP * halo, 1))
    parts = tiles((slice(0, rows),), (ceil(rows / count / align) * align,))
    return [(with_halo(part, halo, (rows,), align)[0], part[0]) for part in parts]


def scatter(shape: Sequence[int], count: int, side: int) -> list[Window]:
    """Up to `count` windows of single planes, spread evenly along every axis.

    They lie on a lattice: each axis is cut into `count` steps, which are visited with a stride of 1, 11 or 23. So every
    step is used once, as long as `count` is a multiple of neither 11 nor 23.
    """
    *stack, rows, columns = shape
    height, width = min(rows, side), min(columns, side)
    windows = []
    for turn in range(count):
        plane, down, along = ((turn * stride % count + 0.5) / count for stride in (1, 11, 23))
        top, left = int(down * (rows - height)), int(along * (columns - width))
        index = map(int, np.unravel_index(int(plane * prod(stack)), stack))
        window = (*(slice(i, i + 1) for i in index), slice(top, top + height), slice(left, left + width))
        if window not in windows:
            windows.append(window)
    return windows


def with_halo(window: Window, halo: int, shape: Sequence[int], align: int = 1) -> Window:
    """Grow a window within `shape`. It starts on a multiple of `align`, so that coarse grids agree between tiles."""
    return tuple(
        slice(max(span.start - halo, 0) // align * align, min(span.stop + halo, size))
        for span, size in zip(window, shape, strict=True)
    )


def halved(window: Window, times: int) -> Window:
    """The window that lies over another in a plane that was halved so many times."""
    return tuple(slice(span.start >> times, -(-span.stop >> times)) for span in window)


def within(inner: Window, outer: Window) -> Window:
    """Express `inner` in the coordinates of an array that holds `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def fill_by_tiles(
    outputs: Sequence[Array],
    compute: Callable[[Window], Sequence[Array]],
    window: Window,
    tile: Sequence[int],
    progress: Progress = silent,
    step: str = "",
) -> None:
    """Fill arrays that hold `window` with what `compute` returns for each tile, on the thread pool."""

    def fill(part: Window) -> None:
        for output, values in zip(outputs, compute(part), strict=True):
            output[within(part, window)] = np.reshape(values, shape_of(part))

    parts = tiles(window, tile)
    for _ in track(in_threads(fill, parts), len(parts), progress, step):
        pass


def middle(window: Window, side: int) -> Window:
    """Shrink a window's rows and columns to at most `side`, about its centre."""
    starts = [span.start + max(span.stop - span.start - side, 0) // 2 for span in window[-2:]]
    spans = (slice(start, min(start + side, span.stop)) for start, span in zip(starts, window[-2:], strict=True))
    return (*window[:-2], *spans)


def bounds(windows: Iterable[Window]) -> Window:
    """The least window that holds them all. It has no axes if there are none."""
    axes = zip(*windows, strict=True)
    return tuple(slice(min(span.start for span in spans), max(span.stop for span in spans)) for spans in axes)


def overlap(first: Window, second: Window) -> Window | None:
    """The window that two share, or None if they share no pixel."""
    shared = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True))
    return shared if min(shape_of(shared)) > 0 else None
