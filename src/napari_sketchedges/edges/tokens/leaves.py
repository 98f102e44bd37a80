"""What the leaves paint: the mean boundary patch of each, and a codebook that makes them small."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.threads import kernel
from ..trees import Trees
from .samples import Samples
from .walking import find_leaves, pack_nodes

_CODEBOOK_SAMPLES_PER_SHAPE = 20
_MOST_CLUSTERS = 1024
"""The time to cluster grows with the square of their number. With 8192 it is ten times all the rest of a training."""
_MIN_PEAK = 0.002
"""A leaf whose patch is fainter than this paints nothing, which saves time on background."""


def mean_patches(tree: Trees, samples: Sequence[Samples], side: int) -> tuple[FloatImage, FloatImage]:
    """Return the mean of the true patches that reach each leaf, as (nodes, side²), and how many they are.

    These are drawn uniformly from all that is known, so the means are probabilities, whatever the tree was shown.
    """
    nodes = pack_nodes(tree)
    sums, counts = np.zeros((len(nodes), side * side), np.float32), np.zeros(len(nodes), np.float32)
    for part in samples:
        rows, columns = part.uniform_draw
        leaves = find_leaves(nodes, 0, part.features, part.features.places(rows, columns))
        truth = np.pad(part.agreement, (side // 2, side - side // 2))
        _add_patches(truth, rows, columns, leaves, side, sums, counts)
    return sums / (255 * np.maximum(counts, 1))[:, None], counts


def focus_patches(means: FloatImage, counts: FloatImage, power: float) -> tuple[FloatImage, float]:
    """Narrow each mean patch, keeping its peak. Also return what they paint on a true boundary pixel, on average."""
    peaks = means.max(axis=1, keepdims=True) + np.float32(1e-12)
    patches = peaks * (means / peaks) ** power
    typical = counts @ np.einsum("ij,ij->i", patches, means) / (counts @ means.sum(axis=1) + 1e-9)
    return patches, float(np.clip(typical, 1e-4, 1))


def encode_patches(patches: FloatImage, max_shapes: int, seed: int) -> tuple[ByteImage, Array, ByteImage]:
    """Return each patch's strength and shape index, and the shapes, as `Forest` holds them."""
    painted = np.flatnonzero(patches.max(axis=1) > _MIN_PEAK)
    units = patches[painted]
    norms = np.linalg.norm(units, axis=1)
    units /= norms[:, None]
    if len(painted) <= max_shapes or units.shape[1] == 1:
        shapes, index = (units, np.arange(len(units))) if units.shape[1] > 1 else (units[:1], np.zeros(len(units), int))
    else:
        rng, count = np.random.default_rng(seed), min(max_shapes, _MOST_CLUSTERS)
        # Strong patches matter most, so they get most of the shapes.
        drawn = rng.choice(len(units), count * _CODEBOOK_SAMPLES_PER_SHAPE, p=norms / norms.sum(dtype=float))
        clusters = MiniBatchKMeans(count, init="random", n_init=1, batch_size=4096, max_iter=6, random_state=seed)
        shapes, index = clusters.fit(units[drawn]).cluster_centers_, clusters.predict(units)
    shapes = np.concatenate([shapes / shapes.max(axis=1, keepdims=True), np.ones((1, patches.shape[1]), np.float32)])
    strength, shape = np.zeros(len(patches)), np.zeros(len(patches), np.uint16)
    strength[painted] = np.minimum(patches.sum(axis=1)[painted] / shapes.sum(axis=1)[index], 1)
    shape[painted] = index
    return np.round(255 * np.sqrt(strength)).astype(np.uint8), shape, np.round(255 * shapes).astype(np.uint8)


@kernel
def _add_patches(
    truth: ByteImage, rows: Array, columns: Array, leaves: Array, side: int, sums: FloatImage, counts: FloatImage
) -> None:
    for i in range(len(leaves)):
        leaf, left = leaves[i], np.uint64(columns[i])
        counts[leaf] += 1
        for down in range(side):
            row, start = np.uint64(rows[i] + down), np.uint64(down * side)
            for along in range(np.uint64(side)):
                sums[leaf, start + along] += truth[row, left + along]
