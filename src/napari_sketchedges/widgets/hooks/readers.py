"""Opening files in napari: images with their axes and pixel sizes, annotation folders, and models."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil, log2, prod
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from napari.utils.notifications import show_info
from skimage.segmentation import relabel_sequential

from ...annotations import Annotation
from ...core.arrays import ImageLike
from ...core.errors import SketchEdgesError, advise, collecting_advice
from ...core.tiling import tiles, whole
from ...edges.model_file import SUFFIX
from ...io.datasets import MANIFEST, Dataset, read_dataset
from ...io.datasets.reading import is_dataset
from ...io.formats import is_zarr
from ...io.geometry import LENGTHS, Geometry
from ...io.images import IMAGE_SUFFIXES, MAX_EAGER_BYTES, ImageFile, find_images, list_series, read_image, stem_of
from ...io.images.axes import AmbiguousAxes
from ...io.images.stacks import sliceable, stack_images
from ..layers.annotating import LARGEST_PLANE, style_for
from ..layers.notes import KEY
from ..layers.result_layers import narrowed
from ..workspace.library import LIBRARY

LayerData = tuple[Any, dict[str, Any], str]

MOST_IMAGES = 100
CHANNEL_COLOURS = ("green", "gray", "red", "bop orange", "bop purple")
"""None is the colour of strokes or of edges."""


def get_reader(path: str | Sequence[str]) -> Callable[[Any], list] | None:
    """napari's hook: return the function that reads a path or a stack of paths, or None if it is not one of ours."""
    if not isinstance(path, str):
        is_image = [Path(each).suffix.lower() in IMAGE_SUFFIXES or is_zarr(Path(each)) for each in path]
        return _showing_advice(_read_stack) if all(is_image) else None
    place = Path(path)
    if place.suffix.lower() == SUFFIX:
        return _read_model
    if place.name == MANIFEST or is_dataset(place):
        return _showing_advice(lambda path: dataset_layers(read_dataset(path)))
    return _showing_advice(_read_images) if place.is_dir() or place.suffix.lower() in IMAGE_SUFFIXES else None


def _showing_advice(read: Callable[[Any], list]) -> Callable[[Any], list]:
    def reader(path: Any) -> list:
        with collecting_advice() as advice:
            layers = read(path)
        for message in dict.fromkeys(advice):
            show_info(message)
        return layers

    return reader


def _read_model(path: str) -> list:
    LIBRARY.dropped.emit(model := LIBRARY.open(path))
    show_info(f'The model "{model.title}" is now chosen in Detect.')
    return [(None,)]


def _as_new(layers: list[LayerData]) -> list[LayerData]:
    """Have the workspace look for the channel that shows walls. Saved work knows its channel already."""
    if "channel" in (about := layers[-1][1].get("metadata", {}).get(KEY, {})):
        about["is_new"] = True
    return layers


def _read_images(path: str) -> list[LayerData]:
    """Each image of a file or a folder gets layers of its own. Only the last is visible."""
    images = [(file, series) for file in find_images([path]) for series in _unless_bad(path, list_series, file) or []]
    if len(images) > MOST_IMAGES:
        advise(
            f"The first {MOST_IMAGES} of {len(images)} images are opened. "
            "Use File ▸ Open Files as Stack for frames, or Batch to process them all."
        )
        images = images[:MOST_IMAGES]
    layers: list[LayerData] = []
    for source, series in images:
        if file := _unless_bad(path, _read_image, source, series, len(images)):
            name = f"{stem_of(source)} {series}".strip()
            layers = [(data, attributes | {"visible": False}, kind) for data, attributes, kind in layers]
            layers += image_layers(file, name)
    if not layers:
        raise SketchEdgesError(f'None of the images in "{path}" could be read. Open one of them to see why.')
    return _as_new(layers)


def _unless_bad(dropped: str, read: Callable[..., Any], source: Path, *options: Any) -> Any:
    """One bad file does not keep the rest of its folder from opening."""
    try:
        return read(source, *options)
    except SketchEdgesError as error:
        if source == Path(dropped):
            raise
        advise(str(error))
        return None


def _read_stack(paths: Sequence[str]) -> list[LayerData]:
    files = [_read_image(Path(path), "", len(paths)) for path in paths]
    return _as_new(image_layers(stack_images(files) if len(files) > 1 else files[0], stem_of(Path(paths[0]))))


