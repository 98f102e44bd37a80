"""Saving an analysis, and opening it again: its inputs, and the results that a later release might not repeat."""

import json
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError, advise
from ..core.progress import Progress, part, silent
from ..core.settings.analysis import GROUPS, AnalysisSettings
from ..core.settings.detection import BUNDLED_MODELS
from ..core.settings.training import AUTOMATIC, TrainSettings
from ..core.tiling import shape_of
from ..core.version import installed_version
from ..edges.detection.detector import Edges
from ..edges.model import Model
from ..edges.model_file import describe_model, load_model, save_model
from ..io.geometry import Geometry
from .archive import FORMAT, HEADER, decode, encode, reading
from .calibration import Calibration
from .checks import check_inputs
from .inputs import Inputs
from .results import Cache, Results
from .stored_image import ImageEntry, describe_image

SUFFIX = ".sketchanalysis"
_MODEL, _BASE = "model.sketchedges", "base.sketchedges"
_PLAIN = ("name", "area", "mask", "strokes", "steps", "undone")
"""The inputs that `encode` stores as they are."""


@dataclass(frozen=True)
class Opened:
    """What a file holds."""

    results: Results
    shown: tuple[str, ...]
    """The products that were on show, or had been computed, when it was saved."""


def save_analysis(
    results: Results,
    path: str | Path,
    shown: tuple[str, ...] | None = None,
    progress: Progress = silent,
    *,
    image: Mapping[str, Any] | None = None,
) -> None:
    """Write the file, completely or not at all.

    Parameters
    ----------
    results : Results
    path : str or Path
    shown : tuple of str, optional
        Which of "edges", "contours" and "regions" to bring up to date and keep. By default, those that were asked for.
    progress : callable, optional
    image : dict, optional
        The image's entry, from `describe_image`, for an autosave. No results are then kept.
    """
    path, inputs = Path(path).expanduser(), results.inputs
    inputs.require_not_image(path)
    shown = _asked_for(results) if shown is None else shown
    try:
        kept = {} if image else _results_to_keep(results, shown, part(progress, 0, 0.6))
    except SketchEdgesError as error:
        # The inputs are the work, and must be saved even while they give no result.
        advise(f"The analysis was saved without its results. {error}")
        kept = {}
    progress(0.6, "Saving")
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        header = {
            "format": FORMAT,
            "version": installed_version(),
            "image": {name: encode(value, archive) for name, value in (image or describe_image(inputs, path)).items()},
            "calibration": asdict(inputs.calibration),
            "model": _store_model(inputs.model, archive, _MODEL),
            "settings": asdict(inputs.settings),
            "training": asdict(inputs.training),
            "base": inputs.base if isinstance(inputs.base, str) else _store_model(inputs.base, archive, _BASE),
            **{name: encode(getattr(inputs, name), archive) for name in _PLAIN},
            "shown": shown,
            "results": {name: encode(value, archive) for name, value in kept.items()},
        }
        archive.writestr(HEADER, json.dumps(header, indent=1, allow_nan=False))
        progress(1.0, "Saving")


def open_analysis(path: str | Path, image: Any = None) -> Opened:
    """Read a file, which is never changed. `image` is as for `Analysis.open`."""
    path = Path(path).expanduser()
    with reading(path) as (archive, header):
        stored, draft = _read_inputs(archive, header)
        kept = _checked_results({name: decode(value, archive) for name, value in header["results"].items()}, draft)
        shown = tuple(map(str, header["shown"]))
    planes, source, is_same = stored.find(path, image)
    inputs = replace(draft, image=planes, source=source)
    cache: Cache = {stage: (inputs, value) for stage, value in kept.items()} if is_same else {}
    return Opened(Results(inputs, cache), shown)


def read_choices(path: str | Path) -> Inputs:
    """Read a file's inputs with a blank in place of the image, which therefore need not be found."""
    with reading(Path(path).expanduser()) as (archive, header):
        return _read_inputs(archive, header)[1]


