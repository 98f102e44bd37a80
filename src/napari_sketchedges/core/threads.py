"""The one thread pool. Kernels are serial and release the GIL, because numba's own threads clash with napari's."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")

_this_thread = threading.local()


def kernel(function: T) -> T:
    """Compile a per-pixel loop. No fast-math: a pixel must round alike wherever it falls in a tile."""
    compile_lazily: Any = numba.njit(nogil=True, cache=True, error_model="numpy")
    return compile_lazily(function)


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS` where that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    # Keyed by process, since a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(thread_count(), "sketchedges", initializer=lambda: setattr(_this_thread, "pooled", True))


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """Map lazily and in order, with few results in flight. Inside a pooled call it runs serially."""
    items = list(items)
    if len(items) < 2 or thread_count() == 1 or getattr(_this_thread, "pooled", False):
        yield from map(function, items)
        return
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(_pool(os.getpid()).submit(copy_context().run, function, item))
            if len(pending) > 2 * thread_count():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        wait(pending)


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """Run independent tasks at once, and return their results."""
    return list(in_threads(lambda task: task(), tasks))


def in_bands(function: Callable[[int, int], R], length: int) -> list[R]:
    """Call `function(start, stop)` on equal parts of `range(length)`, one for each thread."""
    count = max(1, min(thread_count(), length))
    bounds = [length * band // count for band in range(count + 1)]
    return list(in_threads(lambda band: function(*band), pairwise(bounds)))
