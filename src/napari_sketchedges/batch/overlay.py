"""A small picture of an image with its results drawn on it."""

import base64
import io
from collections.abc import Sequence
from math import ceil

import numpy as np
from PIL import Image

from ..analysis.inputs import Inputs
from ..core.arrays import Array, Mask, Window
from ..core.tiling import middle, shape_of

SIDE = 512
"""Frames of 512, 1024 or 2048 pixels are then reduced by a whole factor, which leaves lines of an even weight."""
WIDEST_WINDOW = 4096
"""Of a larger plane only the middle is read."""
DETAIL_FROM = 3
"""A picture that is reduced this many times hides small faults, so a part of it is added at full size."""
_LINE_COLOURS = ((255, 214, 0), (255, 0, 170))
_STAINS = np.array([(0, 1, 0), (1, 0, 1), (0, 0.5, 1), (1, 0.3, 0)], np.float32)
_LEFT_OUT = (40, 60, 120)
_DIMMING = 0.7
"""Or a yellow line would not show on a white micrograph."""
_QUALITY = 80


def shown_window(inputs: Inputs) -> Window:
    """The middle plane, or the middle of that."""
    planes = (slice(at := (span.start + span.stop) // 2, at + 1) for span in inputs.window[:-2])
    return middle((*planes, *inputs.window[-2:]), WIDEST_WINDOW)


def region_outlines(labels: Array) -> Mask:
    lines = np.zeros(labels.shape, bool)
    lines[:-1] = labels[:-1] != labels[1:]
    lines[:, :-1] |= labels[:, :-1] != labels[:, 1:]
    return lines


def overlay(inputs: Inputs, lines: Sequence[Mask]) -> dict[str, str]:
    """Draw up to two sets of lines over the `shown_window`. Return the `jpeg` in base 64, and what it `shows`."""
    image, window = inputs.masked_image, shown_window(inputs)
    size, notes = shape_of(window)[-2:], []
    pixels = _colours(image.read(window, image.channels[: len(_STAINS)]), image.is_colour)
    if (left_out := image.left_out(window).reshape(size)).any():
        pixels[left_out] = pixels[left_out] // 2 + _LEFT_OUT
    picture = _drawn(pixels, lines)
    if len(window) > 2:
        notes.append(f"plane {', '.join(str(span.start) for span in window[:-2])}")
    if size != shape_of(inputs.window)[-2:]:
        notes.append(f"the middle {size[0]} × {size[1]} pixels")
    if max(size) >= DETAIL_FROM * SIDE:
        part = middle(tuple(slice(0, side) for side in size), SIDE // 3)
        detail = _drawn(pixels[part], [each[part] for each in lines])
        corner = picture.width - detail.width, max(picture.height - detail.height, 0)
        picture.paste("white", (corner[0] - 2, corner[1] - 2, *picture.size))
        picture.paste(detail, corner)
        notes.append("inset at full size")
    # Colour at full resolution, or lines one pixel wide would fade.
    picture.save(stored := io.BytesIO(), "JPEG", quality=_QUALITY, subsampling=0)
    return {"jpeg": base64.b64encode(stored.getvalue()).decode(), "shows": "; ".join(notes)}


def _colours(channels: Array, is_colour: bool) -> Array:
    """Bytes of red, green and blue, with the contrast stretched unless it is a photograph."""
    if is_colour and channels.dtype == np.uint8:
        return np.stack(list(channels), axis=-1)
    step = ceil(max(channels.shape[1:]) / 256)
    stretched = []
    for channel in channels:
        sample = (channels if is_colour else channel)[..., ::step, ::step].astype(float)
        low, high = np.quantile(finite, (0.002, 0.998)) if (finite := sample[np.isfinite(sample)]).size else (0, 1)
        scaled = np.subtract(channel, low, dtype=np.result_type(channel.dtype, np.float32))
        scaled = np.nan_to_num(scaled / float(high - low or 1) * 255, copy=False)
        stretched.append(scaled.clip(0, 255).astype(np.uint8))
    if is_colour or len(stretched) == 1:
        return np.stack(stretched * (3 // len(stretched)), axis=-1)
    return (np.stack(stretched, axis=-1) @ _STAINS[: len(stretched)]).clip(0, 255).astype(np.uint8)


def _drawn(pixels: Array, lines: Sequence[Mask]) -> Image.Image:
    factor = max(max(pixels.shape[:2]) / SIDE, 1)
    size = max(round(pixels.shape[1] / factor), 1), max(round(pixels.shape[0] / factor), 1)
    picture = Image.fromarray(pixels).resize(size, Image.Resampling.BOX).point(lambda value: value * _DIMMING)
    for mask, colour in reversed(list(zip(lines, _LINE_COLOURS, strict=False))):
        cover = Image.fromarray(mask * np.uint8(255)).resize(size, Image.Resampling.BOX)
        # Reducing fades a line. That is made up for only in part, or a dense net would hide the image.
        picture.paste(colour, mask=cover.point(lambda value: value * min(factor, DETAIL_FROM) * 1.5))
    return picture
