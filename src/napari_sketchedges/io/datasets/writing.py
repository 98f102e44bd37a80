"""Saving annotations with their images. Nothing that an earlier save wrote is ever deleted."""

import re
from collections.abc import Callable, Collection
from itertools import count
from pathlib import Path

import numpy as np

from ...annotations import Annotation
from ...core.arrays import ImageLike
from ...core.atomic import atomic_path
from ...core.errors import SketchEdgesError
from ...core.image.planes import Planes, as_array
from ...core.progress import Progress, part, silent, track
from ...core.tiling import tiles, whole
from ..geometry import Geometry, calibrated, unnamed_axes
from ..images import ImageFile, read_image, stem_of, write_image
from .dataset import Dataset
from .manifest import MANIFEST, Entry, Manifest, read_manifest

EARLIER = "earlier"
PARTS = ("images", "annotations")


def write_dataset(folder: str | Path, dataset: Dataset, *, progress: Progress = silent) -> None:
    """Save pairs in a folder that `read_dataset` reopens.

    Other pairs in the folder stay. A pair with the same name and the same pixels is updated, and the files that this
    replaces move to `earlier/1`, `earlier/2` and so on. Another image of that name becomes a pair of its own, "name
    (2)". A save that fails or is cancelled changes nothing.

    Parameters
    ----------
    folder : str or Path
        It is made if it does not exist.
    dataset : Dataset
        Its images may be lazy, or `Planes`. Every channel is saved, chosen or not.
    progress : callable, optional
        It is called with the share that is done, and the name of the step.

    Examples
    --------
    >>> write_dataset("cells", Dataset(["a"], [np.zeros((8, 8))], [np.eye(8, dtype=np.uint8)], "strokes"))
    >>> sorted(path.name for path in Path("cells").iterdir())
    ['annotations', 'dataset.json', 'images']
    """
    folder = Path(folder).expanduser()
    if not dataset.names:
        raise SketchEdgesError("Saving needs an image with its annotation, but there is none. Paint one first.")
    earlier = _earlier_manifest(folder)
    pairs, saved = dict(earlier.pairs), set[str]()
    files: dict[Path, tuple[ImageLike, Geometry]] = {}
    for index, (name, planes) in enumerate(zip(dataset.names, dataset.planes(), strict=True)):
        geometry = dataset.geometries[index] if dataset.geometries else _geometry(planes)
        people = Annotation.of(dataset.annotations[index], dataset.kind, planes.shape).source
        if not isinstance(people, tuple):
            raise SketchEdgesError(f'Only painted arrays can be saved, but the annotation of "{name}" is a Truth.')
        annotation = people[0] if len(people) == 1 else np.stack(people)
        image = _storable(planes.data)
        others = {stem: entry for stem, entry in pairs.items() if stem not in saved}
        if stem := _stem_of_same_image(folder, others, name, image, part(progress, 0, 0)):
            name = pairs[stem].name
        else:
            name = _numbered(name, {entry.name for entry in pairs.values()}.__contains__)
            stem = _new_stem(name, pairs)
        saved.add(stem)
        pairs[stem] = Entry(name, geometry.axes, len(people) > 1, dataset.notes[index] if dataset.notes else {})
        files[Path("images", f"{stem}.tif")] = image, geometry
        files[Path("annotations", f"{stem}.tif")] = _storable(annotation), Geometry(unnamed_axes(len(annotation.shape)))
    _require_one_kind(folder, earlier, dataset, saved)
    channels = None if dataset.channels is None else [int(channel) for channel in dataset.channels]
    text = Manifest(dataset.kind, dataset.complete, channels, pairs).text()

    with atomic_path(folder / MANIFEST) as manifest:
        manifest.write_text(text, encoding="utf-8")
        staged, changed = manifest.parent, []
        for index, (path, (array, geometry)) in enumerate(files.items()):
            report = part(progress, index / len(files), (index + 1) / len(files))
            if not _holds(folder / path, array, geometry, report):
                is_labels = path.parent.name == "annotations" and array.dtype.kind in "iu"
                write_image(staged / path, array, geometry, labels=is_labels, progress=report)
                changed.append(path)
            report(1.0, "Saving")
        # All is on disk by now, and only renames remain.
        archive = next(path for number in count(1) if not (path := folder / EARLIER / str(number)).exists())
        for path in changed:
            for old in _files_of(folder / path.parent, path.stem):
                _move(old, archive / path.parent / old.name)
            _move(staged / path, folder / path)


