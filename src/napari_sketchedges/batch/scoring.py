"""Scoring a folder of edge maps against a folder of truth."""

from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import SketchEdgesError, advise
from ..core.image.edge_maps import as_edge_map
from ..core.progress import Progress, part, silent, track
from ..core.settings.evaluation import EvaluateSettings
from ..core.thinning.nms import thin_edges
from ..core.tiling import whole
from ..evaluation import Scores, evaluate, painted_planes
from ..io.datasets import pair_files, read_annotation
from ..io.images import read_image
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
        if masks and map_path not in mask_paths:
            raise SketchEdgesError(f'Each map needs a mask, but "{masks}" holds none for "{map_path.name}".')
        strength = (thin_edges if thin else as_edge_map)(_read_map(map_path))
        mask = _read_map(mask_paths[map_path]) if masks else None
        if mask is not None and mask.shape != strength.shape:
            raise SketchEdgesError(f'"{mask_paths[map_path]}" is {mask.shape}, but its map is {strength.shape}.')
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
    if seen := [path.name for path, _ in pairs if is_from_training_image(path)]:
        advise(
            f"The model was also trained on the images behind {len(seen)} of the {len(pairs)} maps, such as "
            f'"{seen[0]}", so expect less on others.'
        )
    return names, evaluate(maps, truths, settings=settings, masks=areas, progress=part(progress, 0.2, 1))


def _read_map(path: Path) -> Array:
    """Other tools save grey maps as colour images too."""
    file = read_image(path, guess=True)
    values, axis = np.asarray(file.data), file.channel_axis
    return values if axis is None else values.take(file.planes().channels, axis).max(axis)
