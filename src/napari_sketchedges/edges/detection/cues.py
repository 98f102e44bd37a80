"""Reading an image for a model's learned merge."""

import numpy as np

from ...core.arrays import FloatImage, Window
from ...core.tiling import fill_by_tiles, shape_of
from ...regions.learned.cues import CUE_REACH, cue_count, find_cues
from .detector import Detector


def merging_detector(detector: Detector) -> Detector:
    """That of the model whose learned merge is in use: its own, or that of a base."""
    while detector.model.merge is None and detector.base:
        detector = detector.base
    return detector


def read_cues(detector: Detector, window: Window) -> FloatImage:
    """`find_cues` in a window of one plane, of the intensities and at the scale that the model saw."""
    detector = merging_detector(detector)
    assert detector.model.merge is not None
    channels = detector.model.merge.channels

    def in_tile(tile: Window) -> list[FloatImage]:
        return list(detector.filtered(lambda pixels: find_cues(pixels[channels]), CUE_REACH, tile))

    cues = np.empty((cue_count(len(channels)), *shape_of(window)), np.float32)
    fill_by_tiles(list(cues), in_tile, window, (detector.tile, detector.tile))
    return cues.reshape(-1, *cues.shape[-2:])
