"""PNG, JPEG and their kin, through Pillow."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from ...core.arrays import Array
from ...core.errors import SketchEdgesError
from ..geometry import Geometry
from .stored import Request, StoredImage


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
    return StoredImage([pixels], Geometry("YXS"[: pixels.ndim]))


def write_png(path: Path, pixels: Array) -> None:
    from imagecodecs import png_encode

    is_one_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[-1] <= 4)
    if pixels.dtype not in (np.uint8, np.uint16) or not is_one_picture:
        raise SketchEdgesError(
            f"A PNG holds one plane of 8 or 16 bits, but this is {' × '.join(map(str, pixels.shape))} of "
            f"{pixels.dtype}. Save it as .tif."
        )
    path.write_bytes(png_encode(np.ascontiguousarray(pixels)))
