"""Scoring a folder of edge maps, or of labels, against a folder of truth."""

from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import SketchEdgesError, advise
from ..core.image.edge_maps import as_edge_map
from ..core.progress import Progress, part, silent, track
from ..core.settings.evaluation import EvaluateSettings
from ..core.thinning.nms import thin_edges
from ..core.tiling import whole
from ..evaluation import ObjectScores, Scores, evaluate, evaluate_objects, painted_planes
from ..io.datasets import pair_files, read_annotation
from ..io.datasets.pairs import REGIONS_ENDING
from ..io.images import read_image, read_labels
from ..io.images.masks import read_mask
from .records import is_from_training_image


def score_files(
    edges: Path,
    truth: Path,
    masks: Path | None = None,
    kind: str = "outlines",
    *,
    complete: bool | None = None,
    thin: bool = False,
    settings: EvaluateSettings | None = None,
    progress: Progress = silent,
) -> tuple[list[str], Scores]:
    """Pair the files by name, and return a name for each plane, and the scores. `thin` suppresses non-maxima first.

    By default outlines are `complete`, and the other kinds are scored only where they are painted.
    """
    pairs, mask_paths = pair_files(edges, truth), dict(pair_files(edges, masks)) if masks else {}
    names, maps, truths, areas = [], [], [], []
    for map_path, truth_path in track(pairs, len(pairs), part(progress, 0, 0.2), "Reading"):
        strength = (thin_edges if thin else as_edge_map)(_read_map(map_path))
        mask = _mask_of(masks, mask_paths, map_path, strength.shape)
        drawn = read_annotation(truth_path)
        try:
            planes = painted_planes(drawn, kind, whole(strength.shape), complete=complete)
        except SketchEdgesError as error:
            raise SketchEdgesError(f'"{truth_path}": {error}') from error
        for window, plane_truth in planes:
            plane = tuple(span.start for span in window[:-2])
            names.append(f"{map_path.name} {list(plane)}" if plane else map_path.name)
            maps.append(strength[plane])
            truths.append(plane_truth)
            areas.append(None if mask is None else mask[plane])
    if not maps:
        raise SketchEdgesError(f'Scoring needs true boundaries, but nothing is painted in "{truth}".')
    _advise_if_trained_on([path for path, _ in pairs])
    return names, evaluate(maps, truths, settings=settings, masks=areas, progress=part(progress, 0.2, 1))


def score_label_files(
    labels: Path,
    truth: Path,
    masks: Path | None = None,
    kind: str = "regions",
    *,
    complete: bool = True,
    volume: bool = False,
    settings: EvaluateSettings | None = None,
    progress: Progress = silent,
) -> tuple[list[str], ObjectScores]:
    """As `score_files`, for objects. The options are those of `evaluate_objects`."""
    pairs = pair_files(labels, truth, REGIONS_ENDING)
    mask_paths = dict(pair_files(labels, masks, REGIONS_ENDING)) if masks else {}
    names, founds, truths, areas = [], [], [], []
    for path, truth_path in track(pairs, len(pairs), part(progress, 0, 0.5), "Reading"):
        found, drawn = read_labels(path), read_labels(truth_path)
        if found.shape != drawn.shape:
            raise SketchEdgesError(f'"{truth_path}" is {drawn.shape}, but "{path.name}" is {found.shape}.')
        mask = _mask_of(masks, mask_paths, path, found.shape)
        for index in np.ndindex(found.shape[: -2 - volume]):
            if not index or drawn[index].any():
                names.append(f"{path.name} {list(index)}" if index else path.name)
                founds.append(found[index])
                truths.append(drawn[index])
                areas.append(None if mask is None else mask[index])
    _advise_if_trained_on([path for path, _ in pairs])
    rest = part(progress, 0.5, 1)
    return names, evaluate_objects(
        founds, truths, kind, complete=complete, settings=settings, masks=areas, volume=volume, progress=rest
    )


def _advise_if_trained_on(results: list[Path]) -> None:
    if seen := [path.name for path in results if is_from_training_image(path)]:
        advise(
            f"The model was also trained on the images behind {len(seen)} of the {len(results)} maps, such as "
            f'"{seen[0]}", so expect less on others.'
        )


def _mask_of(folder: Path | None, paths: dict[Path, Path], result: Path, shape: tuple[int, ...]) -> Array | None:
    if folder is None:
        return None
    if result not in paths:
        raise SketchEdgesError(f'Each map needs a mask, but "{folder}" holds none for "{result.name}".')
    if (mask := np.nan_to_num(np.asarray(read_mask(paths[result]))) != 0).shape != shape:
        raise SketchEdgesError(f'"{paths[result]}" is {mask.shape}, but its map is {shape}.')
    return mask


def _read_map(path: Path) -> Array:
    """Other tools save grey maps as colour images too."""
    file = read_image(path, guess=True)
    values, axis = np.asarray(file.data), file.channel_axis
    return values if axis is None else values.take(file.planes().channels, axis).max(axis)
