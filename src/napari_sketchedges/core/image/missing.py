"""Masked and registered images: pixels that are NaN hold no edge, and make none along their rim."""

import numpy as np

from ..arrays import FloatImage, Mask

FILL_REACH = 32
RIM = 4


def fill_missing(pixels: FloatImage) -> tuple[FloatImage, Mask | None]:
    """Return pixels without NaN, and where results must be blanked, if anywhere."""
    if not np.isnan(pixels.sum()):
        return pixels, None
    from scipy import ndimage as ndi  # Slow to import, and most images need none of it.

    missing = np.asarray(np.isnan(pixels).any(axis=0))
    if missing.all():
        return np.full_like(pixels, 0.5), missing
    distance, (rows, columns) = ndi.distance_transform_edt(missing, return_indices=True)
    # The nearest pixel fades to grey, so that no tile needs to know what lies far away.
    fade = np.clip(2 * distance / FILL_REACH - 1, 0, 1).astype(np.float32)
    return (1 - fade) * pixels[:, rows, columns] + fade * 0.5, ndi.maximum_filter(missing, 2 * RIM + 1)
