"""The automatic scale."""

from dataclasses import replace

import dask.array as da
import imageio.v3 as iio
import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage import data
from skimage.segmentation import find_boundaries
from skimage.transform import rescale, resize

import napari_sketchedges as se
from benchmarks.common import DATA, load_task
from napari_sketchedges.core.image.intensity import scale_image
from napari_sketchedges.core.image.magnification import line_width
from napari_sketchedges.edges.detection.detector import Detector
from napari_sketchedges.synthetic import generate_cells

CELLS = generate_cells(7029, (224, 224), style="fluorescence")


def chosen(image, model="membranes", **settings):
    return Detector.prepare(image, model, se.DetectSettings(**settings)).settings.scale


def f1(zoom, **settings):
    """Pooled over three images, since a few cells of one are a matter of chance."""
    tissues, found = [generate_cells(seed, (224, 224), style="fluorescence") for seed in (7029, 7030, 7031)], []
    for cells in tissues:
        edges = se.detect_edges(
            rescale(cells.image, zoom, order=3), "membranes", settings=se.DetectSettings(**settings)
        )
        found.append(resize(se.find_regions(edges.probability, scale=edges.scale), (224, 224), 0, anti_aliasing=False))
    return se.evaluate_objects(found, [cells.labels for cells in tissues], complete=False).f1


@pytest.mark.parametrize("sign", [1, -1])
def test_the_measured_width_is_proportional_to_that_of_the_lines(sign):
    distance = np.abs((np.indices((400, 400)) * np.c_[[0.6, 0.8]][..., None]).sum(axis=0) % 80 - 40)
    noise = np.random.default_rng(0).normal(0, 0.05, distance.shape)
    sigmas = np.array([1.0, 2.0, 4.0])
    widths = [line_width(scale_image(sign * np.exp(-0.5 * (distance / s) ** 2) + noise)).sigma for s in sigmas]
    assert np.ptp(np.log2(widths / sigmas)) < 0.3


@pytest.mark.parametrize("zoom", [0.4, 4])
def test_the_same_cells_are_found_at_another_magnification(zoom):
    plain = f1(1)
    assert f1(zoom, scale=1) < plain - 0.1, "the magnification must matter"
    assert f1(zoom) > plain - 0.05


def test_a_bar_and_a_flash_do_not_move_the_scale():
    large = rescale(CELLS.image, 2.5, order=3)
    spoilt = np.array([large, np.full_like(large, 60), large])
    spoilt[:, 500:520, 100:400] = 60
    assert chosen(large) > 1.5
    assert chosen(spoilt) == pytest.approx(chosen(large), rel=0.2)


def test_grain_is_not_taken_for_tiny_cells_and_a_lone_crack_sets_the_polarity(shared_data):
    # In the first two the grain is as clear as faint cells. In the others the crack is too faint for the forest.
    hard = [iio.imread(DATA / f"crackforest/images/{name}.jpg") for name in ("001", "035", "023", "059")]
    roads = hard + load_task("crackforest").images
    assert np.median([line_width(scale_image(road)).sigma for road in roads]) < 1, (
        "the asphalt must look like thin lines"
    )
    settled = [Detector.prepare(road, "membranes").settings for road in roads]
    assert {(settings.scale, settings.lines) for settings in settled} == {(1, "dark")}


def test_a_close_view_of_a_crack_is_shrunk_until_the_grain_is_gone(shared_data):
    road = iio.imread(DATA / "crackforest/images/002.jpg")
    close = rescale(road, 2, order=3, channel_axis=-1)

    def length(image, **settings):
        edges = se.detect_edges(image, "membranes", settings=se.DetectSettings(**settings))
        return (edges.thin > edges.threshold).sum()

    assert length(close, scale=1) > 3 * length(road), "at a scale of 1 the grain must be drawn"
    assert length(close) == pytest.approx(2 * length(road), rel=0.15)


