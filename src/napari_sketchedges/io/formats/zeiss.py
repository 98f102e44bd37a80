"""Zeiss's CZI, through czifile. Each scene is an image, made of tiles that czifile decodes.

Python 3.11 gets czifile 2019, and later ones a rewrite with other names. Only `_tile` and `_decode` know both.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from czifile import CziFile

from ...core.arrays import Array, Window
from ...core.errors import SketchEdgesError
from ...core.tiling import shape_of
from ..geometry import MICRON, Sizes, calibrated
from .stored import Request, StoredImage, known_axes
from .windowed import windowed

SAMPLES = "0"
ZSTD_COMPRESSIONS = (5, 6)


@dataclass(frozen=True)
class _Tile:
    number: int
    """Its place in the file's directory."""
    scene: int
    layer: int
    """Where tiles overlap, the higher one shows."""
    spans: dict[str, range]
    is_overview: bool


def series_names(path: Path) -> list[str]:
    with CziFile(path) as file:
        names = {int(scene.get("Index", -1)): scene.get("Name", "") for scene in _xml(file).iterfind(".//Scenes/Scene")}
        return [names.get(scene, "") for scene in _scenes(file)]


def read(path: Path, index: int, request: Request) -> StoredImage:
    with CziFile(path) as file:
        tiles, sizes = list(_scenes(file).values())[index], _sizes(_xml(file))
        # Channels may differ in type.
        per_channel = {tile.spans.get("C"): tile for tile in tiles}.values()
        dtype = np.result_type(*(_decode(file, tile).dtype for tile in per_channel))
    bounds = {
        axis: range(min(tile.spans[axis].start for tile in tiles), max(tile.spans[axis].stop for tile in tiles))
        for axis in sorted(tiles[0].spans, key=f"TZCYX{SAMPLES}".find)
    }
    bounds = {axis: span for axis, span in bounds.items() if len(span) > 1 or axis in "YX"}
    axes = known_axes("S" if axis == SAMPLES else axis for axis in bounds)
    read_window = partial(_read_window, path.resolve(), tiles, bounds, dtype)
    data = windowed(read_window, [len(span) for span in bounds.values()], dtype, axes, request)
    return StoredImage([data], calibrated(axes, {axis: size for axis, size in sizes.items() if axis in axes}))


def _xml(file: CziFile) -> ElementTree.Element:
    return ElementTree.fromstring(file.metadata() or "<none/>")


def _sizes(xml: ElementTree.Element) -> Sizes:
    distances = xml.iterfind(".//Scaling/Items/Distance")
    sizes = {item.get("Id", ""): (1e6 * float(item.findtext("Value") or 0), MICRON) for item in distances}
    return {**sizes, "T": (xml.findtext(".//Dimensions/T/Positions/Interval/Increment"), "s")}


def _scenes(file: CziFile) -> dict[int, list[_Tile]]:
    """The tiles of each scene at full resolution, lowest first."""
    tiles = [_tile(number, entry) for number, entry in enumerate(file.subblock_directory)]
    scenes = defaultdict(list)
    for tile in sorted([tile for tile in tiles if not tile.is_overview] or tiles, key=lambda tile: tile.layer):
        scenes[tile.scene].append(tile)
    return dict(sorted(scenes.items()))


def _tile(number: int, entry: Any) -> _Tile:
    axes = [*entry.dims[:-1], SAMPLES] if hasattr(entry, "dims") else entry.axes
    spans = {axis: range(at, at + size) for axis, at, size in zip(axes, entry.start, entry.shape, strict=True)}
    scene = spans.pop("S").start if "S" in spans else getattr(entry, "scene_index", 0)
    is_overview = any(stored < size for stored, size in zip(entry.stored_shape, entry.shape, strict=True))
    return _Tile(number, scene, entry.mosaic_index or 0, spans, is_overview)


def _decode(file: CziFile, tile: _Tile) -> Array:
    entry = file.subblock_directory[tile.number]
    if hasattr(entry, "read_segment_data"):
        pixels = entry.read_segment_data(file).data()
    elif entry.compression in ZSTD_COMPRESSIONS:
        raise SketchEdgesError(
            "This CZI file is compressed with Zstandard, which czifile reads only on Python 3.12 or later. "
            "Use such a Python, or save the file from ZEN without compression."
        )
    else:
        pixels = entry.data_segment().data()
    return pixels.reshape([len(span) for span in tile.spans.values()])


def _read_window(path: Path, tiles: list[_Tile], bounds: dict[str, range], dtype: np.dtype, window: Window) -> Array:
    wanted = {axis: span[part] for (axis, span), part in zip(bounds.items(), window, strict=True)}
    block = np.zeros(shape_of(window), dtype)
    with CziFile(path) as file:
        for tile in tiles:
            shared = {
                axis: range(max(span.start, tile.spans[axis].start), min(span.stop, tile.spans[axis].stop))
                for axis, span in wanted.items()
            }
            if all(shared.values()):
                places = [list(tile.spans).index(axis) for axis in wanted]
                pixels = np.moveaxis(_decode(file, tile), places, range(len(places)))
                pixels = pixels.reshape(pixels.shape[: len(places)])
                block[_within(shared, wanted)] = pixels[_within(shared, tile.spans)]
    return block


def _within(part: dict[str, range], whole: dict[str, range]) -> Window:
    return tuple(slice(span.start - whole[axis].start, span.stop - whole[axis].start) for axis, span in part.items())