def find_analyses(inputs: Iterable[Path]) -> list[Path]:
    """The analysis files that are named, and those in the folders that are named, each once."""
    found: list[Path] = []
    for path in (each.expanduser() for each in inputs):
        if not (files := sorted(path.glob(f"[!.]*{SUFFIX}")) if path.is_dir() else [path]):
            raise SketchEdgesError(f'"{path}" holds no analysis, which is a file that ends in {SUFFIX}.')
        found += files
    return list({path.resolve(): path for path in found}.values())


def _read_inputs(archive: zipfile.ZipFile, header: dict[str, Any]) -> tuple[ImageEntry, Inputs]:
    stored = ImageEntry(**{name: decode(value, archive) for name, value in header["image"].items()})
    inputs = Inputs(
        image=stored.stand_in(),
        calibration=_calibration(header["calibration"]),
        model=_load_model(header["model"], archive),
        settings=_settings(header["settings"]),
        training=TrainSettings(**header["training"]),
        base=base if (base := header.get("base", AUTOMATIC)) == AUTOMATIC else _load_model(base, archive),
        **{name: decode(header[name], archive) for name in _PLAIN},
    )
    check_inputs(inputs)
    return stored, inputs


def _asked_for(results: Results) -> tuple[str, ...]:
    stages = {"edges": "detected", "contours": "grouped", "regions": "edited"}
    return tuple(name for name, stage in stages.items() if stage in results.cache or name in results.inputs.edited)


def _results_to_keep(results: Results, shown: tuple[str, ...], progress: Progress) -> dict[str, Any]:
    """Models and algorithms change between releases, so the results are kept too, and serve until an input changes."""
    kept: dict[str, Any] = {}
    if "regions" in shown:
        kept["labels"] = results.edited(part(progress, 0, 0.5))
    if "contours" in shown:
        kept["grouped"] = results.grouped(part(progress, 0.5, 0.9))
    if results.inputs.model and (results.known("detected") or ("edges" in shown and not results.is_on_demand)):
        edges = results.detected(part(progress, 0.9, 1))
        kept["detected"] = edges.probability, edges.thin, edges.threshold, edges.scale, *edges.maps[2:]
    return kept


def _checked_results(kept: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    arrays: list[tuple[Any, type]] = [(kept["labels"], np.int32)] if "labels" in kept else []
    if "detected" in kept:
        edges = kept["detected"] = Edges(*kept["detected"])
        arrays += [(values, np.float32) for values in edges.maps]
    for array, dtype in arrays:
        if (array.shape, array.dtype) != (shape_of(inputs.window), dtype):
            raise ValueError("a result does not fit the image")
        array.flags.writeable = False
    stages = {"detected": "detected", "grouped": "grouped", "labels": "edited"}
    return {stage: kept[name] for name, stage in stages.items() if name in kept}


def bundled_name(model: Model) -> str | None:
    # The titles spare loading every bundled model.
    alike = (name for name in BUNDLED_MODELS if describe_model(name)["title"] == model.title)
    return next((name for name in alike if load_model(name) is model), None)


def _store_model(model: Model | None, archive: zipfile.ZipFile, member: str) -> str | None:
    """A bundled model goes by its name, and any other is copied in."""
    if model is None:
        return None
    if name := bundled_name(model):
        return name
    with TemporaryDirectory() as folder:
        save_model(model, path := Path(folder, member))
        archive.write(path, member, zipfile.ZIP_STORED)
    return member


def _load_model(name: str | None, archive: zipfile.ZipFile) -> Model | None:
    if name is None:
        return None
    if name in BUNDLED_MODELS:
        return load_model(name)
    with TemporaryDirectory() as folder:
        return load_model(Path(archive.extract(name, folder)))


def _settings(stored: dict[str, Any]) -> AnalysisSettings:
    groups: dict[str, Any] = {name: kind(**stored[name]) for name, kind in GROUPS.items() if stored[name] is not None}
    return AnalysisSettings(**groups, threshold=stored["threshold"])


def _calibration(stored: dict[str, Any]) -> Calibration:
    cosines = stored["cosines"] and tuple(map(tuple, stored["cosines"]))
    return Calibration(Geometry(**stored["geometry"]), cosines, stored["placement"], stored.get("by_hand", False))
