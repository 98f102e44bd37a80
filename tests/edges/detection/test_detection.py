import gc
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage as ndi
from skimage import data
from skimage.transform import rescale

import napari_sketchedges as se
from benchmarks.common import load_bsds
from napari_sketchedges.core import tiling
from napari_sketchedges.core.settings.detection import BUNDLED_MODELS
from napari_sketchedges.edges.detection.detector import Detector
from napari_sketchedges.edges.detection.prediction import reach
from napari_sketchedges.synthetic import generate_cells

STRIP = np.concatenate([data.astronaut()[100:231], data.coffee()[100:231], data.chelsea()[100:231]], axis=1)


@pytest.mark.parametrize("model", BUNDLED_MODELS)
@pytest.mark.parametrize("image", [STRIP, STRIP.swapaxes(0, 1)], ids=["wide", "tall"])
def test_tiled_equals_whole(model, image):
    assert max(image.shape) > 2 * reach(se.load_model(model)) + 300, "some tile must be cut off on both sides"
    whole, tiled = (se.detect_edges(image, model, settings=se.DetectSettings(tile=tile)) for tile in (4096, 270))
    assert_array_equal(tiled.probability, whole.probability)
    assert_array_equal(tiled.thin, whole.thin)


@pytest.mark.parametrize("scale", [0.6, 1.0, 2.3])
def test_a_window_equals_that_part_of_the_whole_with_a_scale_and_missing_pixels(scale):
    image = STRIP.astype(np.float32)
    image[20:90, 500:700] = np.nan
    detector, window = Detector.prepare(image, "fast", se.DetectSettings(scale=scale)), np.s_[33:101, 690:811]
    assert_array_equal(detector.detect(window).thin, detector.detect().thin[window])


@pytest.mark.parametrize("model", BUNDLED_MODELS)
def test_the_thin_map_is_the_crest_of_the_probability(model):
    edges = se.detect_edges(data.coins(), model)
    assert edges.probability.dtype == edges.thin.dtype == np.float32
    assert 0 <= edges.probability.min() < edges.threshold < edges.probability.max() <= 1
    crest = edges.thin > 0
    assert_array_equal(edges.thin[crest], edges.probability[crest])
    strong = edges.thin > edges.threshold
    assert 2.5 * strong.sum() < (edges.probability > edges.threshold / 2).sum()
    assert ndi.binary_erosion(strong, np.ones((2, 2))).sum() < 0.02 * strong.sum()


@pytest.mark.parametrize("scale", [0.5, 1.0, 2.0, 3.7])
def test_results_stay_aligned_at_any_scale(scale):
    rows, columns = np.indices((301, 333))
    distance = np.hypot(rows - 140, columns - 171) - 100
    edges = se.detect_edges(np.clip(0.5 - distance, 0, 1), "fast", settings=se.DetectSettings(scale=scale))
    found = edges.thin > edges.threshold
    assert found.sum() > 500
    assert np.abs(distance[found]).mean() < 0.5 * max(scale, 1), "half a pixel of the grid that the model sees"
    points = np.argwhere(found)
    centre = np.linalg.lstsq(np.c_[2 * points, np.ones(len(points))], (points**2).sum(axis=1))[0][:2]
    assert np.abs(centre - (140, 171)).max() < 0.3 * max(scale, 1)


@pytest.mark.parametrize("model", ["fast", "accurate", "deep"])
def test_outlines_sit_on_the_object(model):
    rows, columns = np.indices((241, 241))
    shifts = []
    for seed, centre in enumerate([(120, 120), (119, 122), (121, 118), (122.5, 119.5)]):
        disc = ndi.gaussian_filter(np.clip(80.5 - np.hypot(rows - centre[0], columns - centre[1]), 0, 1), 0.5)
        image = (disc if seed % 2 else 1 - disc) + np.random.default_rng(seed).normal(0, 0.02, disc.shape)
        labels = se.find_regions(se.detect_edges(image, model).probability)
        shifts.append(np.argwhere(labels == labels[120, 120]).mean(axis=0) - centre)
    assert np.abs(np.mean(shifts, axis=0)).max() < 0.1


