"""The JSON file beside each input's results, which says how each was made and so lets a rerun resume."""

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError
from .job import Job

RECORD_ENDING = "_sketchedges.json"
MAX_HASHED_BYTES = 2**26
_WAY_OUT = "Choose another folder, or turn on --overwrite."


class Record:
    """What is known of one input's results: an entry for each file, by name."""

    def __init__(self, job: Job, source: Path, stem: str) -> None:
        self._path = job.folder / f"{stem}{RECORD_ENDING}"
        self._overwrite = job.settings.overwrite
        entries = _read_entries(self._path)
        if entries is None and not self._overwrite:
            raise SketchEdgesError(f'"{self._path}" exists, and is not a record of earlier results. {_WAY_OUT}')
        self._entries = entries or {}
        origin = {"input": {"name": source.name, "digest": _digest(source)}}
        self._wanted = {path: origin | job.provenance(product) for path, product in job.outputs(stem).items()}

    def missing(self) -> list[Path]:
        """Return the files to make, and refuse to replace, or to pass off as done, one that was made otherwise."""
        if self._overwrite:
            return list(self._wanted)
        for path, wanted in self._wanted.items():
            entry = self._entries.get(path.name)
            if path.exists() and any((entry or {}).get(key) != value for key, value in wanted.items()):
                raise SketchEdgesError(f'"{path.name}" exists, but {_difference(entry, wanted)}. {_WAY_OUT}')
        return [path for path in self._wanted if not path.exists()]

    def mark_trained_on(self) -> None:
        """Note, for whoever scores the results, that the model learnt from this input."""
        for wanted in self._wanted.values():
            wanted["training"] = {"used_input": True}

    @contextmanager
    def making(self, paths: Collection[Path]) -> Iterator[None]:
        """Keep the record true whenever the process dies.

        A new file is entered first, since it counts as done only once it exists. A file to be replaced could be the old
        one or the new one, so it has no entry until that is settled.
        """
        earlier, before = dict(self._entries), {path: _identity(path) for path in paths}
        for path in paths:
            if before[path] is None:
                self._entries[path.name] = self._wanted[path]
            elif earlier.get(path.name) != self._wanted[path]:
                self._entries.pop(path.name, None)
        self._save()
        try:
            yield
        finally:
            made = {path.name: self._wanted[path] for path in paths if _identity(path) != before[path]}
            settled = {name: entry for name, entry in (earlier | made).items() if self._path.with_name(name).exists()}
            if settled != self._entries:
                self._entries = settled
                self._save()

    def _save(self) -> None:
        if not self._entries:
            self._path.unlink(missing_ok=True)
            return
        with atomic_path(self._path) as scratch:
            scratch.write_text(json.dumps({"results": self._entries}, indent=2) + "\n", encoding="utf-8")


def is_result(path: Path) -> bool:
    """Whether a batch wrote this file."""
    return _entry_of(path) is not None


def is_from_training_image(path: Path) -> bool:
    """Whether a batch wrote this file with a model that had learnt from its input."""
    return "training" in (_entry_of(path) or {})


def _entry_of(path: Path) -> dict[str, Any] | None:
    stem = path.name.rpartition("_")[0]
    return (_read_entries(path.with_name(f"{stem}{RECORD_ENDING}")) or {}).get(path.name)


def _read_entries(path: Path) -> dict[str, Any] | None:
    """Return None for a file that is not a record."""
    try:
        entries = json.loads(path.read_bytes())["results"]
        return {name: {key: dict(value) for key, value in entry.items()} for name, entry in entries.items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _digest(source: Path) -> str:
    """Hash a file's bytes, so that a copy is still the same input. Large files and stores go by size and time."""
    if source.is_file() and source.stat().st_size <= MAX_HASHED_BYTES:
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, source.rglob("*"))) if source.is_dir() else [source]:
        status = path.stat()
        digest.update(f"{status.st_size} {status.st_mtime_ns} ".encode() + bytes(path.relative_to(source)))
    return digest.hexdigest()


def _identity(path: Path) -> tuple[int, int] | None:
    status = path.stat() if path.exists() else None
    return status and (status.st_ino, status.st_mtime_ns)


def _difference(entry: dict[str, Any] | None, wanted: dict[str, Any]) -> str:
    if entry is None:
        return "there is no record of how it was made"
    if entry.get("input") != wanted["input"]:
        return "it was made from another input, or the input has changed since"
    if entry.get("model") != wanted["model"]:
        return "it was made with another model"
    earlier = entry.get("settings", {})
    changed = [f"{name} {earlier.get(name)!r}" for name, now in wanted["settings"].items() if earlier.get(name) != now]
    return f"it was made with other settings ({', '.join(changed)})"
