"""Writing a file or a folder completely or not at all.

The work is done in a hidden scratch folder beside the target. Its writer holds a lock there, which the operating system
releases when the process dies, and that is how a later writer tells what a killed one left from what is in progress.
"""

import filecmp
import platform
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from uuid import uuid4

from .errors import SketchEdgesError

SCRATCH_PREFIX = ".partial-"
ABANDONED_AFTER_SECONDS = 24 * 3600
"""Where a lock proves nothing, a scratch folder is dead once nothing in it has changed for this long."""

_sweeps = ContextVar("sweeps", default=True)


@contextmanager
def atomic_path(target: str | Path, *, keep_same: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the target's name, and move it into place if the block succeeds.

    With `keep_same`, a file that has the same bytes already is left alone, with its time.
    """
    target = Path(target).expanduser()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if _sweeps.get():
            remove_dead_scratch(target.parent)
        with _scratch_folder(target.parent) as folder:
            yield (scratch := folder / "new" / target.name)
            if keep_same and target.is_file() and filecmp.cmp(scratch, target, shallow=False):
                return
            # A folder cannot be renamed over another, so the old one steps aside first.
            if scratch.is_dir() and target.is_dir():
                (folder / "old").mkdir()
                target.rename(folder / "old" / target.name)
            scratch.replace(target)
    except OSError as error:
        raise SketchEdgesError(f'Could not write "{target}": {error.strerror or error}.') from error


@contextmanager
def without_sweeping() -> Iterator[None]:
    """Leave `remove_dead_scratch` to the caller. It lists the folder, which many writes to one cannot each afford."""
    previous = _sweeps.set(False)
    try:
        yield
    finally:
        _sweeps.reset(previous)


def remove_dead_scratch(folder: Path) -> None:
    """Remove what killed writers left in a folder. Each write does this first, unless it is `without_sweeping`."""
    for scratch in folder.glob(f"{SCRATCH_PREFIX}*"):
        with suppress(OSError, NotImplementedError):  # A lock that is held raises TimeoutError, an OSError.
            # On some network drives a lock is seen only on the machine that took it.
            is_lock_telling = scratch.name.startswith(_own_prefix()) and (scratch / "new").exists()
            if is_lock_telling or _idle_seconds(scratch) > ABANDONED_AFTER_SECONDS:
                with _locked(scratch):
                    pass
                _discard(scratch)


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    # Not mkdtemp: on Windows what is made in its folders stays readable by the owner alone.
    folder = parent / f"{_own_prefix()}{uuid4().hex[:12]}"
    folder.mkdir()
    with ExitStack() as cleanup:
        cleanup.callback(_discard, folder)
        # Where the file system has no locks, nobody else can take this one and think us dead.
        with suppress(OSError, NotImplementedError):
            cleanup.enter_context(_locked(folder))
        (folder / "new").mkdir()
        yield folder


@contextmanager
def _locked(scratch: Path) -> Iterator[None]:
    from filelock import FileLock  # It imports asyncio, which --help should not wait for.

    with FileLock(scratch / "lock", blocking=False, thread_local=False):
        yield


def _discard(scratch: Path) -> None:
    """Remove a scratch folder, but first put back a result that stepped aside for one that never came."""
    for old in scratch.glob("old/*"):
        if not (scratch.parent / old.name).exists():
            old.rename(scratch.parent / old.name)
    shutil.rmtree(scratch, ignore_errors=True)


def _own_prefix() -> str:
    return f"{SCRATCH_PREFIX}{zlib.crc32(platform.node().encode()):08x}-"


def _idle_seconds(scratch: Path) -> float:
    return time.time() - max(path.stat().st_mtime for path in (scratch, *scratch.rglob("*")))
