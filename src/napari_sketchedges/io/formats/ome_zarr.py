"""Reading OME-Zarr 0.1 to 0.5, with its plates and wells, and bare Zarr."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ..geometry import Geometry, axis_letter, calibrated
from .stored import Request, StoredImage
from .windowed import transposed

NOTES_KEY = "sketchedges"
"""In a store that we wrote, this gives the `axes` as they were, and the stored axis that each became (`order`)."""


def series_names(path: Path) -> list[str]:
    return list(_image_paths(zarr.open(path.resolve(), mode="r"), ""))


def holds(path: Path, name: str) -> bool:
    root = zarr.open(path.resolve(), mode="r")
    if isinstance(root, zarr.Array) or "multiscales" in _notes(root) or name not in root:
        return False
    return next(_image_paths(root[name], name), None) == name and not _bare_pyramid(root)


def read(path: Path, name: str, request: Request) -> StoredImage:
    node: Any = zarr.open(path.resolve() / name, mode="r")
    is_labels = None
    if isinstance(node, zarr.Array):
        names: Any = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
        levels, geometry = [node], Geometry("".join(map(axis_letter, names or [""] * node.ndim)))
    elif "multiscales" in (notes := _notes(node)):
        pyramid, ours = notes["multiscales"][0], node.attrs.get(NOTES_KEY)
        levels = [node[level["path"]] for level in pyramid["datasets"]]
        geometry = _geometry(pyramid, ours)
        if ours:
            levels = [transposed(level, ours["order"]) for level in levels]
        is_labels = True if "image-label" in notes else False if ours else None
    else:
        levels = _bare_pyramid(node)
        geometry = Geometry("Q" * levels[0].ndim)
    is_large = levels[0].size * levels[0].dtype.itemsize > request.lazy_above
    return StoredImage(levels if is_large else [levels[0][...]], geometry, is_labels)


def _notes(group: Any) -> Mapping[str, Any]:
    return group.attrs.get("ome", group.attrs)


def _image_paths(node: Any, prefix: str) -> Iterator[str]:
    if isinstance(node, zarr.Array):
        if node.ndim >= 2 or not prefix:
            yield prefix
    elif "multiscales" in (notes := _notes(node)) or _bare_pyramid(node):
        yield prefix
    else:
        listed = notes.get("plate", {}).get("wells") or notes.get("well", {}).get("images")
        names = (
            [item["path"] for item in listed]
            if listed
            else sorted(node, key=lambda name: (len(name) * name.isdigit(), name))
        )
        for name in names:
            if name not in ("OME", "labels") and name in node:
                yield from _image_paths(node[name], f"{prefix}/{name}".lstrip("/"))


def _bare_pyramid(group: Any) -> list[Any]:
    """Numbered arrays of different sizes, finest first, or nothing if the group holds anything else."""
    if not all(map(str.isdigit, names := list(group))):
        return []
    levels = sorted(group.array_values(), key=lambda level: -level.size)
    return levels if len({level.size for level in levels}) == len(names) else []


def _geometry(pyramid: Mapping[str, Any], ours: Mapping[str, Any] | None) -> Geometry:
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")]
    letters = [axis_letter(axis["type"] if axis.get("type") in ("time", "channel") else axis["name"]) for axis in axes]
    if ours:
        letters = [ours["axes"][ours["order"].index(axis)] for axis in range(len(axes))]
    scale, origin = np.ones(len(axes)), np.zeros(len(axes))
    for owner in (pyramid["datasets"][0], pyramid):
        for step in owner.get("coordinateTransformations", []):
            scale, origin = scale * step.get("scale", 1), origin * step.get("scale", 1) + step.get("translation", 0)
    is_scaled = any(size != 1 for letter, size in zip(letters, scale, strict=True) if letter in "ZYX")
    sizes = {
        letter: (size, axis.get("unit"))
        for letter, size, axis in zip(letters, scale.tolist(), axes, strict=True)
        if letter in "TZYX" and (axis.get("unit") or (size != 1 if letter == "T" else is_scaled))
    }
    geometry = calibrated("".join(letters), sizes, dict(zip(letters, origin.tolist(), strict=True)))
    return replace(geometry, axes=ours["axes"]) if ours else geometry
