"""The JSON file beside each image's results, which says how each was made and so lets a rerun resume."""

import json
import os
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any, Self

from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError, advise
from ..core.version import installed_version
from .identity import file_digest
from .products import ANALYSIS, Product
from .provenance import Entry, difference
from .released import migrated

FORMAT = 2
RECORD_ENDING = "_sketchedges.json"
_WAY_OUT = "Choose another folder, or turn on --overwrite."
_REQUIRED = {"input": dict, "model": dict, "settings": dict, "chosen": list}


class Record:
    """What is known of one image's results: an entry for each file, by name. Get one from `Record.claimed`."""

    def __init__(self, folder: Path, stem: str, overwrite: bool) -> None:
        self._path, self._overwrite = folder / f"{stem}{RECORD_ENDING}", overwrite
        self._analysis = ANALYSIS.path(folder, stem)
        try:
            self._entries = _read_entries(self._path)
        except SketchEdgesError:
            if not overwrite:
                raise
            self._entries = {}

    @classmethod
    @contextmanager
    def claimed(cls, folder: Path, stem: str, overwrite: bool) -> Iterator[Self]:
        """Yield the record, and keep every other run from these results until the block ends."""
        with locked(folder, stem):
            yield cls(folder, stem, overwrite)

    def missing(self, wanted: Mapping[Path, Entry]) -> list[Path]:
        """Return the files to make, and refuse to replace, or to pass off as done, one that was made otherwise."""
        if self._overwrite:
            if self._analysis in wanted:
                self.require_unedited_analysis()
            return list(wanted)
        for path, entry in wanted.items():
            if path.exists() and (reason := difference(earlier := self._entry_to_judge(path, entry), entry)):
                if path == self._analysis:
                    self.require_unedited_analysis()
                if earlier and "exported" in earlier and "exported" not in entry:
                    reason = f'it was exported from "{earlier["input"].get("name")}"'
                raise SketchEdgesError(f'"{path.name}" exists, but {reason}. {_WAY_OUT}')
        if any(path.exists() and self._is_of_another_release(path, entry) for path, entry in wanted.items()):
            advise("Results of another version were kept, and may differ from new ones. --overwrite remakes them.")
        return [path for path in wanted if not path.exists()]

    def require_unedited_analysis(self) -> None:
        """An analysis is replaced only if it has the bytes that a batch wrote. Any other may hold a person's work."""
        written = self._entries.get(self._analysis.name, {}).get("digest")
        if self._analysis.exists() and written != file_digest(self._analysis, inf):
            raise SketchEdgesError(
                f'"{self._analysis.name}" is not as a batch wrote it, and may hold edits, so not even --overwrite '
                "replaces it. Move it, or choose another folder."
            )

    @contextmanager
    def making(self, entries: Mapping[Path, Entry]) -> Iterator[None]:
        """Keep the record true whenever the process dies.

        A new file is entered first, since it counts as done only once it exists. A file to be replaced could be the old
        one or the new one, so it has no entry until that is settled.
        """
        entries = {path: entry | {"version": installed_version()} for path, entry in entries.items()}
        earlier, before = dict(self._entries), {path: _state(path) for path in entries}
        for path, entry in entries.items():
            if before[path] is None:
                self._entries[path.name] = entry
            elif {key: value for key, value in earlier.get(path.name, {}).items() if key != "summary"} != entry:
                self._entries.pop(path.name, None)
        if self._entries != earlier:
            self._save()
        made: Collection[Path] | None = None
        try:
            yield
            made = entries
        finally:
            made = made or [path for path in entries if _state(path) != before[path]]
            settled = earlier | {path.name: entries[path] for path in made}
            settled = {name: entry for name, entry in settled.items() if self._path.with_name(name).exists()}
            if settled != self._entries:
                self._entries = settled
                self._save()

    def note_unedited_analysis(self) -> None:
        """Call this just after a batch has written the analysis."""
        self._entries[self._analysis.name]["digest"] = file_digest(self._analysis, inf)
        self._save()

    def undescribed(self, outputs: Mapping[Path, Product]) -> list[Path]:
        """The results that the folder's summary knows nothing of yet. It has nothing to say of an analysis."""
        return [
            path for path in outputs if path != self._analysis and "summary" not in self._entries.get(path.name, {})
        ]

    def describe(self, summaries: Mapping[Path, Entry]) -> None:
        """Each goes into its file's entry, so it lasts just as long as that file does."""
        for path, summary in summaries.items():
            self._entries[path.name] = self._entries[path.name] | {"summary": summary}
        self._save()

    def used(self, path: Path) -> Entry:
        """The scale and the polarity that a result was made with."""
        return self._entries[path.name].get("used", {})

    def is_beyond_repeating(self, path: Path) -> bool:
        """Whether a result was proofread, or made by another version, so that a new detection would not give it."""
        entry = self._entries.get(path.name, {})
        return "exported" in entry or entry.get("version") != installed_version()

    def _entry_to_judge(self, path: Path, wanted: Entry) -> Entry | None:
        """Proofread results that were exported from the batch's own analysis are as done as that analysis is."""
        entry = self._entries.get(path.name)
        if not entry or "exported" in wanted or entry["input"].get("name") != self._analysis.name:
            return entry
        if not (analysis := self._entries.get(self._analysis.name)) or "exported" in analysis:
            return entry
        return analysis | {"chosen": [name for name in analysis["chosen"] if name in wanted["settings"]]}

    def _is_of_another_release(self, path: Path, wanted: Entry) -> bool:
        entry = self._entry_to_judge(path, wanted) or {}
        is_rebuilt = entry["model"].get("digest") != wanted["model"].get("digest")
        return is_rebuilt or entry.get("version") != installed_version()

    def _save(self) -> None:
        if not self._entries:
            self._path.unlink(missing_ok=True)
            return
        text = json.dumps({"format": FORMAT, "results": self._entries}, indent=2)
        with atomic_path(self._path) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")


