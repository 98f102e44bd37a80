"""Writing a file or a folder completely or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import SketchEdgesError

SCRATCH_PREFIX = ".partial-"


@contextmanager
def atomic_path(target: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the target's name, and move it into place if the block succeeds."""
    target = Path(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=target.parent) as folder:
            scratch = Path(folder, target.name)
            yield scratch
            # A folder cannot be renamed over another, so the old one steps aside first.
            if scratch.is_dir() and target.is_dir():
                target.rename(Path(folder, f"old-{target.name}"))
            scratch.replace(target)
    except OSError as error:
        raise SketchEdgesError(f'Could not write "{target}": {error.strerror or error}.') from error
