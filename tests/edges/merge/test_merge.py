"""Learning which walls are real, and using that through a model."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi

import napari_sketchedges as se
from napari_sketchedges.batch.identity import model_digest
from napari_sketchedges.core.image.intensity import scale_image
from napari_sketchedges.core.progress import silent
from napari_sketchedges.core.tiling import whole
from napari_sketchedges.edges.detection.cues import read_cues
from napari_sketchedges.edges.detection.detector import Detector
from napari_sketchedges.edges.merge.targets import LabelledWalls, label_walls
from napari_sketchedges.edges.merge.training import held_out_mistakes
from napari_sketchedges.edges.model import Base
from napari_sketchedges.edges.training.arguments import find_crops
from napari_sketchedges.edges.training.merging import _as_merge_reads, is_worth_keeping
from napari_sketchedges.regions.learned.cues import find_cues

SIDE = 48


def ringed_cells(seed, across=6):
    """Square cells that each hold a large ring, drawn just as the walls are. Only its being enclosed gives it away."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((across * SIDE,) * 2)
    labels = rows // SIDE * across + columns // SIDE + 1
    lines = (rows % SIDE == 0) & (rows > 0) | (columns % SIDE == 0) & (columns > 0)
    corners = rng.integers(7, 13, (2, labels.max() + 1))[:, labels]
    down, along = rows % SIDE - corners[0] - 14, columns % SIDE - corners[1] - 14
    lines |= np.maximum(abs(down), abs(along)) == 14
    return ndi.gaussian_filter(lines + rng.normal(0, 0.1, lines.shape), 1).astype(np.float32), labels


@pytest.fixture(scope="module")
def model():
    forest = se.ForestSettings(patch=8, cells=0, output=8, trees=2, samples=4000, features=60, tries=8, shapes=16384)
    recipe = se.Recipe(channels=se.ChannelSettings(shrink=1, ridges=True), forest=forest, learn_merge=True)
    images, labels = zip(*map(ringed_cells, range(3)), strict=True)
    return se.train(list(images), list(labels), "regions", recipe=recipe)


def found_share(labels, truth):
    return np.mean(
        [np.mean(labels[truth == cell] == np.median(labels[truth == cell])) > 0.8 for cell in np.unique(truth)]
    )


def test_a_trained_merge_finds_cells_that_no_level_of_the_plain_one_does(model):
    image, truth = ringed_cells(9)
    probability = se.detect_edges(image, model).probability
    for level in np.arange(0.1, 1, 0.1):
        plain = se.find_regions(probability, settings=se.RegionSettings(merge=float(level)))
        assert plain.max() < 33 or found_share(plain, truth) < 0.9
    labels = se.segment(image, model)
    assert labels.max() == truth.max() and found_share(labels, truth) == 1


def test_the_merge_is_saved_and_counts_in_the_digest(model, tmp_path):
    se.save_model(model, tmp_path / "model.sketchedges")
    again, image = se.load_model(tmp_path / "model.sketchedges"), ringed_cells(9, 3)[0]
    assert_array_equal(se.segment(image, again), se.segment(image, model))
    assert model_digest(again) == model_digest(model) != model_digest(replace(model, merge=None))


@pytest.mark.parametrize("change", [{"channels": np.array([4])}, {"values": np.zeros(3)}, {"ranges": np.zeros((2, 2))}])
def test_a_damaged_merge_is_refused(model, tmp_path, change):
    with pytest.raises(se.SketchEdgesError, match=r"its merge|a tree reads"):
        se.save_model(replace(model, merge=replace(model.merge, **change)), tmp_path / "model.sketchedges")


@pytest.mark.parametrize("scale", [0.7, 1.0, 2.0])
def test_cues_of_tiles_equal_those_of_the_whole(model, scale):
    image = ringed_cells(9, 3)[0]
    tiled, at_once = (Detector.prepare(image, model, se.DetectSettings(scale=scale, tile=tile)) for tile in (64, 0))
    assert_allclose(
        read_cues(tiled, np.s_[20:140, 9:99]), read_cues(at_once, whole(image.shape))[:, 20:140, 9:99], atol=1e-6
    )


def test_an_area_of_a_stack_reads_its_own_plane(model):
    image = ringed_cells(9, 3)[0]
    work = se.Analysis(np.stack([np.zeros_like(image), image]), model)
    work.area = np.s_[1:2, 0:144, 0:144]
    assert_array_equal(work.labels[0], se.segment(image, model))


def rooms():
    """A map of three walls of equal strength, of which the middle one is false."""
    probability = np.zeros((40, 160), np.float32)
    probability[:, 40::40] = 0.8
    boundaries = probability > 0
    boundaries[:, 80] = False
    return probability, boundaries


def verdicts(boundaries, known):
    probability = rooms()[0]
    walls = label_walls(probability, find_cues(probability[None]), boundaries, known, np.arange(160))
    return dict(zip((walls.places / 40).round().astype(int).tolist(), walls.is_real.tolist(), strict=True))


def test_outlines_settle_every_wall_even_with_a_gap():
    _, boundaries = rooms()
    boundaries[10:14, 40] = False
    assert verdicts(boundaries, np.ones_like(boundaries)) == {1: True, 2: False, 3: True}


def test_one_annotated_cell_and_strokes_settle_only_the_walls_that_they_touch():
    _, boundaries = rooms()
    cell, strokes = np.zeros((2, *boundaries.shape), bool)
    cell[:, 40:121] = True
    assert verdicts(boundaries, cell) == {1: True, 2: False, 3: True}
    strokes[5:25, 38:43] = strokes[20:24, 70:90] = True
    assert verdicts(boundaries, strokes) == {1: True, 2: False}


def test_a_classifier_that_learnt_noise_is_no_better_on_held_out_walls():
    rng = np.random.default_rng(0)
    features = rng.random((20, 3000), np.float32)
    noisy = features[0] + rng.normal(0, 0.2, 3000) > 0.4
    plain, learned = held_out_mistakes(LabelledWalls(features, noisy, np.arange(3000)), None, 0)
    assert learned > 0.9 * plain
    plain, learned = held_out_mistakes(LabelledWalls(features, features[5] > 0.5, np.arange(3000)), None, 0)
    assert learned < 0.2 * plain


@pytest.mark.parametrize(("depth", "dark"), [(1, False), (1, True), (2, True)])
def test_an_inherited_merge_is_adjusted_to_the_cues_that_it_will_be_given(model, depth, dark):
    (image, labels), built = ringed_cells(0, 2), se.load_model("membranes")
    for layer in range(1, depth + 1):
        built = replace(model, merge=None, base=Base(model=built, dark=dark and layer == depth))
    (crop,) = find_crops([(scale_image(image), labels, None)], "regions", True, False, silent)
    cues = find_cues(_as_merge_reads(built, crop, crop.read(is_colour=False)))
    detector = Detector.prepare(image, built, se.DetectSettings(scale=1))
    assert_allclose(cues, read_cues(detector, whole(image.shape)), atol=1e-6)


def test_a_preview_learns_no_merge():
    image, labels = ringed_cells(0)
    assert se.train(image, labels, "regions", settings=se.TrainSettings(quality="preview")).merge is None


def test_an_inherited_merge_is_not_replaced_for_a_gain_that_chance_could_give():
    assert is_worth_keeping(440, 350, is_adjusted=True)
    assert not is_worth_keeping(44, 35, is_adjusted=True)
    assert is_worth_keeping(44, 46, is_adjusted=False)
