"""Model files: a zip of one JSON header and plain `.npy` arrays. Never a pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError
from ..core.settings.detection import BUNDLED_MODELS
from ..core.settings.recipe import Recipe
from .model import OPTIONAL_PARTS, Model, ModelInput
from .model_parts import put_together, take_apart

SUFFIX = ".sketchedges"
FORMAT = 2
MAX_BYTES = 2**28
"""The most that a model may unpack to."""

_HEADER = "model.json"
_BASE = "base"
"""The folder that holds the base, laid out as a file of its own would be."""
DAMAGED_FILE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    AttributeError,
    KeyError,
    OSError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
    OverflowError,
)
"""What zip, JSON and NumPy's header parser raise on bytes that are not what they expect."""


def load_model(model: Model | str | Path) -> Model:
    """Open a bundled model or a model file.

    Parameters
    ----------
    model : str, Path or Model
        "accurate", "fast", "membranes", "objects", "deep", or the path of a file. A `Model` is returned as it is.

    Returns
    -------
    Model
        A file is checked as it is read, and nothing in it is run as code.

    Examples
    --------
    >>> import napari_sketchedges as se
    >>> se.load_model("membranes").title
    'Cell membranes'
    """
    if isinstance(model, Model):
        return model
    return _load_bundled(model) if isinstance(model, str) and model in BUNDLED_MODELS else _load(_locate(model))


def describe_model(model: str | Path) -> dict[str, Any]:
    """Read a model's header alone."""
    with _opened(_locate(model)) as folder:
        return _read_header(folder)


def save_model(model: Model, path: str | Path) -> None:
    """Write a model file, completely or not at all. The same model gives the same bytes.

    Parameters
    ----------
    model : Model
        From `train` or `load_model`.
    path : str or Path
        The file, which by convention ends in ".sketchedges". One that exists is replaced.

    Examples
    --------
    >>> import napari_sketchedges as se
    >>> se.save_model(se.load_model("fast"), "copy.sketchedges")
    >>> se.load_model("copy.sketchedges").title
    'Objects in photographs (fast)'
    """
    if not isinstance(model, Model):
        raise SketchEdgesError(f"Only a Model can be saved, not {type(model).__name__}. The path comes second.")
    with atomic_path(path) as scratch:
        with zipfile.ZipFile(scratch, "w") as archive:
            for depth, layer in enumerate(model.layers):
                _write(layer, archive, f"{_BASE}/" * depth)
        # What would not open again must not replace what does.
        _load(scratch)


def _write(model: Model, archive: zipfile.ZipFile, folder: str) -> None:
    parts = [name for name in OPTIONAL_PARTS if getattr(model, name) is not None]
    arrays, values = take_apart(model, _required_parts(model.recipe) + parts)
    header = {
        "format": FORMAT,
        "title": model.title,
        "description": model.description,
        "threshold": float(model.threshold),
        "scale": float(model.scale),
        "input": asdict(model.input),
        "recipe": model.recipe.to_dict(),
        "parts": parts,
        "values": values,
        "provenance": model.provenance,
    }
    archive.writestr(zipfile.ZipInfo(folder + _HEADER), json.dumps(header, indent=2))
    for name, array in arrays.items():
        np.save(buffer := BytesIO(), array)
        archive.writestr(zipfile.ZipInfo(f"{folder}{name}.npy"), buffer.getvalue(), zipfile.ZIP_DEFLATED)


def _locate(model: str | Path) -> Path:
    if isinstance(model, str) and model in BUNDLED_MODELS:
        return Path(__file__).with_name("models") / f"{model}{SUFFIX}"
    if not isinstance(model, str | Path) or not Path(model).expanduser().is_file():
        named = f'"{model}"' if isinstance(model, str | Path) else f"a {type(model).__name__}"
        raise SketchEdgesError(f"A model is {', '.join(BUNDLED_MODELS)} or a model file, and {named} is none of them.")
    return Path(model).expanduser()


@cache
def _load_bundled(name: str) -> Model:
    return _load(_locate(name))


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.Path]:
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(entry.file_size for entry in archive.infolist())) > MAX_BYTES:
                raise SketchEdgesError(f"it unpacks to {size:,} bytes, and the limit is {MAX_BYTES:,}")
            yield zipfile.Path(archive)
    except SketchEdgesError as error:
        raise SketchEdgesError(f'The model "{path.name}" cannot be used: {str(error).rstrip(".")}.') from error
    except DAMAGED_FILE_ERRORS as error:
        raise SketchEdgesError(f'"{path.name}" is not a model file, or is damaged ({error}).') from error


def _load(path: Path) -> Model:
    with _opened(path) as folder:
        return _read(folder)


def _read_header(folder: zipfile.Path) -> dict[str, Any]:
    header = json.loads((folder / _HEADER).read_bytes())
    if header["format"] == 1:
        return header | {"parts": [], "values": {"forest.typical": header["typical"]}}
    if header["format"] != FORMAT:
        raise SketchEdgesError(
            f"it has format {header['format']}, and this version reads {FORMAT}. Upgrade napari-sketchedges"
        )
    return header


def _read(folder: zipfile.Path) -> Model:
    header = _read_header(folder)
    if unknown := [name for name in header["parts"] if name not in OPTIONAL_PARTS]:
        raise SketchEdgesError(f"this version knows no part called {unknown[0]!r}. Upgrade napari-sketchedges")
    try:
        recipe = Recipe.from_dict(header["recipe"])
    except SketchEdgesError as error:
        raise SketchEdgesError(f"{error} If a later version saved it, upgrade napari-sketchedges") from error
    values, channels = header["values"], header["input"]["channels"]
    if not recipe.pretrained:
        values = values | {"booster.readout": None}
    if not (recipe.booster and recipe.booster.is_pursued):
        values = values | {"booster.pursuit": None}
    if "base" in header["parts"]:
        values = values | {"base.model": _read(folder / _BASE)}
    parts = put_together(_required_parts(recipe) + header["parts"], folder, values)
    model = Model(
        recipe=recipe,
        input=ModelInput(
            header["input"]["count"], bool(header["input"]["colour"]), None if channels is None else tuple(channels)
        ),
        threshold=float(header["threshold"]),
        scale=float(header.get("scale", 1)),
        **{name: header[name] for name in ("title", "description", "provenance")},
        booster=parts.pop("booster", None),
        **parts,
    )
    model.check()
    return model


def _required_parts(recipe: Recipe) -> list[str]:
    return ["forest", "booster"] if recipe.booster else ["forest"]
