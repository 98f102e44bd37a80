"""The container of an analysis file: a zip of one JSON header, plain `.npy` arrays and a model. Never a pickle."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from packaging.version import Version

from ..core.errors import SketchEdgesError
from ..core.polylines import Polyline
from ..core.sparse import Patch, Sparse
from ..core.version import installed_version
from ..edges.model_file import DAMAGED_FILE_ERRORS
from ..grouping.contours import Contour
from . import edits
from .drawings import AreaMask, Strokes

FORMAT = 1
HEADER = "analysis.json"
TYPES: dict[str, type] = {
    "patch": Patch,
    "sparse": Sparse,
    "line": Polyline,
    "contour": Contour,
    "strokes": Strokes,
    "mask": AreaMask,
    "draw_edges": edits.DrawEdges,
    "erase_edges": edits.EraseEdges,
    "drop_contour": edits.DropContour,
    "add_contour": edits.AddContour,
    "join": edits.Join,
    "split": edits.Split,
    "remove": edits.Remove,
    "paint": edits.Paint,
    "keep_regions": edits.KeepRegions,
    "take_labels": edits.TakeLabels,
}
"""All that a file can hold beside JSON values, slices and arrays. These names and their fields are the format."""
_NAMES = {kind: name for name, kind in TYPES.items()}
_DAMAGE = (*DAMAGED_FILE_ERRORS, ArithmeticError, LookupError, MemoryError)
"""As for a model file, and what wrong numbers, names and sizes raise when edits are rebuilt from them."""


def encode(value: Any, archive: zipfile.ZipFile) -> Any:
    """Turn a value into JSON. Its arrays go into the archive, and their names into the JSON."""
    if type(value) in _NAMES:
        parts = {each.name: encode(getattr(value, each.name), archive) for each in fields(value)}
        return {"type": _NAMES[type(value)], **parts}
    if isinstance(value, np.ndarray):
        name = f"arrays/{len(archive.filelist)}.npy"
        with archive.open(name, "w", force_zip64=True) as member:
            np.save(member, value, allow_pickle=False)
        return {"type": "array", "name": name}
    if hasattr(value, "chunks"):  # A lazy mask or annotation.
        return encode(Sparse.of(value), archive)
    if isinstance(value, slice):
        return {"type": "span", "start": int(value.start), "stop": int(value.stop)}
    if isinstance(value, list | tuple):
        return [encode(item, archive) for item in value]
    if isinstance(value, float) and np.isnan(value):
        return {"type": "nan"}
    return value.item() if isinstance(value, np.generic) else value


def decode(value: Any, archive: zipfile.ZipFile) -> Any:
    """Invert `encode`. Lists come back as tuples."""
    if isinstance(value, list):
        return tuple(decode(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if value["type"] == "array":
        with archive.open(value["name"]) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # The checksum is compared at the member's end.
        return array
    if value["type"] == "span":
        return slice(int(value["start"]), int(value["stop"]))
    if value["type"] == "nan":
        return np.nan
    return TYPES[value["type"]](**{name: decode(part, archive) for name, part in value.items() if name != "type"})


@contextmanager
def reading(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """Yield the archive and its header. Whatever goes wrong in the block is taken for damage to the file."""
    if not path.is_file():
        raise SketchEdgesError(f'There is no analysis called "{path}".')
    is_later = False
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read(HEADER))
            is_later = Version(header.get("version", "0")) > Version(installed_version())
            if header["format"] <= FORMAT:
                yield archive, header
                return
    except _DAMAGE as error:
        if is_later:  # A new setting, edit or bundled model needs no new format.
            raise SketchEdgesError(
                f'"{path.name}" was saved by version {header["version"]} and holds something that '
                f"{installed_version()} cannot read, so upgrade napari-sketchedges."
            ) from error
        raise SketchEdgesError(f'"{path.name}" is not an analysis file, or is damaged.') from error
    raise SketchEdgesError(
        f'"{path.name}" has format {header["format"]} and this version reads {FORMAT}, so upgrade napari-sketchedges.'
    )


def is_analysis_file(path: Path) -> bool:
    """Whether a file is an analysis, whatever it is called."""
    if not path.is_file() or not zipfile.is_zipfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return HEADER in archive.namelist()
    except _DAMAGE:
        return False
