"""The tokens: clusters of DAISY descriptors of ground-truth patches."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage.feature import daisy
from sklearn.cluster import KMeans

from ...core.arrays import Array, FloatImage, Mask
from ...core.image.filters import blur

TOKEN_SIDE = 17
"""The side of the patch of truth that a token describes, in pixels."""
_MATCHING_SIGMA = 1.5


def cut_patches(boundaries: Mask, people: Array, rows: Array, columns: Array) -> Mask:
    """The patch of one person's boundaries round each pixel."""
    radius = TOKEN_SIDE // 2
    padded = np.pad(boundaries, ((0, 0), (radius, radius), (radius, radius)))
    return sliding_window_view(padded, (TOKEN_SIDE, TOKEN_SIDE), axis=(1, 2))[people, rows, columns]


def learn_tokens(patches: Mask, count: int, seed: int) -> FloatImage:
    """Cluster patches into at most `count` tokens, and return the mean patch of each."""
    if count == 1:
        return patches.mean(axis=0, dtype=np.float32, keepdims=True)
    descriptors = _describe(patches)
    count = min(count, len({descriptor.tobytes() for descriptor in descriptors.round(4)}))
    clusters = KMeans(count, n_init=1, max_iter=30, random_state=seed).fit_predict(descriptors)
    return np.stack([patches[clusters == token].mean(axis=0, dtype=np.float32) for token in np.unique(clusters)])


def nearest_token(patches: Mask, tokens: FloatImage) -> Array:
    """Label patches by the token that they most resemble once blurred. DAISY for millions would take too long."""
    blurred = blur(tokens, _MATCHING_SIGMA)
    templates = blur(blurred, _MATCHING_SIGMA).reshape(len(tokens), -1)
    overlap = patches.reshape(len(patches), TOKEN_SIDE**2).astype(np.float32) @ templates.T
    return np.argmax(overlap - 0.5 * (blurred**2).sum(axis=(1, 2)), axis=1)


def _describe(patches: Mask) -> FloatImage:
    """The DAISY descriptor at the centre of each patch."""
    # One call on a column of all the patches is far quicker than a call for each.
    column = patches.reshape(-1, TOKEN_SIDE).astype(np.float32)
    return daisy(column, step=TOKEN_SIDE, radius=TOKEN_SIDE // 2, rings=2, histograms=6, orientations=4)[:, 0]
