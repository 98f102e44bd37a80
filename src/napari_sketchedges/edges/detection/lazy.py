"""Results as dask arrays, of which only the chunks that are asked for are ever detected."""

from operator import getitem
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.delayed import delayed

from ...core.arrays import FloatImage
from .detector import Detector
from .prediction import map_count


def lazy_edges(detector: Detector) -> list[da.Array]:
    """Return the maps of `Edges`, in chunks of one tile. Computed together, they share each detection."""
    shape = detector.shape
    chunks = da.core.normalize_chunks((1,) * (len(shape) - 2) + (detector.tile,) * 2, shape)
    meta = np.empty((0,) * len(shape), np.float32)
    # Named at random, since dask would otherwise hash the model and the image. As a task of its own, the detector goes
    # to a worker once rather than with every chunk.
    token = uuid4().hex
    shared = delayed(detector, name=f"detector-{token}", traverse=False)
    maps = da.map_blocks(_detect_chunk, shared, chunks=chunks, meta=meta, name=f"edges-{token}")
    return [maps.map_blocks(getitem, index, meta=meta) for index in range(map_count(detector.model))]


def _detect_chunk(detector: Detector, block_id: tuple[int, ...] = ()) -> tuple[FloatImage, ...]:
    sides = (1,) * (len(block_id) - 2) + (detector.tile,) * 2
    places = zip(block_id, sides, detector.shape, strict=True)
    edges = detector.detect(tuple(slice(index * side, min((index + 1) * side, size)) for index, side, size in places))
    return tuple(edges.maps)
