"""Rough strokes at the defaults: the base, the scale and the calibration."""

import zipfile
from dataclasses import replace
from functools import cache

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi
from skimage import data
from skimage.morphology import skeletonize
from skimage.segmentation import find_boundaries
from skimage.transform import rescale, resize

import napari_sketchedges as se
from benchmarks.common import load_task
from napari_sketchedges.core.memory import Memory, remembering
from napari_sketchedges.edges.calibration import Curve
from napari_sketchedges.edges.summary import summary
from napari_sketchedges.edges.training.evidence import Evidence
from napari_sketchedges.synthetic import generate_cells

PREVIEW = se.TrainSettings(quality="preview")
SIDE = 192


def cells(seed, count=16):
    rng = np.random.default_rng(seed)
    seeds = np.zeros((SIDE, SIDE), int)
    seeds[*rng.integers(0, SIDE, (2, count))] = np.arange(1, count + 1)
    labels = seeds[*ndi.distance_transform_edt(seeds == 0, return_distances=False, return_indices=True)]
    return labels, skeletonize(find_boundaries(labels))


def tissue(seed):
    walls = cells(seed)[1]
    return 3 * ndi.gaussian_filter(walls * 1.0, 1.8) + np.random.default_rng(seed).normal(0, 0.08, walls.shape), walls


def scratched(seed):
    """A tissue with thin scratches, which are lines to `membranes` and no boundaries to the user."""
    (image, walls), scratches = tissue(seed), cells(seed + 100, 10)[1]
    beads = np.indices(walls.shape).sum(axis=0) % 6 < 3
    return image + 3 * ndi.gaussian_filter(1.0 * scratches * beads, 0.9), walls, scratches


def rough(walls, denied=None):
    """Strokes about 30 px long, 3 px wide and 2 px off, on about half of the walls."""
    rng, (rows, columns) = np.random.default_rng(0), np.indices(walls.shape)
    shifts = 60 * ndi.gaussian_filter(rng.normal(size=(2, *walls.shape)), (0, 10, 10))
    is_painted = (rows % 48 < 34) & (columns % 48 < 34)
    wide = ndi.binary_dilation(walls)
    strokes = (ndi.map_coordinates(wide, np.add([rows, columns], shifts), order=0) & is_painted).astype(np.uint8)
    is_clear = ndi.distance_transform_edt(~walls) > 8
    strokes[is_clear & (rows % 32 < 2 if denied is None else ndi.binary_dilation(denied) | (rows % 32 < 2))] = 2
    return strokes


def f_score(model, image, walls, tolerance=3.0, **keywords):
    edges = se.detect_edges(image, model, **keywords)
    return se.evaluate(
        [edges.thin > edges.threshold], [walls], settings=se.EvaluateSettings(tolerance_px=tolerance)
    ).ods


IMAGE, WALLS = tissue(0)
UNSEEN, UNSEEN_WALLS = tissue(1)


@cache
def blended():
    """A model that is half its base and half its own trees, and is calibrated."""
    model = se.train(IMAGE, rough(WALLS), settings=PREVIEW)
    curve = Curve(np.linspace(0, 1, 9, dtype=np.float32) ** 2)
    return replace(model, base=replace(model.base, weight=0.5), curve=curve)


def test_snapping_rescues_rough_strokes_and_leaves_them_as_they_were():
    strokes = np.roll(rough(WALLS), 3, axis=0)
    before = strokes.copy()
    scores = [
        f_score(se.train(IMAGE, strokes, base=None, settings=replace(PREVIEW, snap=snap)), UNSEEN, UNSEEN_WALLS, 1.5)
        for snap in (False, True)
    ]
    assert scores[0] < 0.9 and scores[1] > 0.95
    assert_array_equal(strokes, before)


@pytest.mark.parametrize("sign", [1, -1])
def test_with_one_stroke_the_result_is_the_bases(sign):
    strokes = rough(WALLS)
    pieces = ndi.label(strokes == 1)[0]
    strokes[(pieces != np.bincount(pieces[pieces > 0]).argmax()) & (strokes == 1)] = 0
    model = se.train(sign * IMAGE, strokes)
    assert model.base.model is se.load_model("membranes") and model.base.dark == (sign < 0)
    settings = se.DetectSettings(scale=model.scale)
    assert_array_equal(se.segment(sign * UNSEEN, model), se.segment(sign * UNSEEN, "membranes", settings=settings))


