"""Model files: a zip of one JSON header and plain `.npy` arrays. Never a pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from io import BytesIO
from math import prod
from operator import attrgetter
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError
from ..core.settings.detection import BUNDLED_MODELS
from ..core.settings.recipe import Recipe
from .edgels.booster import Booster
from .edgels.projection import Projection
from .model import Model, ModelInput
from .tokens.forest import Forest
from .trees import Trees

SUFFIX = ".sketchedges"
FORMAT = 1
MAX_BYTES = 2**28
"""The most that a model may unpack to."""

_HEADER = "model.json"
_ARRAYS = {
    "forest.trees.feature": (np.int32, 1),
    "forest.trees.threshold": (np.int16, 1),
    "forest.trees.sizes": (np.int32, 1),
    "forest.strength": (np.uint8, 1),
    "forest.shape": (np.uint16, 1),
    "forest.shapes": (np.uint8, 3),
    "forest.tokens": (np.uint8, 3),
    "booster.trees.feature": (np.int32, 1),
    "booster.trees.threshold": (np.int16, 1),
    "booster.trees.sizes": (np.int32, 1),
    "booster.values": (np.float32, 1),
    "booster.calibration": (np.float32, 1),
    "booster.channels": (np.int32, 1),
    "booster.projection.weights": (np.int8, 2),
    "booster.projection.scale": (np.float32, 1),
    "booster.projection.offset": (np.float32, 1),
}
"""Each array's place in a `Model`, which is also its name in the file, with its type and number of axes."""
_DAMAGED_FILE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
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
_MAX_MAGNITUDE = 1e6
"""No trained value comes near this, and sums of values under it cannot overflow."""


def load_model(model: Model | str | Path) -> Model:
    """Open a bundled model or a model file.

    Parameters
    ----------
    model : str, Path or Model
        "accurate", "fast", "membranes", or the path of a file. A `Model` is returned as it is.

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
    with _opened(_locate(model)) as (_, header):
        return header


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
    header = {
        "format": FORMAT,
        "title": model.title,
        "description": model.description,
        "threshold": float(model.threshold),
        "input": asdict(model.input),
        "recipe": model.recipe.to_dict(),
        "typical": model.forest.typical,
        "provenance": model.provenance,
    }
    with atomic_path(path) as scratch:
        with zipfile.ZipFile(scratch, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=2))
            for name in _array_names(model.recipe):
                np.save(buffer := BytesIO(), np.ascontiguousarray(attrgetter(name)(model), _ARRAYS[name][0]))
                archive.writestr(zipfile.ZipInfo(f"{name}.npy"), buffer.getvalue(), zipfile.ZIP_DEFLATED)
        # What would not open again must not replace what does.
        _load(scratch)


def _locate(model: str | Path) -> Path:
    if isinstance(model, str) and model in BUNDLED_MODELS:
        return Path(__file__).with_name("models") / f"{model}{SUFFIX}"
    if not isinstance(model, str | Path) or not Path(model).is_file():
        named = f'"{model}"' if isinstance(model, str | Path) else f"a {type(model).__name__}"
        raise SketchEdgesError(f"A model is {', '.join(BUNDLED_MODELS)} or a model file, and {named} is none of them.")
    return Path(model)


@cache
def _load_bundled(name: str) -> Model:
    return _load(_locate(name))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(entry.file_size for entry in archive.infolist())) > MAX_BYTES:
                raise SketchEdgesError(f"it unpacks to {size:,} bytes, and the limit is {MAX_BYTES:,}")
            header = json.loads(archive.read(_HEADER))
            if header["format"] != FORMAT:
                raise SketchEdgesError(
                    f"it has format {header['format']}, and this version reads {FORMAT}. Upgrade napari-sketchedges"
                )
            yield archive, header
    except SketchEdgesError as error:
        raise SketchEdgesError(f'The model "{path.name}" cannot be used: {str(error).rstrip(".")}.') from error
    except _DAMAGED_FILE_ERRORS as error:
        raise SketchEdgesError(f'"{path.name}" is not a model file, or is damaged ({error}).') from error


def _load(path: Path) -> Model:
    with _opened(path) as (archive, header):
        recipe = Recipe.from_dict(header["recipe"])
        arrays = {name: _read_array(archive, name) for name in _array_names(recipe)}

        def fields(owner: str) -> dict[str, Any]:
            return {
                name.rpartition(".")[2]: array for name, array in arrays.items() if name.rpartition(".")[0] == owner
            }

        booster = None
        if recipe.booster:
            projection = Projection(**fields("booster.projection"))
            booster = Booster(trees=Trees(**fields("booster.trees")), projection=projection, **fields("booster"))
        channels = header["input"]["channels"]
        model = Model(
            recipe=recipe,
            input=ModelInput(
                header["input"]["count"], bool(header["input"]["colour"]), None if channels is None else tuple(channels)
            ),
            forest=Forest(trees=Trees(**fields("forest.trees")), typical=header["typical"], **fields("forest")),
            booster=booster,
            threshold=float(header["threshold"]),
            **{name: header[name] for name in ("title", "description", "provenance")},
        )
        model.check()
        return model


def _array_names(recipe: Recipe) -> list[str]:
    return [name for name in _ARRAYS if recipe.booster or name.startswith("forest")]


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """Not `np.load`, which allocates whatever size a header declares."""
    stream = BytesIO(archive.read(f"{name}.npy"))
    np.lib.format.read_magic(stream)
    shape, transposed, dtype = np.lib.format.read_array_header_1_0(stream)
    data = bytearray(stream.read())
    if (dtype, len(shape)) != _ARRAYS[name] or transposed or prod(shape) * dtype.itemsize != len(data):
        raise SketchEdgesError(f"its array {name} has the wrong type or size")
    array = np.frombuffer(data, dtype).reshape(shape)
    if dtype.kind == "f" and not (np.abs(array) < _MAX_MAGNITUDE).all():
        raise SketchEdgesError(f"its array {name} holds impossible numbers")
    return array