def _earlier_manifest(folder: Path) -> Manifest:
    earlier = read_manifest(folder)
    if earlier is None and any(any((folder / name).glob("[!.]*")) for name in PARTS):
        raise SketchEdgesError(
            f'"{folder}" already holds images or annotations that were not saved from here. Choose a new folder.'
        )
    return earlier or Manifest("strokes", False, None, {})


def _require_one_kind(folder: Path, earlier: Manifest, dataset: Dataset, updated: Collection[str]) -> None:
    others = [
        entry.name
        for stem, entry in earlier.pairs.items()
        if stem not in updated and _files_of(folder / "annotations", stem)
    ]
    if others and (earlier.kind, earlier.complete) != (dataset.kind, dataset.complete):
        old, new = (f"{'complete ' * each.complete}{each.kind}" for each in (earlier, dataset))
        raise SketchEdgesError(
            f'A folder holds one kind of annotation, but "{others[0]}" in "{folder}" has {old}, and these are {new}. '
            "Choose a new folder."
        )


def _stem_of_same_image(folder: Path, pairs: dict[str, Entry], name: str, image: ImageLike, progress: Progress) -> str:
    """The pair that this image was saved as before, under its name or a numbered one, or "" if there is none."""
    for stem, entry in pairs.items():
        if re.fullmatch(rf"{re.escape(name)}( \(\d+\))?", entry.name) and Path(stem).name == stem:
            stored = _files_of(folder / "images", stem)
            if any(_holds(path, image, None, progress) for path in stored) or (not stored and entry.name == name):
                return stem
    return ""


def _numbered(name: str, is_taken: Callable[[str], bool]) -> str:
    return next(text for number in count(1) if not is_taken(text := name if number == 1 else f"{name} ({number})"))


def _new_stem(name: str, pairs: dict[str, Entry]) -> str:
    """A stem that every file system takes, and none confuses with another."""
    taken = {stem.casefold() for stem in pairs} | {"con", "prn", "aux", "nul"}
    return _numbered(re.sub(r"[^\w ()-]", "_", name)[:60].strip() or "image", lambda stem: stem.casefold() in taken)


def _files_of(folder: Path, stem: str) -> list[Path]:
    """A file that the user added may be of another format than ours."""
    return [path for path in folder.glob("*") if stem_of(path) == stem]


def _geometry(planes: Planes) -> Geometry:
    axes = list(unnamed_axes(len(planes.shape)))
    if planes.channel_axis is not None:
        is_last = planes.channel_axis == len(axes)
        axes.insert(planes.channel_axis, "S" if is_last and (planes.is_colour or planes.alpha is not None) else "C")
    return Geometry("".join(axes))


def _storable(array: ImageLike) -> ImageLike:
    """True is stored as 1, which is a boundary for every kind."""
    array = as_array(array)
    return np.asarray(array).astype(np.uint8) if array.dtype == bool else array


def _holds(path: Path, array: ImageLike, geometry: Geometry | None, progress: Progress) -> bool:
    """Whether the file holds just these pixels, and of this size if a geometry is given."""
    try:
        stored = read_image(path, axes=geometry.axes if geometry else "", guess=True)
    except SketchEdgesError:
        return False
    if tuple(stored.data.shape) != tuple(array.shape):
        return False
    if geometry and not _has_pixel_size(stored, geometry):
        return False
    tile = [2048 if axis in "YX" else size for axis, size in zip(stored.axes, array.shape, strict=True)]
    windows = tiles(whole(array.shape), tile[stored.axes.index("Y") :])
    return all(
        np.array_equal(np.asarray(stored.data[window]), np.asarray(array[window]), equal_nan=True)
        for window in track(windows, len(windows), progress, "Saving")
    )


def _has_pixel_size(stored: ImageFile, geometry: Geometry) -> bool:
    unit_as_read = calibrated(geometry.axes, {"X": (geometry.sizes.get("X"), geometry.unit)}).unit
    return stored.unit == unit_as_read and np.allclose(stored.spacing, geometry.spacing, atol=0)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)
