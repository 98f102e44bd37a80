"""Checking what an analysis is given, and turning it into inputs."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import ImageLike
from ..core.image.planes import as_planes
from ..edges.model import Model
from ..io.geometry import Geometry, unnamed_axes
from ..io.images import ImageFile, read_image, read_labels
from .calibration import Calibration
from .drawings import AreaMask
from .inputs import Inputs
from .stored_image import source_of


def first_inputs(
    image: Any, model: Model | None, mask: ImageLike | None, channel_axis: int | None, channels: Sequence[int] | None
) -> Inputs:
    """A file brings its name, its calibration and any data bar, which is left out beside what `mask` leaves out."""
    if isinstance(image, str | Path):
        image = read_image(Path(image).expanduser(), channel_axis=channel_axis)
    planes, file = as_planes(image, channel_axis, channels), image if isinstance(image, ImageFile) else None
    masks = [AreaMask.of(each, planes.shape) for each in (planes.mask, mask) if each is not None]
    if len(masks) > 1:
        masks = [AreaMask.of(np.asarray(masks[0]) & np.asarray(masks[1]), planes.shape)]
    return Inputs(
        image=replace(planes, mask=None),
        calibration=Calibration(
            file.geometry.without_channels() if file else Geometry(unnamed_axes(len(planes.shape)))
        ),
        model=model,
        mask=masks[0] if masks else None,
        # A name that is not valid UTF-8 could be written to no table.
        name=os.fsencode(file.path.name).decode(errors="replace") if file and file.path else "",
        source=source_of(file) if file else None,
    )


def read_placed_labels(path: str | Path, inputs: Inputs) -> tuple[ImageLike, list[int] | None]:
    """Read a label file, with the index in the image of its first pixel if it covers only a part."""
    file, image = read_image(Path(path).expanduser(), guess=True), inputs.calibration.geometry
    shape = tuple(file.data.shape)
    if file.channel_axis is not None or file.is_lossy:
        return read_labels(path), None  # A palette's indices are the labels, and a JPEG's ringing is none.
    if shape == inputs.image.shape or len(shape) != len(image.axes) or not file.geometry.origin:
        return file.data, None
    places = zip(file.axes, file.spacing, image.axes, image.spacing, strict=True)
    return file.data, [
        round(file.geometry.origin.get(own, 0.0) / own_step - image.origin.get(axis, 0.0) / step)
        for own, own_step, axis, step in places
    ]
