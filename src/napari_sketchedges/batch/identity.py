"""Telling whether a file, or a model, is the one that a result was made from."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import MISSING, Field, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..edges.model import Model
from .released import HASHED_FIELDS, UNHASHED_FIELDS

MAX_HASHED_BYTES = 2**26


def file_digest(path: Path, hashed_up_to: float = MAX_HASHED_BYTES) -> str:
    """Hash a file's bytes, so that a copy is still the same input. Large files and stores go by size and time."""
    if path.is_file() and path.stat().st_size <= hashed_up_to:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digest = hashlib.sha256()
    for part in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        status = part.stat()
        digest.update(f"{status.st_size} {status.st_mtime_ns} ".encode() + bytes(part.relative_to(path)))
    return digest.hexdigest()


def is_among(paths: Iterable[Path]) -> Callable[[Path], bool]:
    """Return a test for these files under any name, since links and file systems that ignore case give them many."""
    alike = defaultdict(list)
    for path in filter(Path.exists, paths):
        alike[_size_and_time(path)].append(path)
    return lambda path: path.exists() and any(map(path.samefile, alike.get(_size_and_time(path), ())))


def model_digest(model: Model) -> str:
    """Hash a model's numbers, which are the same in memory as after saving and loading.

    A field that is added to a model counts only where it is in use, so the digest of an older model stays the same.
    """
    digest = hashlib.sha256()
    for piece in _contents(model, ""):
        digest.update(piece)
    return digest.hexdigest()


def _contents(value: Any, place: str) -> Iterator[Any]:
    if is_dataclass(value):
        hashed = HASHED_FIELDS.get(place, "").split()
        known = (*hashed, *UNHASHED_FIELDS.get(place, "").split())
        added = [field.name for field in fields(value) if field.name not in known and _is_in_use(field, value)]
        yield " ".join(added).encode()
        for name in hashed + added:
            yield from _contents(getattr(value, name), f"{place}.{name}".lstrip("."))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _contents(item, place)
    elif isinstance(value, dict):
        yield from _contents(sorted(value.items()), place)
    elif isinstance(value, np.ndarray):
        yield np.ascontiguousarray(value)
    elif isinstance(value, int | float | np.number):
        yield float(value).hex().encode()
    elif isinstance(value, str):
        yield value.encode()


def _is_in_use(field: Field, owner: Any) -> bool:
    value = getattr(owner, field.name)
    default = field.default if field.default_factory is MISSING else field.default_factory()
    return value is not None and (isinstance(value, np.ndarray) or value != default)


def _size_and_time(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
