"""Telling labels from pictures, in a file that does not say which it holds."""

import re

import numpy as np

from ...core.arrays import ImageLike

SAMPLE_SIDE = 1024
MIN_EQUAL_NEIGHBOURS = 0.6
"""Square regions of 3 × 3 pixels have 2/3 of their neighbours equal. Noise leaves a picture far fewer."""

_LABEL_WORDS = re.compile(r"(?<![a-z])(regions|labels?|lbl|masks?|seg|segmented|segmentation|instances?)(?![a-z])")


def looks_like_labels(data: ImageLike, name: str) -> bool:
    """Whether the name or a wide integer type suggests labels, and the values are whole and flat in patches."""
    dtype = np.dtype(data.dtype)
    if not ((dtype.kind in "iu" and dtype.itemsize >= 4) or _LABEL_WORDS.search(name.lower())):
        return False
    middle = [size // 2 for size in data.shape]
    window = (slice(max(centre - SAMPLE_SIDE // 2, 0), centre + SAMPLE_SIDE // 2) for centre in middle[-2:])
    sample = np.asarray(data[(*middle[:-2], *window)], float)
    if not (np.isfinite(sample) & (sample >= 0) & (sample == np.rint(sample))).all():
        return False
    # The background is flat in a thresholded or sparse picture too, so it has no vote.
    neighbours = ((sample[1:], sample[:-1]), (sample[:, 1:], sample[:, :-1]))
    equal = np.concatenate([(one == other)[(one > 0) | (other > 0)] for one, other in neighbours])
    return bool(equal.sum() >= MIN_EQUAL_NEIGHBOURS * equal.size)
