"""The one thread pool. Kernels are serial and release the GIL, because numba's own threads clash with napari's."""

import os
import threading
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeVar

import numba
import numpy as np

from .arrays import Array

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


class _Pool:
    """The worker threads, and a count of the tasks that keep them from helping."""

    def __init__(self) -> None:
        self._workers = ThreadPoolExecutor(
            thread_count(), "sketchedges", initializer=lambda: setattr(_this_thread, "pooled", True)
        )
        self._unfinished: set[Future[Any]] = set()
        self._waiting: set[int] = set()

    def submit(self, function: Callable[..., R], *arguments: Any) -> Future[R]:
        future = self._workers.submit(copy_context().run, function, *arguments)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    @property
    def has_idle_core(self) -> bool:
        """A thread from outside that hands out work has a core too, unless it is only waiting."""
        return len(self._unfinished) + 1 - len(self._waiting) < thread_count()

    def wait(self, futures: Collection[Future[Any]]) -> None:
        self._waiting.add(threading.get_ident())
        try:
            wait(futures)
        finally:
            self._waiting.discard(threading.get_ident())

    def abandon(self, futures: Collection[Future[Any]]) -> None:
        """Drop the tasks that have not begun, and wait for the others."""
        self.wait([future for future in futures if not future.cancel()])


@cache
def _pool(process_id: int) -> _Pool:
    # Keyed by process, since a forked child inherits the pool but not its threads.
    return _Pool()


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """Map lazily and in order, with few results in flight. Inside a pooled call it runs serially."""
    waiting = deque(items)
    if len(waiting) < 2 or thread_count() == 1 or getattr(_this_thread, "pooled", False):
        yield from map(function, waiting)
        return
    pool, pending = _pool(os.getpid()), deque[Future[R]]()
    try:
        while waiting or pending:
            while waiting and len(pending) <= 2 * thread_count():
                pending.append(pool.submit(function, waiting.popleft()))
            pool.wait([pending[0]])
            yield pending.popleft().result()
    finally:
        pool.abandon(pending)


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """Run independent tasks, and return their results. Put the longest first.

    This thread works through them, and before each asks any idle core to join in. So calls can nest: the stages of a
    small image overlap, whereas the tiles of a large one keep a thread each.
    """
    pool, waiting, results = _pool(os.getpid()), enumerate(tasks), [None] * len(tasks)
    helpers: list[Future[None]] = []

    def help_out() -> None:
        for index, task in waiting:
            results[index] = task()

    try:
        for index, task in waiting:
            for _ in tasks[index + 1 :]:
                if pool.has_idle_core:
                    helpers.append(pool.submit(help_out))
            results[index] = task()
    finally:
        pool.abandon(helpers)
    for helper in helpers:
        if not helper.cancelled():
            helper.result()
    return results


def in_bands(function: Callable[[int, int], R], length: int) -> list[R]:
    """Call `function(start, stop)` on equal parts of `range(length)`, one for each thread."""
    bounds = _equal_parts(length, max(min(thread_count(), length), 1))
    return together(*(partial(function, *band) for band in bounds))


def in_chunks(function: Callable[[slice], Array], length: int, most: int) -> Array:
    """Call `function` on equal parts of `range(length)`, of at `most` so many, and join the results' last axes."""
    bounds = _equal_parts(length, max(-(-length // most), 1))
    return np.concatenate(together(*(partial(function, slice(*chunk)) for chunk in bounds)), axis=-1)


def _equal_parts(length: int, count: int) -> Iterable[tuple[int, int]]:
    return pairwise(length * index // count for index in range(count + 1))