@pytest.mark.parametrize("noise", [0, 8])
def test_a_large_soft_photograph_is_shrunk_but_a_mosaic_is_not(noise):
    coffee = data.coffee()[:320, :480]
    enlarged = ndi.zoom(coffee, (4, 4, 1), order=1) + np.random.default_rng(0).normal(0, noise, (1280, 1920, 1))
    assert 3 < chosen(enlarged, "fast") <= 4
    assert chosen(np.tile(coffee, (4, 4, 1)), "fast") == 1
    assert chosen(enlarged[:400, :400], "fast") == 1, "it would have fewer pixels than any that the model has seen"


def test_a_number_or_a_diameter_overrides_the_choice():
    assert chosen(CELLS.image, scale=1.7) == chosen(CELLS.image, scale=1.7, diameter=200) == 1.7
    assert chosen(CELLS.image, diameter=120) == 2 * chosen(CELLS.image, diameter=60) == 4
    assert chosen(CELLS.image, diameter=2000) == 8


def test_a_trained_model_keeps_to_its_own_size_and_follows_another():
    recipe = se.Recipe(forest=se.ForestSettings(trees=2, samples=5000, features=200))
    model = se.train(CELLS.image, CELLS.labels, "regions", settings=se.TrainSettings(complete=True), recipe=recipe)
    large = rescale(CELLS.image, 3, order=3)
    assert chosen(CELLS.image, model) == chosen(CELLS.image[::-1, 40:], model) == 1
    assert chosen(large, model) == pytest.approx(3, rel=0.25)
    assert chosen(large, replace(model, provenance={})) == 1, "a model of the first release has no size to compare with"
    with pytest.warns(se.SketchEdgesWarning, match="diameter is not used"):
        assert chosen(CELLS.image, model, diameter=90) == 1


def test_a_model_of_what_is_no_network_of_lines_stays_at_its_own_scale():
    photograph = data.camera()[::2, ::2]
    assert line_width(scale_image(photograph)).sigma > 1, "there is a width that could be recorded"
    outline = find_boundaries(ndi.median_filter(photograph, 9) < 60)
    model = se.train(photograph, outline, "outlines", settings=se.TrainSettings(quality="preview", complete=True))
    assert [chosen(image, model) for image in (data.coins(), data.moon(), data.brick())] == [1, 1, 1]


@pytest.mark.parametrize("model", ["fast", "membranes"])
def test_probing_reads_little_of_a_huge_image(model):
    read = []
    chunk = np.tile(CELLS.image, (2, 2))
    image = da.map_blocks(lambda: read.append(1) or chunk, chunks=((448,) * 40,) * 2, meta=chunk[:0, :0])
    Detector.prepare(image, model)
    assert 0 < len(read) < 100


def test_sizes_follow_the_scale_unless_they_are_given():
    walls = np.zeros((200, 300), np.float32)
    walls[:, 150] = walls[[50, 62], 50:63] = walls[50:63, [50, 62]] = 1
    walls = np.minimum(ndi.gaussian_filter(walls, 1.5) * 3.7, 1)
    assert se.find_regions(walls).max() == 3, "the small cell has about 144 pixels"
    assert se.find_regions(walls, scale=3).max() == 2
    assert se.find_regions(walls, scale=3, settings=se.RegionSettings(min_size=25)).max() == 3

    line = np.zeros((40, 700), np.float32)
    line[20, 20:330] = line[20, 360:680] = 0.9
    assert len(se.group_contours(line)) == 2, "the gap is of 30 pixels"
    assert len(se.group_contours(line, scale=3)) == 1
    assert len(se.group_contours(line, scale=3, settings=se.GroupSettings(gap=15))) == 2


def test_a_mosaic_of_smooth_subjects_keeps_its_detail():
    for picture in (data.astronaut(), data.chelsea()):
        assert se.detect_edges(np.tile(picture, (4, 4, 1)), "fast").scale < 2


def test_lines_keep_their_strength_where_the_image_is_enlarged():
    small = rescale(CELLS.image, 0.4, order=3, anti_aliasing=True)
    enlarged = resize(small, np.round(np.divide(small.shape, 0.4)), order=1)
    fine, plain = (
        se.detect_edges(image, "membranes", settings=se.DetectSettings(scale=scale)).thin
        for image, scale in ((small, 0.4), (enlarged, 1))
    )
    assert np.median(fine[fine > 0.3]) == pytest.approx(np.median(plain[plain > 0.3]), abs=0.1)