def test_with_many_strokes_the_strokes_win():
    (image, walls, scratches), (unseen, unseen_walls, _) = scratched(0), scratched(1)
    assert f_score("membranes", unseen, unseen_walls) < 0.83, "the base must draw the scratches"
    model = se.train(image, rough(walls, scratches), base="membranes")
    assert f_score(model, unseen, unseen_walls) > 0.88
    scores = model.provenance["held_out"]
    assert scores["f"] > scores["base_f"] + 0.03 and scores["base"] == "Cell membranes"
    assert f"{scores['f']:.2f}, against {scores['base_f']:.2f}" in summary(model)


def test_steps_are_not_built_on_a_model_of_ridges_and_every_default_suits_them():
    def mosaic(seed):
        labels, walls = cells(seed)
        rng = np.random.default_rng(seed)
        colours = rng.permuted(np.tile(np.linspace(0.1, 0.9, 17), (3, 1)), axis=1).T
        return ndi.gaussian_filter(colours[labels], (1, 1, 0)) + rng.normal(0, 0.03, (SIDE, SIDE, 3)), labels, walls

    (image, _, walls), (unseen, labels, unseen_walls) = mosaic(0), mosaic(1)
    model = se.train(image, rough(walls))
    assert model.base is None or model.base.model is se.load_model("accurate")
    assert f_score(model, unseen, unseen_walls) > 0.9
    assert se.evaluate_objects(se.segment(unseen, model), labels).f1 > 0.8
    edges = se.detect_edges(unseen, model)
    length = sum(contour.length for contour in se.group_contours(edges.thin))
    assert 0.8 < length / np.count_nonzero(edges.thin > edges.threshold) < 1.25


def test_a_model_learns_the_scale_of_magnified_images():
    large, unseen = (ndi.zoom(image, 3, order=3) for image in (IMAGE, UNSEEN))
    model = se.train(large, np.kron(rough(WALLS), np.ones((3, 3), np.uint8)), base=None, settings=PREVIEW)
    edges = se.detect_edges(unseen, model)
    assert 2 <= model.scale == edges.scale <= 4
    found = ndi.maximum_filter(edges.thin > edges.threshold, 3)[1::3, 1::3]
    assert se.evaluate([found], [UNSEEN_WALLS], settings=se.EvaluateSettings(tolerance_px=3.0)).ods > 0.93
    assert se.detect_edges(UNSEEN, model, settings=se.DetectSettings(scale=0.5)).scale == model.scale / 2


def test_a_model_of_fine_cells_enlarges_them_as_its_base_would(shared_data):
    steel = load_task("steel")
    small = rescale(steel.images[0], 0.4, order=3, anti_aliasing=True)
    automatic = se.detect_edges(small, "membranes").scale
    assert automatic < 0.5
    model = se.train(small, resize(steel.strokes[0], small.shape, order=0, anti_aliasing=False), settings=PREVIEW)
    assert "line_width" not in model.provenance, "the lines must be too thin to follow"
    assert model.scale == automatic


def test_the_base_reads_the_stain_that_shows_the_walls():
    def stains(image):
        return np.array([ndi.gaussian_filter(np.random.default_rng(0).random(image.shape), 3), image])

    model = se.train(stains(IMAGE), rough(WALLS), channel_axis=0, settings=PREVIEW)
    assert model.base.channel == 1
    assert f_score(model, stains(UNSEEN), UNSEEN_WALLS, channel_axis=0) > 0.95


def test_a_model_of_ones_own_is_refined_and_stored_whole(tmp_path):
    se.save_model(blended(), tmp_path / "first")
    model = se.train(UNSEEN, rough(UNSEEN_WALLS), base=tmp_path / "first", settings=PREVIEW)
    se.save_model(model, tmp_path / "second")
    (tmp_path / "first").unlink()
    opened = se.load_model(tmp_path / "second")
    assert [layer.title for layer in opened.layers] == ["Trained model", "Trained model", "Cell membranes"]
    assert opened.layers[2] is not se.load_model("membranes")
    assert_array_equal(se.segment(IMAGE, opened), se.segment(IMAGE, model))


def test_a_file_that_has_lost_its_base_is_refused(tmp_path):
    se.save_model(blended(), tmp_path / "whole")
    with zipfile.ZipFile(tmp_path / "whole") as whole, zipfile.ZipFile(tmp_path / "cut", "w") as cut:
        for name in whole.namelist():
            if not name.startswith("base/"):
                cut.writestr(name, whole.read(name))
    with pytest.raises(se.SketchEdgesError, match="damaged"):
        se.load_model(tmp_path / "cut")


def test_a_base_that_cannot_read_the_images_is_refused():
    two = se.train(np.array([IMAGE, IMAGE.T]), rough(WALLS), channel_axis=0, base=None, settings=PREVIEW)
    with pytest.raises(se.SketchEdgesError, match=r"cannot be built on.*2 channels"):
        se.train(IMAGE, rough(WALLS), base=two)


