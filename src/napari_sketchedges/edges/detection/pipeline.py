"""From an image to its edges: in memory, lazily or as a volume."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.arrays import ImageLike
from ...core.image.planes import is_lazy
from ...core.progress import Progress, silent
from ...core.settings.detection import DEFAULT_MODEL, DetectSettings
from ..model import Model
from .detector import Detector, Edges
from .prediction import load_networks


def detect_edges(
    image: ImageLike,
    model: Model | str | Path = DEFAULT_MODEL,
    *,
    settings: DetectSettings | None = None,
    channel_axis: int | None = None,
    channels: Sequence[int] | None = None,
    spacing: Sequence[float] | None = None,
    progress: Progress = silent,
) -> Edges:
    """Find the boundaries in an image.

    Parameters
    ----------
    image : array or ImageFile
        A NumPy, dask, zarr or xarray array, a pyramid, or what `read_image` returns, of any real type and range. A last
        axis of 3 or 4 is colour, and leading axes are a stack. NaN and infinity mean missing.
    model : str, Path or Model
        The name of a bundled model, the path of a model file, or a `Model`.
    settings : DetectSettings, optional
        By default the scale, and whether lines are bright or dark, are found from the image.
    channel_axis : int, optional
        The axis of an array that holds separate channels, such as stains. Leave it out for a last axis of colour.
    channels : sequence of int, optional
        The channels to read, counted from 0. By default, those that the model was trained on.
    spacing : sequence of float, optional
        The voxel's size along each axis, for `DetectSettings(volume=True)`. By default, what a file states.
    progress : callable, optional
        Called with the share done and the name of the step. It may raise `Cancelled`.

    Returns
    -------
    Edges
        The soft and the thin map, the model's threshold, and the scale that was used.

    References
    ----------
    .. [1] Lim, Zitnick and Dollár, "Sketch Tokens: a learned mid-level representation for contour and object
           detection", CVPR 2013.
    .. [2] Kokkinos, "Highly accurate boundary detection and grouping", CVPR 2010.

    Examples
    --------
    >>> import napari_sketchedges as se
    >>> from skimage import data
    >>> edges = se.detect_edges(data.coins(), "fast")
    >>> edges.thin.shape, edges.scale
    ((303, 384), 1.0)
    >>> boundaries = edges.thin > edges.threshold
    """
    settings = DetectSettings.or_default(settings)
    detector = Detector.prepare(image, model, settings, channel_axis=channel_axis, channels=channels)
    load_networks(detector.model, progress)
    if settings.volume:
        from .volumes import detect_volume

        # A file knows its voxel, as it knows its planes.
        stated, depth_axis = image.voxel() if hasattr(image, "voxel") else (None, -3)
        maps = detect_volume(detector, stated if spacing is None else spacing, progress, depth_axis)
        return Edges.of(maps, detector.model.threshold, detector.scale)
    if is_lazy(detector.image.planes.data):
        from .lazy import lazy_edges

        return Edges.of(lazy_edges(detector), detector.model.threshold, detector.scale)
    return detector.detect(progress=progress)


def warm_up() -> None:
    """Compile the kernels of detection, or load them from the cache."""
    detect_edges(np.random.default_rng(0).integers(0, 256, (48, 48, 3), np.uint8))
