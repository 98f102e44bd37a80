import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage import data

import napari_sketchedges as se
from napari_sketchedges.edges.detection.detector import Detector


@pytest.fixture
def detected(monkeypatch):
    """The windows that get detected."""
    windows, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda self, window: windows.append(window) or detect(self, window))
    return windows


@pytest.mark.parametrize("scale", [1, 1.5])
def test_lazy_equals_whole(scale):
    image = np.stack([data.astronaut()[:131, :201], data.astronaut()[200:331, :201]])
    whole = se.detect_edges(image, "fast", settings=se.DetectSettings(scale=scale))
    lazy = se.detect_edges(da.from_array(image, chunks=90), "fast", settings=se.DetectSettings(scale=scale, tile=128))
    assert lazy.thin.numblocks == (2, 2, 2) and lazy.thin.dtype == np.float32 and whole.thin.any()
    assert_allclose(dask.compute(lazy.probability, lazy.thin), (whole.probability, whole.thin), atol=1e-5)


def test_only_what_is_asked_for_is_detected_and_once_for_both_maps(detected):
    image = da.tile(da.from_array(data.camera()), (64, 64))
    edges = se.detect_edges(image, "fast", settings=se.DetectSettings(tile=256))
    assert edges.thin.shape == (32768, 32768) and not detected
    _, thin = dask.compute(edges.probability[600:700, 300:400], edges.thin[600:700, 300:400])
    assert thin.shape == (100, 100) and thin.any()
    assert detected == [(slice(512, 768), slice(256, 512))]
