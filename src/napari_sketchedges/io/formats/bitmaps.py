"""PNG, JPEG and their kin, through Pillow."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageSequence

from ...core.arrays import Array, Mask
from ...core.errors import SketchEdgesError
from ..geometry import Geometry
from .registry import BITMAP
from .stored import MARKED_IN_IMAGEJ, Request, StoredImage

MIN_JPEG_CONTRAST = 64
MAX_UNSURE_SHARE = 0.2
"""Of the marked pixels of a JPEG annotation, so many may be neither dark nor bright."""


def series_names(path: Path) -> list[str]:
    return [""]


def read(path: Path, index: int, request: Request) -> StoredImage:
    """Return the pixels as they are stored. Like napari, this does not turn them by the EXIF orientation."""
    with Image.open(path) as image:
        # A camera's JPEG can hold previews as further frames.
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
            mode = image.mode if image.mode in ("L", "I;16") else "RGB"
            frames = np.stack([np.asarray(frame.convert(mode)) for frame in ImageSequence.Iterator(image)])
            return StoredImage([frames], Geometry("TYXS"[: frames.ndim]))
        if image.format == "PNG" and image.tile[0].args in ("RGB;16B", "RGBA;16B", "LA;16B"):
            from imagecodecs import png_decode  # Pillow would drop the low byte.

            pixels = png_decode(path.read_bytes())
        elif image.mode in ("CMYK", "YCbCr", "PA") or (image.mode == "P" and not request.indices):
            pixels = np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        else:
            # Pillow's own booleans are bytes of 255, which compiled code would misread.
            pixels = np.array(image.convert("L")) > 0 if image.mode == "1" else np.array(image)
        if request.indices and image.mode == "P":
            pixels = _with_black_ground_first(pixels, np.array(image.convert("L")) == 0)
        if request.indices and image.format in ("JPEG", "MPO"):
            pixels = _without_ringing(np.array(image.convert("L")), path.name)
    return StoredImage([pixels], Geometry("YXS"[: pixels.ndim]))


def exif_orientation(path: str | Path) -> int:
    """How a viewer turns and mirrors a photograph to show it, by EXIF's number. 1 is not at all."""
    if Path(path).suffix.lower() not in BITMAP.suffixes:
        return 1
    try:
        with Image.open(path) as image:
            return image.getexif().get(ExifTags.Base.Orientation, 1)
    except OSError:  # The file has gone since it was read.
        return 1


def _with_black_ground_first(indices: Array, is_black: Mask) -> Array:
    """A program that shrinks a picture to a palette numbers its colours in any order, and a black ground must be 0."""
    ground = int(np.bincount(indices[is_black], minlength=1).argmax())
    if is_black.mean() <= 0.5 or ground == MARKED_IN_IMAGEJ:
        return indices
    order = np.arange(256, dtype=np.uint8)
    order[[0, ground]] = ground, 0
    return order[indices]


def _without_ringing(grey: Array, name: str) -> Array:
    """JPEG scatters faint values round every line, which would count as marks. Two far-apart values survive that."""
    if not grey.any():
        return grey
    least, span = int(grey.min()), int(np.ptp(grey))
    share = (grey - least) / max(span, 1)
    is_bright, unsure = share > 0.5, np.count_nonzero(abs(share - 0.5) < 1 / 6)
    if span < MIN_JPEG_CONTRAST or unsure > MAX_UNSURE_SHARE * min(is_bright.sum(), (~is_bright).sum()):
        raise SketchEdgesError(
            f'An annotation needs exact values, but "{name}" is a JPEG, which keeps only black and white apart. '
            "Save it again from the original, as PNG or TIFF."
        )
    return is_bright * np.uint8(255)


def write_png(path: Path, pixels: Array) -> None:
    from imagecodecs import png_encode

    is_one_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[-1] <= 4)
    if pixels.dtype not in (np.uint8, np.uint16) or not is_one_picture:
        raise SketchEdgesError(
            f"A PNG holds one plane of 8 or 16 bits, but this is {' × '.join(map(str, pixels.shape))} of "
            f"{pixels.dtype}. Save it as .tif."
        )
    path.write_bytes(png_encode(np.ascontiguousarray(pixels)))
