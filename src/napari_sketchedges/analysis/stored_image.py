"""How an analysis file knows its image: by a file that holds it, or else by a copy."""

import os
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import SketchEdgesError, advise
from ..core.image.planes import Planes, as_array
from ..io.images import ImageFile
from .inputs import Inputs
from .source import ImageNeeded, ImageSource, image_digest

LARGEST_COPY = 2**31
"""Bytes. A larger image that came from no file is asked for when the analysis opens."""


@dataclass(frozen=True, kw_only=True)
class ImageEntry:
    """The image's entry in the header."""

    digest: str
    shape: tuple[int, ...]
    """With the channel axis."""
    channel_axis: int | None
    channels: tuple[int, ...]
    is_colour: bool
    alpha: int | None
    pixels: Array | None = None
    path: str | None = None
    relative_path: str | None = None
    """From the analysis file's folder, so that the two can move together."""
    axes: str = ""
    series: str = ""

    def stand_in(self) -> Planes:
        """Blank planes of the right shape, until the real ones are found."""
        pixels = np.broadcast_to(np.uint8(0), self.shape) if self.pixels is None else self.pixels.reshape(self.shape)
        Planes.of(pixels, self.channel_axis, self.channels)
        return self._planes(pixels, self.channel_axis)

    def find(self, analysis: Path, given: Any) -> tuple[Planes, ImageSource | None, bool]:
        """Return the image, its file, and whether it is unchanged. Only an image that is `given` may have changed."""
        if given is not None:
            planes, source = self._take(given)
            if not (is_same := image_digest(planes) == self.digest):
                advise("This image is not the one that was analysed, so the results were made anew, with the edits.")
            return planes, source, is_same
        if self.pixels is not None:
            return self.stand_in(), None, True
        places = [analysis.parent / self.relative_path] if self.relative_path else []
        places += [Path(self.path)] if self.path else []
        changed = None
        for place in filter(Path.exists, places):
            with suppress(SketchEdgesError):
                planes, source = self._take(place)
                if image_digest(planes) == self.digest:
                    return planes, source, True
                changed = place
        raise ImageNeeded(self._why_needed(analysis, any(map(Path.exists, places))), self.digest, changed)

    def _why_needed(self, analysis: Path, exists: bool) -> str:
        if self.path is None:
            return f'The image of "{analysis.name}" was too large to be saved with it, so give the image too.'
        if exists:
            return (
                f'The image "{self.path}" has changed since "{analysis.name}" was saved, so give the original, or '
                "give this one to go on with it."
            )
        return f'The image of "{analysis.name}" is no longer at "{self.path}", so give its new place.'

    def _take(self, image: Any) -> tuple[Planes, ImageSource | None]:
        source = None
        if isinstance(image, str | Path):
            # With no file of its own, the image may come in any layout that names its axes.
            source = ImageSource(Path(image).expanduser().absolute(), self.axes, series=self.series)
            image = source.read()
        elif isinstance(image, ImageFile):
            source = source_of(image)
        is_named = isinstance(image, ImageFile | Planes)
        data, axis = (image.data, image.channel_axis) if is_named else (as_array(image), self.channel_axis)
        planes, expected = self._planes(data, axis), self.stand_in()
        if planes.shape != expected.shape or prod(data.shape) != prod(self.shape):
            raise SketchEdgesError(
                f"The image of this analysis has shape {self.shape}, but this one has {tuple(data.shape)}. "
                "Choose the image that was analysed."
            )
        return planes, source

    def _planes(self, data: Any, channel_axis: int | None) -> Planes:
        return Planes(data, channel_axis, self.channels, self.is_colour, self.alpha)


def source_of(file: ImageFile) -> ImageSource | None:
    return ImageSource(file.path, file.axes, series=file.series) if file.path else None


def describe_image(inputs: Inputs, analysis: Path, largest_copy: int = LARGEST_COPY) -> dict[str, Any]:
    """Return the fields of an `ImageEntry`. A file is relied on only if reading it again gives the very same pixels."""
    image = inputs.image
    stored = ImageEntry(
        digest=image_digest(image),
        shape=tuple(image.data.shape),
        channel_axis=image.channel_axis,
        channels=image.channels,
        is_colour=image.is_colour,
        alpha=image.alpha,
    )
    if inputs.source and (file := _if_it_holds(inputs.source, stored.digest)):
        path, relative = inputs.source.path, None
        with suppress(ValueError):  # On Windows, no path leads to another drive.
            relative = Path(os.path.relpath(path, analysis.absolute().parent)).as_posix()
        stored = replace(stored, path=str(path), relative_path=relative, axes=file.axes, series=file.series)
    elif prod(stored.shape) * np.dtype(image.data.dtype).itemsize <= largest_copy:
        stored = replace(stored, pixels=np.asarray(image.data))
    else:
        advise("The image came from no file and is too large to be copied in, so opening this will ask for it.")
    return {each.name: getattr(stored, each.name) for each in fields(stored)}


def _if_it_holds(source: ImageSource, digest: str) -> ImageFile | None:
    with suppress(SketchEdgesError):
        file = source.read()
        if image_digest(Planes(file.data, file.channel_axis, (0,), is_colour=False)) == digest:
            return file
    return None