@contextmanager
def locked(folder: Path, stem: str, wait: bool = False) -> Iterator[None]:
    """Keep every other run from the results of a stem."""
    from filelock import FileLock, Timeout

    path = folder / f".lock-{zlib.crc32(os.fsencode(stem.casefold())):08x}"
    with ExitStack() as cleanup:
        try:
            cleanup.enter_context(FileLock(path, blocking=wait, thread_local=False))
        except Timeout:
            raise SketchEdgesError(
                f'Another run is making the results "{stem}_*" in "{folder}". Run this again when it has ended.'
            ) from None
        except (OSError, NotImplementedError):
            pass  # The folder is read-only, or its file system has no locks.
        cleanup.callback(_remove_lock, path)
        yield


def is_result(path: Path) -> bool:
    """Whether a batch wrote this file."""
    return bool(_entry_of(path))


def is_from_training_image(path: Path) -> bool:
    """Whether a batch wrote this file with a model that had learnt from its input."""
    return "training" in _entry_of(path)


def recorded_input(folder: Path, stem: str) -> str | None:
    """The name of the file that a stem's results were made from, if there are any."""
    with suppress(SketchEdgesError):
        for entry in _read_entries(folder / f"{stem}{RECORD_ENDING}").values():
            if "exported" not in entry:
                return entry["input"].get("name")
    return None


def recorded_stems(folder: Path) -> list[str]:
    return [path.name.removesuffix(RECORD_ENDING) for path in folder.glob(f"*{RECORD_ENDING}")]


def described_entries(folder: Path, stem: str) -> dict[Path, Entry]:
    """The entries of those results that are there, and have a `summary`."""
    with suppress(SketchEdgesError):
        entries = _read_entries(folder / f"{stem}{RECORD_ENDING}")
        return {
            folder / name: entry for name, entry in entries.items() if "summary" in entry and (folder / name).exists()
        }
    return {}


def _entry_of(path: Path) -> Entry:
    stem = path.name.rpartition("_")[0]
    with suppress(SketchEdgesError):
        return _read_entries(path.with_name(f"{stem}{RECORD_ENDING}")).get(path.name, {})
    return {}


def _read_entries(path: Path) -> dict[str, Entry]:
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        if (version := stored.get("format", 1)) <= FORMAT:
            entries = {name: migrated(entry) if version == 1 else entry for name, entry in stored["results"].items()}
            if not all(isinstance(entry[key], kind) for entry in entries.values() for key, kind in _REQUIRED.items()):
                raise TypeError
            return entries
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SketchEdgesError(f'"{path}" exists, and is not a record of earlier results. {_WAY_OUT}') from error
    raise SketchEdgesError(
        f'"{path}" has format {version} and this version reads {FORMAT}, so upgrade napari-sketchedges.'
    )


def _state(path: Path) -> tuple[int, int, int] | None:
    status = path.stat() if path.exists() else None
    return status and (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _remove_lock(path: Path) -> None:
    with suppress(OSError):  # Windows cannot while the lock is held, and there releasing it does.
        path.unlink()