def _read_image(path: Path, series: str, count: int) -> ImageFile:
    """Read one of `count` images, which share the memory that one alone may take."""
    read = partial(read_image, path, series=series, lazy_above=MAX_EAGER_BYTES // count)
    try:
        return read()
    except AmbiguousAxes:
        advise("This file does not name its axes. If one holds channels, set Channel axis under Advanced in Detect.")
        return read(guess=True)


def image_layers(file: ImageFile, name: str, placement: dict[str, Any] | None = None) -> list[LayerData]:
    """Return a layer for a grey or colour image, or else one for each channel."""
    axis, levels = file.channel_axis, _with_overviews(file)
    placement = placement or _placement(file.geometry)
    # napari's own `source.path` is the folder that was dropped, or the first file of a stack.
    facts = {"path": file.path and str(file.path), "series": file.series, "data_bar": file.data_bar}
    known = {key: value for key, value in facts.items() if value}

    def layer(parts: list[ImageLike], kind: str = "image", **attributes: Any) -> LayerData:
        data = parts if len(parts) > 1 else parts[0]
        if about := known | attributes.pop("about", {}):
            attributes["metadata"] = {KEY: about}
        # napari's cache would keep every chunk that a pyramid's overview was sampled from.
        return (
            data,
            {"name": name, "multiscale": len(parts) > 1, "cache": len(parts) == 1, **placement, **attributes},
            kind,
        )

    if axis is None:
        if not file.is_labels:
            return [layer(levels, rgb=False)]
        is_float = file.data.dtype.kind == "f"
        return [layer([sliceable(level).astype(np.int32) if is_float else level for level in levels], "labels")]
    levels, count = [np.moveaxis(sliceable(level), axis, -1) for level in levels], file.data.shape[axis]
    if file.axes[axis] == "S" and count in (3, 4):
        return [layer(levels, rgb=True)]
    if count == 1 or (file.axes[axis] == "S" and count == 2):
        return [layer([level[..., 0] for level in levels], rgb=False)]
    family = str(uuid4())
    return [
        layer(
            [level[..., channel] for level in levels],
            name=f"{name} [{channel}]",
            rgb=False,
            colormap=CHANNEL_COLOURS[channel % len(CHANNEL_COLOURS)],
            blending="additive" if channel else "translucent_no_depth",
            about={"file": family, "channel": channel, "count": count, "alias": f"{family}/{channel}"},
        )
        for channel in range(count)
    ]


def ticks(layers: Sequence[LayerData], channels: Sequence[int]) -> list:
    """How the choice of some channels is noted: by their layers' aliases, or by their numbers within one layer."""
    return [layers[channel][1]["metadata"][KEY]["alias"] if len(layers) > 1 else channel for channel in channels]


def add_layers(viewer: Any, layers: Sequence[LayerData]) -> None:
    for data, attributes, kind in layers:
        getattr(viewer, f"add_{kind}")(data, **attributes)


def dataset_layers(dataset: Dataset) -> list[LayerData]:
    """Return each image and its annotation, paired and placed as they were saved. Only the last pair is visible."""
    assert dataset.geometries is not None
    if len(dataset.names) > MOST_IMAGES:
        raise SketchEdgesError(
            f"napari holds about {MOST_IMAGES} annotated images as layers, but this folder has {len(dataset.names)}. "
            'Train on it with "sketchedges train".'
        )
    layers: list[LayerData] = []
    for index, (name, geometry) in enumerate(zip(dataset.names, dataset.geometries, strict=True)):
        saved = dataset.notes[index].get("placement") if dataset.notes else None
        placement = {**(saved or _placement(geometry)), "visible": index == len(dataset.names) - 1}
        images = image_layers(ImageFile([dataset.images[index]], geometry), name, placement)
        chosen = list(dataset.channels or range(len(images)))
        is_split = len(images) > 1
        about = images[chosen[0] if is_split else 0][1].setdefault("metadata", {KEY: {"alias": str(uuid4())}})[KEY]
        if is_split or dataset.channels:
            about["channels"] = ticks(images, chosen)
        link = {"annotates": about["alias"], "kind": dataset.kind, "complete": dataset.complete}
        people = dataset.annotations[index]
        layers += [(data, attributes, "image") for data, attributes, _ in images]
        for person in people if isinstance(people, list) else [people]:
            attributes = {"name": f"{name} {dataset.kind}", "metadata": {KEY: dict(link)}, **placement}
            layers.append((_paintable(person, dataset.kind, geometry), attributes | style_for(dataset.kind), "labels"))
    return layers


def _paintable(annotation: ImageLike, kind: str, geometry: Geometry) -> ImageLike:
    shape = annotation.shape[: len(geometry.spacing)]
    taken = Annotation.of(annotation, kind, shape)
    values = np.reshape([taken.painted(plane) for plane in tiles(whole(shape), shape[-2:])], shape)
    if kind == "regions":
        # Colours become huge numbers, so those are counted instead.
        return narrowed(relabel_sequential(values)[0] if annotation.ndim > len(shape) else values.astype(np.int64))
    return (values if kind == "strokes" else values > 0).astype(np.uint8)


def _placement(geometry: Geometry) -> dict[str, Any]:
    axes = geometry.without_channels().axes
    length = LENGTHS[geometry.unit][1] if geometry.unit in LENGTHS else "pixel"
    time = "second" if "T" in geometry.sizes else "pixel"
    return {
        "scale": geometry.spacing,
        "translate": [geometry.origin.get(axis, 0.0) for axis in axes],
        "units": [time if axis == "T" else "pixel" if axis == "C" else length for axis in axes],
        "axis_labels": [str(index - len(axes)) if axis == "Q" else axis for index, axis in enumerate(axes)],
    }


def _with_overviews(file: ImageFile) -> list[ImageLike]:
    """napari loads each plane whole unless it has a pyramid, so a huge image without one is given one."""
    rows, columns = (file.axes.index(axis) for axis in "YX")
    sides = file.data.shape[rows], file.data.shape[columns]
    if len(file.levels) > 1 or prod(sides) <= LARGEST_PLANE:
        return list(file.levels)
    full = sliceable(file.data)
    steps = (2**level for level in range(1, ceil(log2(max(sides) / 1024)) + 1))
    keys = (tuple(slice(None, None, step if axis in "YX" else 1) for axis in file.axes) for step in steps)
    return [file.data, *(full[key] for key in keys)]
