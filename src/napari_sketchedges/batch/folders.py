"""The folder that results go to."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..core.errors import SketchEdgesError


def make_folder(folder: str | Path) -> Path:
    path = Path(folder).expanduser().absolute()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SketchEdgesError(f'Could not make the folder "{folder}": {error.strerror}.') from error
    return path


def refusal_to_replace(outputs: Iterable[Path], is_input: Callable[[Path], bool]) -> SketchEdgesError | None:
    """Not even `overwrite` replaces an input."""
    for path in outputs:
        try:
            if is_input(path):
                return SketchEdgesError(f'Its result would replace the input "{path.name}". Choose another folder.')
        except OSError as error:  # As where a file system takes only shorter names.
            return SketchEdgesError(f'Could not write "{path}": {error.strerror}.')
    return None
