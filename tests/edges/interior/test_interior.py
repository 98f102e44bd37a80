from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_sketchedges as se
from napari_sketchedges.edges.interior.features import FEATURES, REACH, Surroundings
from napari_sketchedges.synthetic import generate_objects

PREVIEW = se.TrainSettings(quality="preview", complete=True)
SAME_SIZE = se.DetectSettings(scale=1)


def discs(seed, shape=(128, 160)):
    """Noisy discs on a jittered grid, and their labels. Those of the first row touch in pairs."""
    rng, (rows, columns) = np.random.default_rng(seed), np.indices(shape)
    centres = np.mgrid[18 : shape[0] - 12 : 32, 18 : shape[1] - 12 : 32].reshape(2, -1).T
    centres = centres + rng.integers(-2, 3, centres.shape)
    centres[[1, 3]] = centres[[0, 2]] + (0, 19)
    distances = np.hypot(rows - centres[:, :1, None], columns - centres[:, 1:, None])
    labels = (distances.argmin(axis=0) + 1) * (distances.min(axis=0) < 10.5)
    image = (labels > 0) * 1.0
    return ndi.gaussian_filter(image, 1) + rng.normal(0, 0.05, shape), labels


@pytest.fixture(scope="module")
def model():
    images, labels = zip(*map(discs, range(4)), strict=True)
    return se.train(list(images), list(labels), "regions", settings=replace(PREVIEW, quality="fast"))


def described(plane):
    features = np.empty((FEATURES, plane.size), np.uint8)
    Surroundings.of(plane).describe(*np.indices(plane.shape).reshape(2, -1), features)
    return features.reshape(-1, *plane.shape).astype(int)


def test_features_turn_with_the_plane_and_see_no_further_than_their_reach():
    plane = generate_objects(1, (96, 96), diameter=16).image
    features = described(plane)
    assert (np.ptp(features, axis=(1, 2)) > 10).all()
    assert np.mean(np.abs(np.rot90(features, axes=(1, 2)) - described(np.rot90(plane).copy())) > 1) < 0.001
    plane[:, 60:] = 1
    assert np.array_equal(described(plane)[..., : 60 - REACH], features[..., : 60 - REACH])


def test_complete_regions_teach_the_background_and_how_to_part_what_touches(model):
    image, truth = discs(9)
    assert ndi.label(truth > 0)[1] == truth.max() - 2
    labels = se.segment(image, model)
    assert se.evaluate_objects(labels, truth, settings=se.EvaluateSettings(iou=0.8)).f1 == 1
    assert labels.max() == truth.max() and sorted(se.measure_regions(labels)["neighbours"])[-5:] == [0, 1, 1, 1, 1]


def test_zero_is_not_background_where_it_is_unlabelled_or_a_wall():
    image, labels = discs(0)
    assert se.train(image, labels, "regions", settings=replace(PREVIEW, complete=False)).interior is None
    cells = ndi.label(~ndi.binary_dilation((np.indices(image.shape) % 32 == 16).any(axis=0), iterations=2))[0]
    assert se.train(image, cells, "regions", settings=PREVIEW).interior is None


def test_hollow_cells_are_found_by_their_walls():
    def rings(seed):
        labels = discs(seed)[1]
        walls = ndi.maximum_filter(labels, 2) != ndi.minimum_filter(labels, 2)
        return ndi.gaussian_filter(1.0 * walls, 1) + np.random.default_rng(seed).normal(0, 0.03, walls.shape), labels

    model, (image, truth) = se.train(*rings(0), "regions", settings=PREVIEW), rings(1)
    assert not model.recipe.interior.separate
    assert se.evaluate_objects(se.segment(image, model), truth).f1 == 1


def test_background_strokes_drop_the_regions_that_look_like_it():
    """Stripes have no layout that tells which are the things."""
    columns = np.arange(160) % 40
    image = ndi.gaussian_filter(np.tile(1.0 * (columns < 20), (96, 1)), 1)
    image += np.random.default_rng(0).normal(0, 0.05, image.shape)
    strokes, settings = np.zeros(image.shape, np.uint8), se.TrainSettings(quality="preview")
    strokes[10:80, [19, 20, 39, 40]], strokes[10:80, 3:16], strokes[10:80, 24:36] = 1, 2, 2
    assert se.segment(image, se.train(image, strokes, base=None, settings=settings)).all()
    strokes[10:80, 24:36] = 3
    labels = se.segment(image, se.train(image, strokes, settings=settings))
    assert labels[48, 10::20].tolist() == [1, 0, 2, 0, 3, 0, 4, 0]
    with pytest.warns(se.SketchEdgesWarning, match="no object's inside"):
        assert se.train(image, np.where(strokes == 2, 0, strokes), settings=settings).interior is None


@pytest.mark.parametrize("scale", [1, 1.5])
def test_tiles_and_lazy_chunks_equal_the_whole(model, scale):
    image, settings = discs(5, (96, 420))[0], se.DetectSettings(scale=scale)
    whole = se.detect_edges(image, model, settings=settings).maps
    assert len(whole) == 4
    for tiled in (image, da.from_array(image)):
        assert np.array_equal(se.detect_edges(tiled, model, settings=replace(settings, tile=128)).maps, whole)


def test_masked_pixels_and_empty_planes_of_a_stack_are_zero(model):
    image, truth = discs(6)
    stack = np.stack([image, np.random.default_rng(0).normal(0, 0.05, image.shape), image])
    stack[2, 64:] = np.nan
    assert [len(np.unique(plane)) - 1 for plane in se.segment(stack, model)] == [truth.max(), 0, truth[:64].max()]


def test_balls_in_a_volume_are_found_whole(model):
    grid, centres = np.indices((32, 48, 80)), [(16, 24, 14), (16, 24, 33), (14, 20, 64)]
    distances = np.array([np.linalg.norm(grid.T - centre, axis=-1).T for centre in centres])
    truth = (distances.argmin(axis=0) + 1) * (distances.min(axis=0) < 10.5)
    image = ndi.gaussian_filter(1.0 * (truth > 0), 1) + np.random.default_rng(0).normal(0, 0.05, truth.shape)
    labels = se.segment(image, model, settings=replace(SAME_SIZE, volume=True))
    assert se.evaluate_objects(labels, truth, volume=True, settings=se.EvaluateSettings(iou=0.8)).f1 == 1


def test_a_saved_analysis_keeps_the_maps_and_a_drawn_edge_parts_an_object(model, tmp_path):
    image, truth = discs(7)
    work, line = se.Analysis(image, model), np.zeros(image.shape, bool)
    row, column = map(round, ndi.center_of_mass(truth == 8))
    line[row, column - 13 : column + 14] = True
    work.paint_edges(line)
    assert work.labels.max() == truth.max() + 1
    work.save(tmp_path / "a.sketchanalysis")
    opened = se.Analysis.open(tmp_path / "a.sketchanalysis")
    assert np.array_equal(opened.results.known("detected").maps, work.results.detected().maps)
    assert np.array_equal(se.segment(image, opened.model), se.segment(image, model))
    opened.undo()
    assert opened.labels.max() == truth.max()


def test_an_interior_that_does_not_fit_its_model_is_not_saved(model, tmp_path):
    for interior in (None, replace(model.interior, channels=np.int32([1])), replace(model.interior, values=np.ones(3))):
        with pytest.raises(se.SketchEdgesError, match="interior"):
            se.save_model(replace(model, interior=interior), tmp_path / "a.sketchedges")
