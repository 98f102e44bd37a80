"""PNG, JPEG and their kin, through Pillow."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageSequence

from ...core.arrays import Array
from ...core.errors import SketchEdgesError
from ..geometry import Geometry
from .registry import BITMAP
from .stored import MARKED_IN_IMAGEJ, Request, StoredImage

_RIFF_HEADER_BYTES, _FRAME_HEADER_BYTES = 12, 16


def series_names(path: Path) -> list[str]:
    return [""]


def read(path: Path, index: int, request: Request) -> StoredImage:
    """Return the pixels as they are stored. Like napari, this does not turn them by the EXIF orientation."""
    with Image.open(path) as image:
        codec = _lossy_codec(image, path)
        # A camera's JPEG can hold previews as further frames.
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
            mode = image.mode if image.mode in ("L", "I;16") else "RGB"
            frames = np.stack([np.asarray(frame.convert(mode)) for frame in ImageSequence.Iterator(image)])
            return StoredImage([frames], Geometry("TYXS"[: frames.ndim]), lossy_codec=codec)
        if image.format == "PNG" and image.tile[0].args in ("RGB;16B", "RGBA;16B", "LA;16B"):
            from imagecodecs import png_decode  # Pillow would drop the low byte.

            pixels = png_decode(path.read_bytes())
        elif image.mode in ("CMYK", "YCbCr", "PA") or (image.mode == "P" and not request.indices):
            pixels = np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        else:
            # Pillow's own booleans are bytes of 255, which compiled code would misread.
            pixels = np.array(image.convert("L")) > 0 if image.mode == "1" else np.array(image)
        if request.indices and image.mode == "P":
            pixels = _with_ground_first(pixels, *np.moveaxis(np.array(image.convert("RGBA").convert("LA")), -1, 0))
    return StoredImage([pixels], Geometry("YXS"[: pixels.ndim]), lossy_codec=codec)


def exif_orientation(path: str | Path) -> int:
    """How a viewer turns and mirrors a photograph to show it, by EXIF's number. 1 is not at all."""
    if Path(path).suffix.lower() not in BITMAP.suffixes:
        return 1
    try:
        with Image.open(path) as image:
            return image.getexif().get(ExifTags.Base.Orientation, 1)
    except OSError:  # The file has gone since it was read.
        return 1


def _with_ground_first(indices: Array, grey: Array, alpha: Array) -> Array:
    """A program that shrinks a picture to a palette numbers its colours in any order, and the ground must be 0."""
    is_clear = np.count_nonzero(alpha == 0) > np.count_nonzero(indices == 0)
    is_ground = (alpha if is_clear else grey) == 0
    ground = int(np.bincount(indices[is_ground], minlength=1).argmax())
    if not is_clear and (is_ground.mean() <= 0.5 or ground == MARKED_IN_IMAGEJ):
        return indices
    order = np.arange(256, dtype=np.uint8)
    order[[0, ground]] = ground, 0
    return order[indices]


def _lossy_codec(image: Image.Image, path: Path) -> str:
    if image.format in ("JPEG", "MPO"):
        return "JPEG"
    return "lossy WebP" if image.format == "WEBP" and _is_lossy_webp(path.read_bytes()) else ""


def _is_lossy_webp(stored: bytes) -> bool:
    """Pillow does not say. The file is a row of named chunks, and those of lossy pictures are "VP8 "."""
    at = _RIFF_HEADER_BYTES
    while at < len(stored) and (name := stored[at : at + 4]) != b"VP8 ":
        # An animation's frame holds chunks of its own.
        size = _FRAME_HEADER_BYTES if name == b"ANMF" else int.from_bytes(stored[at + 4 : at + 8], "little")
        at += 8 + size + size % 2
    return at < len(stored)


def write_png(path: Path, pixels: Array) -> None:
    from imagecodecs import png_encode

    is_one_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[-1] <= 4)
    if pixels.dtype not in (np.uint8, np.uint16) or not is_one_picture:
        raise SketchEdgesError(
            f"A PNG holds one plane of 8 or 16 bits, but this is {' × '.join(map(str, pixels.shape))} of "
            f"{pixels.dtype}. Save it as .tif."
        )
    path.write_bytes(png_encode(np.ascontiguousarray(pixels)))
