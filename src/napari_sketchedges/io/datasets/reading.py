"""Reading our own annotation folders, and the usual layouts of public data sets."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_cdt

from ...annotations import Annotation
from ...annotations.lines import filled_share
from ...core.arrays import Array, Mask
from ...core.errors import SketchEdgesError
from ...core.progress import Progress, silent, track
from ...core.settings.training import BACKGROUND, BOUNDARY, NOT_BOUNDARY
from ..images import read_image, stem_of
from .dataset import Dataset
from .manifest import MANIFEST, Entry, read_manifest
from .pairs import pair_files, read_annotation

DENSE_FOLDERS = ("truth", "groundTruth")
ANNOTATION_FOLDERS = ("annotations", "strokes", *DENSE_FOLDERS)
_WIDEST_LINE, _LEAST_ELONGATION = 16, 3
"""A line is at most so many pixels wide, and at least so many times as long."""
_PLANES_JUDGED = 8


def read_dataset(
    folder: str | Path,
    annotations: str | Path | None = None,
    *,
    kind: str | None = None,
    axes: str = "",
    channel_axis: int | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Read the images of a folder that have an annotation.

    Parameters
    ----------
    folder
        It holds `images/`, and `annotations/`, `strokes/`, `truth/` or `groundTruth/`; the first of those is read. It
        may also be the folder of images itself, or a split inside it such as `images/train`.
    annotations
        The folder of annotations, where it lies elsewhere.
    kind
        By default it is what the folder was saved with, or else what the values suggest. Outlines or regions are
        looked for in `truth/` before `strokes/`.
    axes, channel_axis
        Overrule the image files, as for `read_image`.
    progress : callable, optional
        It is called with the share that is done, and the name of the step.

    Returns
    -------
    Dataset
        Large images are lazy.

    Examples
    --------
    >>> from napari_sketchedges.io.images import write_image
    >>> write_image("cells/images/a.png", np.zeros((8, 8), np.uint8))
    >>> write_image("cells/strokes/a.png", np.eye(8, dtype=np.uint8))
    >>> dataset = read_dataset("cells")
    >>> dataset.names, dataset.kind
    (['a'], 'strokes')
    """
    folder = Path(folder).expanduser()
    folder = folder.parent if folder.name == MANIFEST else folder
    if not folder.exists():
        raise SketchEdgesError(f'There is no folder called "{folder}".')
    images = folder / "images" if (folder / "images").is_dir() else folder
    source = Path(annotations).expanduser() if annotations else _annotations_beside(images.absolute(), kind)
    manifest = read_manifest(source.parent) if source.name == "annotations" else None
    pairs = pair_files(source, images)

    entries, files, painted = [], [], []
    for annotation_path, image_path in track(pairs, len(pairs), progress, "Reading"):
        stem = stem_of(image_path)
        entries.append(entry := (manifest.pairs if manifest else {}).get(stem, Entry(stem)))
        saved_axes = entry.axes if channel_axis is None else ""
        files.append(file := read_image(image_path, axes=axes or saved_axes, channel_axis=channel_axis))
        annotation = read_annotation(annotation_path)
        painted.append(list(annotation) if entry.people else annotation)
        shape = tuple(size for axis, size in enumerate(file.data.shape) if axis != file.channel_axis)
        try:
            Annotation.of(painted[-1], kind or "strokes", shape)
        except SketchEdgesError as error:
            raise SketchEdgesError(f'"{annotation_path}": {error}') from error

    is_dense = not {source.name, source.parent.name}.isdisjoint(DENSE_FOLDERS)
    kind = kind or (manifest.kind if manifest else "strokes" if source.name == "strokes" else _kind(painted, is_dense))
    channel_axes = {file.channel_axis for file in files}
    return Dataset(
        names=[entry.name for entry in entries],
        images=[file.data for file in files],
        annotations=painted,
        kind=kind,
        channel_axis=channel_axes.pop() if len(channel_axes) == 1 else None,
        channels=tuple(manifest.channels) if manifest and manifest.channels else None,
        complete=manifest.complete if manifest else is_dense and kind == "outlines",
        geometries=[file.geometry for file in files],
        notes=[entry.notes for entry in entries],
    )


def is_dataset(folder: Path) -> bool:
    """Whether a folder has images beside annotations."""
    return (folder / "images").is_dir() and any((folder / name).is_dir() for name in ANNOTATION_FOLDERS)


def _annotations_beside(images: Path, kind: str | None) -> Path:
    names = ("strokes", *DENSE_FOLDERS) if kind in (None, "strokes") else (*DENSE_FOLDERS, "strokes")
    root, split = (images.parents[1], images.name) if images.parent.name == "images" else (images.parent, "")
    for name in ("annotations", *names):
        if "images" in (images.name, images.parent.name) and (root / name / split).is_dir():
            return root / name / split
    raise SketchEdgesError(
        f'A data set has images/ beside annotations/, strokes/, truth/ or groundTruth/, but "{images}" has not. '
        "Choose the folder that the annotations were saved in, or name the folder of annotations too."
    )


def _kind(annotations: Sequence[Any], is_dense: bool) -> str:
    if any(isinstance(annotation, list) for annotation in annotations):
        return "outlines"
    has_one_value = all(len(np.unique(annotation[annotation > 0])) <= 1 for annotation in annotations)
    if has_one_value and _are_filled(annotations):
        return "regions"
    highest = max(annotation.max() for annotation in annotations)
    if not is_dense and highest <= NOT_BOUNDARY:
        return "strokes"
    # Three labels may also be three regions, but then the first is no line.
    if not is_dense and highest <= BACKGROUND and all(_is_lines(plane == BOUNDARY) for plane in _planes(annotations)):
        return "strokes"
    # Outlines have one value, and leave most of the image blank.
    is_sparse = all(np.count_nonzero(annotation) < annotation.size / 2 for annotation in annotations)
    return "outlines" if has_one_value and is_sparse else "regions"


def _planes(annotations: Sequence[Array]) -> Iterator[Array]:
    return (plane for annotation in annotations for plane in annotation.reshape(-1, *annotation.shape[-2:]))


def _are_filled(annotations: Sequence[Array]) -> bool:
    """Whether these are masks of objects. The first few planes with any paint tell."""
    painted = (plane > 0 for plane in _planes(annotations) if plane.any())
    shares = [filled_share(plane) for plane in islice(painted, _PLANES_JUDGED)]
    return sum(shares) > len(shares) / 2


def _is_lines(painted: Mask) -> bool:
    width = 2 * distance_transform_cdt(np.pad(painted, 1)).max()
    return bool(width <= _WIDEST_LINE and np.count_nonzero(painted) >= _LEAST_ELONGATION * width**2)