def test_scale_lets_a_model_work_at_another_magnification():
    cells = generate_cells(7001, (128, 128), style="fluorescence")
    large = rescale(cells.image, 5, order=3)
    truth = rescale(cells.walls, 5, order=0)
    plain, scaled = (
        se.evaluate([se.detect_edges(large, "membranes", settings=se.DetectSettings(scale=scale)).thin], [[truth]]).ods
        for scale in (1, 5)
    )
    assert scaled > max(plain, 0.8)


@pytest.mark.parametrize("style", ["fluorescence", "electron"])
def test_membranes_gives_one_line_on_bright_and_on_dark_walls(style):
    cells = generate_cells(7002, style=style)
    thin = se.detect_edges(cells.image, "membranes").thin
    assert se.evaluate([thin], [[cells.walls]], settings=se.EvaluateSettings(tolerance_px=3.0)).ods > 0.85
    assert np.corrcoef(se.detect_edges(1 - cells.image, "membranes").thin.ravel(), thin.ravel())[0, 1] > 0.98
    wrong = se.DetectSettings(lines="dark" if style == "fluorescence" else "bright")
    assert np.corrcoef(se.detect_edges(cells.image, "membranes", settings=wrong).thin.ravel(), thin.ravel())[0, 1] < 0.3


def test_fast_beats_the_gradient_on_photographs_that_it_never_saw(shared_data):
    images, truths = load_bsds("val", 12)
    gradients = [
        se.thin_edges(ndi.gaussian_gradient_magnitude(image.mean(axis=2) / 64, 2).clip(0, 1)) for image in images
    ]
    ours = [se.detect_edges(image, "fast").thin for image in images]
    assert se.evaluate(ours, truths).ods > se.evaluate(gradients, truths).ods + 0.06


def test_progress_rises_to_one_and_can_cancel():
    shares = []
    se.detect_edges(STRIP, "fast", settings=se.DetectSettings(tile=256), progress=lambda share, _: shares.append(share))
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)

    def cancel(share, step):
        raise se.Cancelled

    with pytest.raises(se.Cancelled):
        se.detect_edges(STRIP, "fast", progress=cancel)


def test_preparing_settles_everything_once(monkeypatch):
    image = generate_cells(7002, style="electron").image
    first = Detector.prepare(image, "membranes")
    assert first.settings.lines == "dark" and first.settings.scale == first.detect().scale > 0
    with monkeypatch.context() as patch:
        patch.setattr(type(first.model.forest), "predict", None)
        again = Detector.prepare(image, "membranes", first.settings)
    assert_array_equal(again.detect().thin, first.detect().thin)


def test_a_grey_model_reads_rgb_even_if_its_axis_is_named():
    image = np.random.default_rng(0).random((8, 8, 3)).repeat(8, axis=0).repeat(8, axis=1)
    named, guessed = (se.detect_edges(image, "membranes", channel_axis=axis).probability for axis in (-1, None))
    assert named.any() and np.array_equal(named, guessed)


@pytest.mark.parametrize("call", [se.detect_edges, se.find_regions, se.group_contours])
def test_settings_of_another_step_are_named(call):
    with pytest.raises(se.SketchEdgesError, match="here, not TrainSettings"):
        call(np.zeros((8, 8), np.float32), settings=se.TrainSettings())


@pytest.mark.parametrize("model", ["accurate", "membranes", "objects"])
def test_strips_equal_the_whole(model, monkeypatch):
    image, settings = STRIP.swapaxes(0, 1), se.DetectSettings(scale=1)
    whole = se.detect_edges(image, model, settings=settings)
    monkeypatch.setattr(tiling, "_STRIP_PIXELS", 2**12)
    assert len(tiling.strips(image.shape[:2], 40)) > 2
    assert_array_equal(se.detect_edges(image, model, settings=settings).maps, whole.maps)


@pytest.mark.parametrize("model", ["accurate", "membranes", "objects"])
def test_no_plane_waits_for_the_garbage_collector(model):
    se.detect_edges(STRIP, model)
    gc.collect()
    gc.disable()
    tracemalloc.start()
    try:
        se.detect_edges(STRIP, model)
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < 0.1 * peak