def test_a_base_is_refused_with_a_recipe_that_would_leave_the_new_trees_unused():
    with pytest.raises(se.SketchEdgesError, match="needs a recipe with calibrate"):
        se.train(IMAGE, rough(WALLS), base="membranes", recipe=se.Recipe())


@pytest.mark.parametrize("scale", [1, 1.5])
def test_a_blend_is_the_same_in_tiles_and_lazily(scale):
    strip, settings = np.hstack([tissue(seed)[0][:90] for seed in range(2, 8)]), se.DetectSettings(scale=scale)
    whole = se.detect_edges(strip, blended(), settings=settings)
    assert (whole.thin > whole.threshold).sum() > 1000
    for image in (strip, da.from_array(strip)):
        tiled = se.detect_edges(image, blended(), settings=replace(settings, tile=400))
        assert_array_equal(np.asarray(tiled.probability), whole.probability)
        assert_array_equal(np.asarray(tiled.thin), whole.thin)


def test_a_blend_finds_the_surfaces_of_a_volume():
    radius = np.linalg.norm(np.indices((40, 40, 40)) - 19.5, axis=0)
    settings = se.DetectSettings(volume=True, scale=1)
    edges = se.detect_edges(np.exp(-((radius - 13) ** 2) / 6), blended(), settings=settings)
    found = radius[edges.thin > edges.threshold]
    assert len(found) > 1200 and np.abs(found - 13).max() < 2


def test_a_memory_changes_no_result():
    strokes, memory = rough(WALLS), Memory()
    with remembering(memory):
        se.train(IMAGE, strokes * (np.arange(SIDE) < 100), base=None, settings=PREVIEW)
        remembered = se.detect_edges(UNSEEN, se.train(IMAGE, strokes, base=None, settings=PREVIEW))
    afresh = se.detect_edges(UNSEEN, se.train(IMAGE, strokes, base=None, settings=PREVIEW))
    assert_array_equal(remembered.probability, afresh.probability)


def test_strokes_on_nothing_or_against_other_paint_are_left_out_and_named():
    image, strokes = np.pad(IMAGE, ((0, 80), (0, 0)), "reflect"), np.pad(rough(WALLS), ((0, 80), (0, 0)))
    image[200:] = np.random.default_rng(0).normal(0, 0.08, (72, SIDE))
    image[249:252] += 0.6
    strokes[219:222, 40:81] = strokes[244:247, 100:141] = 1
    strokes[248:253, 90:150] = 2
    with pytest.warns(se.SketchEdgesWarning) as advice:
        model = se.train(image, strokes, settings=PREVIEW)
    on_nothing, contradicted = (str(each.message) for each in advice)
    assert "no line or change beneath" in on_nothing and "(220, 6" in on_nothing
    assert '1 stroke along paint that says "not a boundary" was left out: at (250, 12' in contradicted
    assert f_score(model, UNSEEN, UNSEEN_WALLS) > 0.95


def test_strokes_that_all_lie_on_nothing_still_train():
    strokes = np.zeros((SIDE, SIDE), np.uint8)
    strokes[50:53, 20:170], strokes[100:103, 20:170] = 1, 2
    with pytest.warns(se.SketchEdgesWarning, match="in doubt"):
        model = se.train(np.random.default_rng(0).normal(size=strokes.shape), strokes, settings=PREVIEW)
    assert se.detect_edges(UNSEEN, model).thin.shape == UNSEEN.shape


def test_the_curve_is_linear_between_its_knots():
    rng = np.random.default_rng(0)
    knots, values = np.sort(rng.random(17, np.float32)), rng.uniform(-0.1, 1.1, (30, 20)).astype(np.float32)
    assert_allclose(Curve(knots).apply(values.T), np.interp(values.T, np.linspace(0, 1, 17), knots), atol=1e-6)


def test_f_of_a_complete_annotation_is_counted_from_its_crests():
    values, truth = np.zeros((2, 1, 40, 100), np.float32)
    values[0, 11, :75], values[0, 30, :25], truth[0, 10] = 0.8, 0.8, 1
    denied = ~ndi.binary_dilation(truth[0], iterations=3)
    tally = Evidence.of(values, values[0] > 0, truth > 0, denied, tolerance=1).tally()
    assert (tally.found(0.5), tally.drawn(0.5), tally.mistakes(0.5)) == (75, 100, 50)
    assert tally.f_score(0.5, None) == pytest.approx(0.75)


