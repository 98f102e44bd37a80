"""Expanding folders and patterns into image files."""

import glob
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from ...core.errors import SketchEdgesError
from ..formats.registry import FORMATS, IMAGE_SUFFIXES, is_zarr

_NOT_PICTURES = (
    ".csv",
    ".db",
    ".geojson",
    ".html",
    ".ini",
    ".json",
    ".log",
    ".md",
    ".sketchanalysis",
    ".sketchedges",
    ".svg",
    ".txt",
    ".xml",
    ".zip",
)
"""Notes, tables and our own exports lie among images, and nobody expects a result for them."""


def find_images(inputs: Iterable[str | Path], *, passed_over: Callable[[Path], object] | None = None) -> list[Path]:
    """Expand folders and glob patterns into images, in natural order, each once. Hidden files are left out.

    Parameters
    ----------
    inputs : iterable of str or Path
        Files, folders and patterns. Folders inside a folder are not searched, unless a pattern has `**`.
    passed_over : callable, optional
        It is called once with each other file that may be a picture, but is of no format that is read.

    Returns
    -------
    list of Path

    Examples
    --------
    >>> for name in ("b10.tif", "b9.png", "c.oib"):
    ...     Path(name).touch()
    >>> [path.name for path in find_images(["."], passed_over=print)]
    c.oib
    ['b9.png', 'b10.tif']
    """
    found: dict[Path, Path] = {}
    others: dict[Path, Path] = {}
    for entry in inputs:
        path = Path(entry).expanduser()
        images, unknown = ([path], []) if path.is_file() or is_zarr(path) else _expand(path)
        if not images and (unknown or path.is_dir()):
            seen = f', only files such as "{unknown[0].name}"' if unknown else ""
            known = ", ".join(each.name for each in FORMATS)
            raise SketchEdgesError(f'"{entry}" holds no image of a format that is read ({known}){seen}.')
        if not images:
            raise SketchEdgesError(f'There is no image or folder called "{entry}".')
        for image in images:
            found.setdefault(image.resolve(), image)
        others |= {other.resolve(): other for other in unknown}
    for resolved, other in others.items():
        if passed_over and resolved not in found:
            passed_over(other)
    return list(found.values())


def stem_of(path: Path) -> str:
    """A file's name without its suffix, which may be a double one such as `.ome.tif`.

    Parameters
    ----------
    path : Path
        It need not exist.

    Returns
    -------
    str

    Examples
    --------
    >>> stem_of(Path("day 1.5.ome.tif"))
    'day 1.5'
    """
    return path.stem.removesuffix(".ome")


def _expand(path: Path) -> tuple[list[Path], list[Path]]:
    """The images that a folder holds or a pattern matches, and the files of unknown formats."""
    matches = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    visible = sorted({match for match in matches if not match.name.startswith(".")}, key=natural_order)
    stores = set(filter(is_zarr, visible))
    # What lies inside a Zarr store is part of it.
    items = [item for item in visible if (item in stores or not item.is_dir()) and stores.isdisjoint(item.parents)]
    images = [item for item in items if item in stores or item.suffix.lower() in IMAGE_SUFFIXES]
    known = (*IMAGE_SUFFIXES, *_NOT_PICTURES)
    return images, [item for item in items if item not in stores and item.suffix.lower() not in known]


def natural_order(path: str | Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))]
