"""What kind of picture an image is, as a few numbers: whether it is made of lines, of blobs or of steps."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from .blobs import SIGMAS, Level, scale_space
from .filters import blur
from .intensity import ScaledImage
from .magnification import detail_size
from .probes import take_probes

_SIGMAS = SIGMAS[:7]
_PROBE_SIDE, _PROBE_PIXELS, _LEAST_SIDE = 256, 2**18, 32
_MOST_SHRINKING, _SHRUNK_SIDE = 4, 400
"""A large image is shrunk as far as its detail allows, by at most the first and to no less than the second."""
_PARTS = 4
"""A probe is cut into this many parts a side, to see how alike they are."""
_TINY = 1e-12


def describe_looks(image: ScaledImage) -> Array | None:
    """The features of an image, or None if it is empty or tiny. They stay the same if it is inverted or brightened."""
    shorter = min(image.shape[-2:])
    most = min(shorter // _SHRUNK_SIDE, _MOST_SHRINKING)
    factor = round(min(detail_size(image), most)) if most > 1 else 1
    size, image = [side // factor for side in image.shape[-2:]], replace(image, sparse=True)
    probes = take_probes(image, size, _PROBE_SIDE, _PROBE_PIXELS, jointly=False, grey=image.planes.is_colour)
    if not probes or shorter < _LEAST_SIDE:
        return None
    by_probe = [[_describe_level(level) for level in scale_space(probe, _SIGMAS)] for probe in probes]
    table = np.mean([rows + rows[-1:] * (len(_SIGMAS) - len(rows)) for rows in by_probe], axis=0)
    table[:, 0] -= table[:, 0].max()
    # Bright and dark are told apart only within the image: by its stronger blobs, and by its finest lines.
    unsigned, signed = table[:, :-4], table[:, -4:]
    signs = np.sign([signed[:, -1].sum(), signed[:3, 0].sum()])
    return np.concatenate([unsigned, signed * signs[0], signed * signs[1]], axis=1).ravel()


def _describe_level(level: Level) -> list[float]:
    weight = level.weight / (level.weight.sum() + np.float32(_TINY))

    def mean(values: Array) -> float:
        return float(np.vdot(values, weight))

    def ratio(a: float, b: float) -> float:
        return float(np.log((a + _TINY) / (b + _TINY)))

    down, along = level.down, level.along
    slope, curvature = down**2 + along**2, level.mean**2 + level.spread**2
    size = (mean(slope) + _TINY) ** -0.5
    slope, curvature, (bright, dark) = slope * size**2, curvature * size**2, (level.blobs() * size) ** 2
    # A line curves across itself alone, and has no slope on its crest, unlike the flanks of a step.
    line = np.maximum(2 * size * np.minimum(np.abs(level.mean), level.spread) - np.sqrt(slope), 0) ** 2
    directions = np.array([down**2 - along**2, 2 * down * along]) * size**2
    rows, columns = (side // _PARTS for side in slope.shape)
    parts = slope[: rows * _PARTS, : columns * _PARTS].reshape(_PARTS, rows, _PARTS, columns).mean(axis=(1, 3))
    return [
        -float(np.log(size)),
        ratio(mean(curvature), 1),
        ratio(mean(line), mean(curvature)),
        ratio(mean(bright + dark), mean(curvature)),
        ratio(mean(np.sqrt(slope)), 1),
        ratio(mean(slope**2), 1),
        ratio(mean(curvature**2), mean(curvature) ** 2),
        ratio(mean(bright**2 + dark**2), mean(curvature**2)),
        ratio(mean(line**2), mean(curvature**2)),
        *(mean(np.hypot(*blur(directions, sigma))) for sigma in (2.0, 6.0)),
        float(np.hypot(mean(directions[0]), mean(directions[1]))),
        float(np.log(parts + 0.01).std()),
        mean(level.mean * size * curvature) / (mean(curvature) ** 1.5 + _TINY),
        ratio(mean(line * (level.mean < 0)), mean(line * (level.mean > 0))),
        ratio(mean(bright), mean(dark)),
        ratio(mean(bright**2), mean(dark**2)) / 2,
    ]
