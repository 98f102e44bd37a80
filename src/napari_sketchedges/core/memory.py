"""Keeping costly results from one call to the next, such as an image's channels from one stroke to the next."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import is_dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np

from .arrays import Array

T = TypeVar("T")

MAX_BYTES = 2**28
_ENTRY_BYTES = 2**16
"""Each result counts at least this much, which bounds the number of small ones."""
_CACHE_LINE = 64

_in_use: ContextVar["Memory | None"] = ContextVar("memory", default=None)


class Memory:
    """The latest results of `recall`, up to a size. It changes how long a job takes, and never what it gives."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._room, self._keeping = max_bytes, threading.Lock()

    def recall(self, compute: Callable[[], T], *parts: Hashable | Array) -> T:
        """As the function of this name, in this memory."""
        key = compute.__code__, *map(_digest, parts)
        with self._keeping:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key][0]
        value = compute()
        with self._keeping:
            if key not in self._kept:
                self._kept[key] = value, (size := _ENTRY_BYTES + _array_bytes(value))
                self._room -= size
            while self._room < 0:
                self._room += self._kept.popitem(last=False)[1][1]
        return value


class Same:
    """A part of a key that stands for one object. It keeps the object alive, so that no other can take its place."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other.value is self.value


@contextmanager
def remembering(memory: Memory | None = None) -> Iterator[None]:
    """Let `recall` use a memory, on this thread and in its pooled calls. By default, the one in use or a new one."""
    previous = _in_use.set(memory or _in_use.get() or Memory())
    try:
        yield
    finally:
        _in_use.reset(previous)


def recall(compute: Callable[[], T], *key: Hashable | Array) -> T:
    """Compute a result, unless a memory is in use and holds it. Whoever gets the result must not change it.

    `key` is all that the result depends on. Arrays count by their contents.
    """
    memory = _in_use.get()
    return memory.recall(compute, *key) if memory else compute()


@cache
def keep_freed_pages() -> None:
    """Have the allocator keep the pages of freed arrays, which spares a small detection a third of its time.

    glibc hands freed memory back to the system once there is twice as much as the largest block yet freed, of up to
    32 MiB. So this frees such a block, which is never touched, and does nothing under other allocators.
    """
    np.empty(2**25 - 2**16, np.uint8)


def prefetch(table: Array) -> None:
    """Read a contiguous table from end to end, which brings it into the cache far sooner than look-ups at random do."""
    table.reshape(-1)[:: _CACHE_LINE // table.itemsize].max()


def _digest(part: Any) -> Hashable:
    if not isinstance(part, np.ndarray):
        return part
    return part.shape, part.dtype, hashlib.sha256(np.ascontiguousarray(part).data).digest()


def _array_bytes(value: Any) -> int:
    if isinstance(value, list | tuple):
        return sum(map(_array_bytes, value))
    if isinstance(value, np.ndarray):
        return value.nbytes
    return _array_bytes(list(vars(value).values())) if is_dataclass(value) else 0