def test_what_one_photograph_taught_is_kept_to_pictures_like_it(tmp_path):
    photograph, other = data.astronaut()[::2, ::2], data.coffee()[::2, ::2]
    outlines = se.detect_edges(photograph, "fast").thin > 0.2
    se.save_model(se.train(photograph, outlines, "outlines", settings=PREVIEW), tmp_path / "model")
    model = se.load_model(tmp_path / "model")
    assert model.base.model.title == se.load_model("accurate").title and model.base.weight < 1
    for image, is_base in ((photograph[8:, 8:], False), (other, True)):
        assert np.array_equal(*(se.detect_edges(image, each).thin for each in (model, "accurate"))) == is_base


def test_a_named_base_outlasts_a_short_stroke_on_an_image_where_it_finds_nothing():
    image = np.random.default_rng(0).normal(0, 0.02, (96, 96))
    strokes = np.zeros(image.shape, np.uint8)
    strokes[30:58, 48], strokes[30:58, 20] = 1, 2
    assert not (se.detect_edges(image, "membranes").thin > 0.38).any()
    model = se.train(image, strokes, base="membranes", settings=replace(PREVIEW, snap=False))
    assert model.base.weight == 1 and f_score(model, UNSEEN, UNSEEN_WALLS) > 0.95


def test_corrections_do_not_unseat_a_good_base():
    def with_faint_walls(seed):
        walls = cells(seed)[1]
        is_faint = np.indices(walls.shape)[1] % 64 < 22
        noise = np.random.default_rng(seed).normal(0, 0.02, walls.shape)
        return ndi.gaussian_filter(walls * np.where(is_faint, 0.12, 3), 1.8) + noise, walls

    (image, walls), (unseen, unseen_walls) = with_faint_walls(0), with_faint_walls(1)
    edges = se.detect_edges(image, "membranes")
    missed = walls & ~ndi.binary_dilation(edges.thin > edges.threshold, iterations=4)
    assert missed.sum() > 120, "there must be something to correct"
    with pytest.warns(se.SketchEdgesWarning):
        model = se.train(image, ndi.binary_dilation(missed).astype(np.uint8), settings=PREVIEW)
    assert model.base.model is se.load_model("membranes") and model.base.weight >= 0.5
    assert f_score(model, unseen, unseen_walls) > f_score("membranes", unseen, unseen_walls) - 0.01


def test_missing_pixels_do_not_turn_strokes_off_their_lines():
    image = IMAGE.copy()
    image[:, 140:] = np.nan
    model = se.train(image, rough(WALLS), base=None, settings=PREVIEW)
    assert f_score(model, UNSEEN, UNSEEN_WALLS, 1.5) > 0.95


def test_a_named_base_that_is_of_no_use_decides_nothing():
    blind = replace(se.load_model("fast"), curve=Curve(np.zeros(2, np.float32)))
    with pytest.warns(se.SketchEdgesWarning, match="no better than chance"):
        model = se.train(IMAGE, rough(WALLS), base=blind, settings=PREVIEW)
    assert model.base is None and f_score(model, UNSEEN, UNSEEN_WALLS) > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_no_short_stroke_anywhere_unseats_the_model_that_suits(seed):
    row, column = np.random.default_rng(seed).integers(10, 160, 2)
    strokes = np.zeros(IMAGE.shape, np.uint8)
    strokes[row : row + 3, column : column + 5 * seed + 8] = 1
    with pytest.warns(se.SketchEdgesWarning):
        model = se.train(IMAGE, strokes, settings=PREVIEW)
    assert f_score(model, UNSEEN, UNSEEN_WALLS) > 0.98


def test_calibration_leaves_true_walls_well_above_the_threshold_at_a_fine_scale():
    image, labels, _ = generate_cells(0, (160, 160))
    walls = skeletonize(find_boundaries(labels))
    strokes = np.select([walls, ndi.distance_transform_edt(~walls) > 6], [1, 2]) * (np.arange(160) < 96)[:, None]
    model = se.train(image, strokes)
    assert model.scale < 1 and model.curve is not None
    # One cell is a twentieth of the image, so it is scored in each of its four turns.
    images, truths = ([np.rot90(values, turn) for turn in range(4)] for values in (image, labels))
    found = ([se.segment(one, each) for one in images] for each in ("membranes", model))
    before, after = (se.evaluate_objects(regions, truths).f1 for regions in found)
    assert after >= before


def test_a_base_that_needs_colour_is_refused_for_two_stains(grid):
    fast = se.load_model("fast")
    colour_only = replace(fast, recipe=replace(fast.recipe, also_grey=False))
    strokes = (grid > 0.8).astype("u1")
    strokes[15:25, 15:25] = 2
    with pytest.raises(se.SketchEdgesError, match=r"cannot be built on.*3 channels, but the image has 2"):
        se.train(np.array([grid, grid]), strokes, channel_axis=0, base=colour_only)
