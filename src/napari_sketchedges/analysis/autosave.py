"""Keeping unsaved strokes, edits and trained models in the user's state folder, until they are taken back.

Each analysis or model has a folder, locked for as long as a process works on it. The system drops the lock when that
process ends, however it ends, and a folder that nobody holds is work to offer back.
"""

import json
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from filelock import FileLock, Timeout
from platformdirs import user_state_path

from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError, collecting_advice
from ..core.image.planes import Planes
from ..edges import model_file
from ..edges.model import Model
from .file import SUFFIX, Opened, open_analysis, save_analysis
from .inputs import Inputs
from .results import Results
from .stored_image import describe_image

MOST_BYTES, MOST_ITEMS = 2**30, 200
"""Beyond either, the oldest work that nobody holds is deleted."""
LARGEST_IMAGE = 2**27
"""Bytes of an image that came from no file. A larger one is asked for when its analysis is taken back."""
_ABOUT, _LOCK, _IMAGE = "about.json", "lock", "image.npy"
_ANALYSIS, _MODEL = f"work{SUFFIX}", f"model{model_file.SUFFIX}"


def state_folder() -> Path:
    return user_state_path("napari-sketchedges", appauthor=False) / "autosave"


@dataclass(frozen=True)
class Unsaved:
    """An analysis or a model that was left behind."""

    folder: Path
    name: str
    time: float

    @property
    def is_model(self) -> bool:
        return (self.folder / _MODEL).exists()

    def model(self) -> Model:
        return model_file.load_model(self.folder / _MODEL)

    def analysis(self, image: Any = None) -> Opened:
        copy = self.folder / _IMAGE
        return open_analysis(self.folder / _ANALYSIS, np.load(copy) if image is None and copy.exists() else image)


@dataclass
class _Slot:
    folder: Path
    lock: FileLock
    image: Planes | None = None
    """The image that `entry` describes. It is hashed, and copied if need be, once."""
    entry: dict[str, Any] = field(default_factory=dict)


class Autosave:
    """One window's store. Every method but `left_behind` returns at once, and works in order on a thread of its own."""

    def __init__(self) -> None:
        self.folder = state_folder()
        self._window, self._numbers = uuid4().hex[:12], count()
        self._slots: dict[object, _Slot] = {}
        self._writer = ThreadPoolExecutor(1, "sketchedges-autosave")

    def keep_analysis(self, key: object, inputs: Inputs, shown: tuple[str, ...]) -> Future:
        def write(slot: _Slot) -> None:
            if slot.image is not inputs.image:
                with collecting_advice():  # That the image is too large is said when it is asked for.
                    slot.entry = describe_image(inputs, slot.folder / _ANALYSIS, LARGEST_IMAGE)
                if slot.entry["pixels"] is not None:
                    with atomic_path(slot.folder / _IMAGE) as scratch:
                        np.save(scratch, slot.entry["pixels"])
                else:
                    (slot.folder / _IMAGE).unlink(missing_ok=True)
                slot.image, slot.entry["pixels"] = inputs.image, None
            save_analysis(Results(replace(inputs, source=None)), slot.folder / _ANALYSIS, shown, image=slot.entry)

        return self._writer.submit(self._write, key, inputs.name, write)

    def keep_model(self, model: Model) -> Future:
        def write(slot: _Slot) -> None:
            model_file.save_model(model, slot.folder / _MODEL)

        return self._writer.submit(self._write, model, model.title, write)

    def release(self, key: object, *, delete: bool) -> Future:
        """Let go of what was kept under a key: it has been saved properly, or else it is there to be offered back."""

        def work() -> None:
            if slot := self._slots.pop(key, None):
                slot.lock.release()
                if delete:
                    shutil.rmtree(slot.folder, ignore_errors=True)

        return self._writer.submit(work)

    def adopt(self, key: object, unsaved: Unsaved) -> Future:
        """Go on keeping work that was taken back in the folder that it came from, so that it is never in none."""

        def work() -> None:
            with suppress(Timeout):
                (lock := _lock_of(unsaved.folder)).acquire(timeout=1)  # `left_behind` may be looking at it.
                self._slots[key] = _Slot(unsaved.folder, lock)

        return self._writer.submit(work)

    def discard(self, unsaved: list[Unsaved]) -> Future:
        return self._writer.submit(lambda: [_delete(each.folder) for each in unsaved])

    def close(self) -> None:
        """Wait for the writes in hand, and leave all that is kept to be offered back."""
        self._writer.shutdown()
        while self._slots:
            self._slots.popitem()[1].lock.release()

    def left_behind(self) -> list[list[Unsaved]]:
        """The work that nobody holds, by the window that it was done in, the latest first."""
        found = []
        for folder in sorted(self.folder.glob("*-*")):
            with suppress(OSError, ValueError, LookupError, TypeError, Timeout), _lock_of(folder):
                about = folder / _ABOUT
                found.append(Unsaved(folder, str(json.loads(about.read_bytes())["name"]), about.stat().st_mtime))
        windows = [list(work) for _, work in groupby(found, lambda each: each.folder.name.partition("-")[0])]
        return sorted(windows, key=lambda work: -max(each.time for each in work))

    def _write(self, key: object, name: str, write: Callable[[_Slot], None]) -> None:
        with _explained(self.folder):
            if key not in self._slots:
                (folder := self.folder / f"{self._window}-{next(self._numbers):04}").mkdir(parents=True)
                self._slots[key] = _Slot(folder, _lock_of(folder))
                self._slots[key].lock.acquire(timeout=5)  # Another window may be looking at it.
            write(slot := self._slots[key])
            with atomic_path(slot.folder / _ABOUT) as scratch:
                scratch.write_text(json.dumps({"name": name}), encoding="utf-8")
            self._prune()

    def _prune(self) -> None:
        sizes = {}
        for folder in self.folder.glob("*-*"):
            with suppress(OSError):  # Another window is pruning too.
                sizes[folder] = folder.stat().st_mtime, sum(path.stat().st_size for path in folder.rglob("*"))
        total, items = sum(size for _, size in sizes.values()), len(sizes)
        for folder in sorted(sizes, key=sizes.__getitem__):
            if (total > MOST_BYTES or items > MOST_ITEMS) and _delete(folder):
                total, items = total - sizes[folder][1], items - 1


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder / _LOCK, timeout=0, thread_local=False)


def _delete(folder: Path) -> bool:
    """Delete a folder unless somebody holds it."""
    try:
        with _lock_of(folder):
            (folder / _ABOUT).unlink(missing_ok=True)
    except (Timeout, OSError):
        return False
    shutil.rmtree(folder, ignore_errors=True)
    return True


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SketchEdgesError) as error:
        raise SketchEdgesError(f'Autosave cannot write to "{folder}", so save your work yourself. {error}') from error
