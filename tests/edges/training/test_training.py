from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage as ndi
from skimage.segmentation import find_boundaries

import napari_sketchedges as se
from napari_sketchedges.annotations import as_truth
from napari_sketchedges.core.image.planes import as_planes
from napari_sketchedges.edges.detection.prediction import reach
from napari_sketchedges.edges.examples import Example, split_in_two
from napari_sketchedges.edges.training.crops import BOOSTER_CONTEXT
from napari_sketchedges.edges.training.fingerprints import was_trained_on

PREVIEW = se.TrainSettings(quality="preview")
SIDE = 128


def tissue(seed):
    """Return a noisy image of bright walls, the cells' labels, and the walls."""
    rng = np.random.default_rng(seed)
    seeds = np.zeros((SIDE, SIDE), int)
    seeds[*rng.integers(0, SIDE, (2, 14))] = np.arange(1, 15)
    labels = seeds[*ndi.distance_transform_edt(seeds == 0, return_distances=False, return_indices=True)]
    walls = find_boundaries(labels)
    return ndi.gaussian_filter(walls * 1.0, 1) + rng.normal(0, 0.15, walls.shape), labels, walls


def strokes_for(walls, width=3):
    strokes = np.zeros(walls.shape, np.uint8)
    strokes[::16][ndi.distance_transform_edt(~walls)[::16] > 8] = 2
    strokes[:70][(ndi.distance_transform_edt(~walls) <= (width - 2) / 2)[:70]] = 1
    return strokes


def ods(thin, walls):
    return se.evaluate([thin], [[walls]], settings=se.EvaluateSettings(tolerance_px=3.0, thresholds=19)).ods


def score(model, image, walls, **keywords):
    return ods(se.detect_edges(image, model, **keywords).thin, walls)


IMAGE, LABELS, WALLS = tissue(0)
UNSEEN, _, UNSEEN_WALLS = tissue(1)


@pytest.mark.parametrize(
    ("kind", "annotation"),
    [
        ("strokes", strokes_for(WALLS)),
        ("strokes", strokes_for(WALLS, 9)),
        ("outlines", WALLS * np.uint8(255)),
        ("regions", LABELS),
    ],
)
def test_each_kind_of_truth_teaches_one_line_a_wall(kind, annotation):
    gradient = ndi.gaussian_gradient_magnitude(UNSEEN, 1.5)
    assert ods(se.thin_edges(gradient / gradient.max()), UNSEEN_WALLS) < 0.8, "a line at each side must score badly"
    assert score(se.train([IMAGE], [annotation], kind, base=None, settings=PREVIEW), UNSEEN, UNSEEN_WALLS) > 0.92


def test_the_full_model_has_a_booster_and_is_seeded():
    first, again, other = (
        se.train(IMAGE, strokes_for(WALLS), base=None, settings=se.TrainSettings(seed=seed)) for seed in (0, 0, 1)
    )
    assert first.booster is not None
    edges = se.detect_edges(UNSEEN, first)
    assert (
        se.evaluate(
            [edges.thin > edges.threshold], [[UNSEEN_WALLS]], settings=se.EvaluateSettings(tolerance_px=3.0)
        ).ods
        > 0.92
    )
    assert_array_equal(se.detect_edges(UNSEEN, again).probability, edges.probability)
    assert not np.array_equal(se.detect_edges(UNSEEN, other).probability, edges.probability)


@pytest.mark.parametrize("quality", ["accurate", "fast", "preview"])
def test_tiled_equals_whole_with_a_trained_model(quality):
    model = se.train(IMAGE, strokes_for(WALLS), base=None, settings=se.TrainSettings(quality=quality))
    assert (model.booster is not None) == (quality == "accurate")
    assert reach(model) <= BOOSTER_CONTEXT, "training must have kept all the surroundings that the model reads"
    strip = np.hstack([tissue(seed)[0] for seed in range(2, 8)])[:101, :-3]
    assert strip.shape[1] > 2 * reach(model) + 400, "some tile must be cut off on both sides"
    for image in (strip, strip.T):
        whole, tiled = (se.detect_edges(image, model, settings=se.DetectSettings(tile=tile)) for tile in (4096, 90))
        assert (whole.thin > whole.threshold).sum() > 1000
        assert_array_equal(tiled.probability, whole.probability)
        assert_array_equal(tiled.thin, whole.thin)


def five_channels(image, seed):
    channels = np.random.default_rng(seed).normal(size=(5, SIDE, SIDE))
    channels[3] = image / 100
    return channels


def test_a_boundary_in_one_of_five_channels_is_found():
    model = se.train(five_channels(IMAGE, 2), strokes_for(WALLS), channel_axis=0)
    assert 3 in model.booster.channels
    assert score(model, five_channels(UNSEEN, 3), UNSEEN_WALLS, channel_axis=0) > 0.9
    with pytest.raises(se.SketchEdgesError, match="trained on 5 channels, but the image has 2"):
        se.detect_edges(np.array([UNSEEN, UNSEEN]), model, channel_axis=0)


def test_the_model_remembers_its_choice_of_channels():
    model = se.train(five_channels(IMAGE, 2), strokes_for(WALLS), channel_axis=0, channels=[3, 0], settings=PREVIEW)
    image = five_channels(UNSEEN, 3)
    assert model.input.channels == (3, 0)
    assert score(model, image, UNSEEN_WALLS, channel_axis=0) > 0.9
    assert_array_equal(*(se.detect_edges(same, model, channel_axis=0).thin for same in (image, image[[3, 0]])))


def test_strokes_on_one_slice_of_a_stack():
    strokes = np.array([0 * LABELS, strokes_for(WALLS), 0 * LABELS])
    assert (
        score(se.train(np.array([UNSEEN.T, IMAGE, UNSEEN.T]), strokes, settings=PREVIEW), UNSEEN, UNSEEN_WALLS) > 0.92
    )


def test_one_short_boundary_stroke_trains_with_advice():
    image = np.random.default_rng(0).normal(0, 0.1, (64, 64))
    image[30:33] += 1
    strokes = np.zeros((64, 64), np.uint8)
    strokes[31, 10:25] = 1
    with pytest.warns(se.SketchEdgesWarning, match="help"):
        edges = se.detect_edges(image, se.train(image, strokes))
    found = edges.thin > edges.threshold
    assert found[30:33].sum() == found.sum() > 55


def test_the_cost_follows_the_strokes():
    class Counting:
        dtype, chunks, ndim, pixels = IMAGE.dtype, (SIDE, SIDE), 2, 0

        def __init__(self, side):
            self.shape = side, side

        def __getitem__(self, window):
            rows, columns = (np.arange(self.shape[0])[span] % SIDE for span in window)
            self.pixels += len(rows) * len(columns)
            return IMAGE[np.ix_(rows, columns)]

    def pixels_read(side, **keywords):
        image, strokes = Counting(side), np.zeros((side, side), np.uint8)
        strokes[1024 : 1024 + SIDE, :SIDE] = strokes_for(WALLS)
        model = se.train([image], [strokes], settings=PREVIEW, **keywords)
        assert score(model, UNSEEN, UNSEEN_WALLS) > 0.92
        return image.pixels, model

    (small, model), (large, _) = pixels_read(2048), pixels_read(8192)
    assert large < 1.2 * small, "models are judged on the blocks that hold strokes"
    assert pixels_read(8192, recipe=model.recipe)[0] < 0.1 * 8192**2


def test_a_forest_that_classifies_single_pixels_as_in_the_report_trains():
    forest = se.ForestSettings(
        patch=15, cells=3, cell=5, tokens=1, off_centre=0, output=1, stride=1, alternate=False, samples=2000, blur=2.0
    )
    recipe = se.Recipe(channels=se.ChannelSettings(shrink=1, normalise=False), forest=forest)
    assert score(se.train(IMAGE, LABELS, "regions", recipe=recipe), UNSEEN, UNSEEN_WALLS) > 0.85


@pytest.mark.parametrize("count", [1, 20])
def test_the_folds_share_no_pixel_and_lose_none(count):
    examples = [Example(np.full((1, SIDE, SIDE), index), False, WALLS[None], LABELS > 3) for index in range(count)]
    uses = np.zeros((2, count, SIDE, SIDE), int)
    for fold, half in enumerate(split_in_two(examples)):
        for example in half:
            uses[fold, example.pixels.flat[0]] += example.known
    assert uses.any(axis=(1, 2, 3)).all()
    assert (uses.sum(axis=0) == (LABELS > 3)).all()


def test_the_crops_of_one_image_share_a_fold_where_there_are_many_images():
    indices = [0, 0, *range(1, 20)]
    halves = split_in_two([Example(IMAGE[None], False, WALLS[None], LABELS > 3, index) for index in indices])
    assert [{example.image_index % 2 for example in half} for half in halves] == [{0}, {1}]


@pytest.mark.parametrize(
    ("images", "annotations", "kind", "message"),
    [
        ([IMAGE], [0 * LABELS], "strokes", "[Pp]aint"),
        ([IMAGE], [WALLS * 2], "strokes", "[Pp]aint"),
        ([IMAGE], [WALLS[:50]], "outlines", "50"),
        ([IMAGE, IMAGE], [WALLS], "outlines", "got 2 and 1"),
        ([IMAGE, np.dstack([IMAGE] * 3)], [WALLS, WALLS], "outlines", "some have 1 and some 3"),
        ([IMAGE * np.nan], [WALLS], "outlines", "missing"),
        ([0 * IMAGE], [WALLS], "outlines", "blank"),
        ([IMAGE, IMAGE], WALLS, "outlines", "got 2 and 1"),
        ([IMAGE], [WALLS], "scribbles", "kind must be one of"),
    ],
)
def test_bad_input_says_what_to_do(images, annotations, kind, message):
    with pytest.raises(se.SketchEdgesError, match=message):
        se.train(images, annotations, kind)


def test_annotation_past_the_memory_budget_is_sampled_with_a_warning(monkeypatch):
    monkeypatch.setattr("napari_sketchedges.edges.training.selection._MAX_GREY_PIXELS", SIDE**2)
    with pytest.warns(se.SketchEdgesWarning, match="25%"):
        model = se.train([IMAGE] * 4, [LABELS] * 4, "regions", settings=se.TrainSettings(quality="fast"))
    assert model.provenance["boundary_pixels"] < WALLS.sum()


@pytest.mark.parametrize("seed", range(3))
def test_background_paint_never_crowds_the_boundaries_out_of_the_memory_budget(seed, monkeypatch):
    monkeypatch.setattr("napari_sketchedges.edges.training.selection._MAX_GREY_PIXELS", 8 * 2 * SIDE**2)
    background = 2 * (ndi.distance_transform_edt(~WALLS) > 6)
    annotations = [background] * 30 + [strokes_for(WALLS)]
    model = se.train([IMAGE.copy() for _ in annotations], annotations, settings=replace(PREVIEW, seed=seed))
    assert len(model.provenance["fingerprints"]) == 2, "only two of the images may fit"
    assert score(model, UNSEEN, UNSEEN_WALLS) > 0.9


def test_a_stored_order_of_channels_holds_for_files_too():
    image = five_channels(IMAGE, 2)[2:4]
    model = se.train(image, strokes_for(WALLS), channel_axis=0, channels=[1, 0], settings=PREVIEW)
    assert_array_equal(
        se.detect_edges(as_planes(image, 0), model).thin, se.detect_edges(image, model, channel_axis=0).thin
    )


AREA = np.s_[20:100, 30:120]


def test_an_annotation_of_an_area_trains_as_that_truth_in_the_whole_image():
    image = IMAGE.copy()
    image[:10] += 3  # So that the whole has another range than the area.
    part = as_truth(WALLS[AREA], "outlines", complete=True)
    boundaries, known = np.zeros((1, SIDE, SIDE), bool), np.zeros((SIDE, SIDE), bool)
    boundaries[0][AREA], known[AREA] = part.boundaries[0], True
    settings = se.TrainSettings(quality="preview", complete=True)
    model = se.train(image, WALLS[AREA], "outlines", areas=AREA, settings=settings)
    expected = se.train(image, se.Truth(boundaries, known), "outlines", settings=settings)
    assert_array_equal(*(se.detect_edges(UNSEEN, each).probability for each in (model, expected)))
    assert model.provenance == expected.provenance


def test_an_area_of_a_stack_is_fingerprinted_in_its_own_plane():
    stack, areas = np.array([UNSEEN, IMAGE]), [np.s_[1:, :, :64], None]
    model = se.train([stack, IMAGE.T], [LABELS[None, :, :64], LABELS.T], "regions", areas=areas, settings=PREVIEW)
    seen = [was_trained_on(model, as_planes(plane), [AREA]) for plane in (UNSEEN, IMAGE, IMAGE.T)]
    assert seen == [False, True, True]


@pytest.mark.parametrize(
    ("areas", "message"),
    [(np.s_[:80], "An area is a box"), (np.s_[::2, :], "box"), (np.s_[:50, :], "50"), ([AREA, AREA], "has 2")],
)
def test_a_bad_area_says_what_to_do(areas, message):
    with pytest.raises(se.SketchEdgesError, match=message):
        se.train(IMAGE, WALLS[AREA], "outlines", areas=areas)


def test_nothing_under_a_mask_is_learnt():
    mask = np.ones((SIDE, SIDE), bool)
    mask[:, 80:] = False
    known = np.ones_like(mask)
    truth = as_truth(WALLS, "outlines", complete=True).boundaries
    models = [
        se.train(replace(as_planes(image), mask=mask), se.Truth(lines, known), "outlines", settings=PREVIEW)
        for image, lines in [(IMAGE, truth), (np.where(mask, IMAGE, 9 * UNSEEN), np.where(mask, truth, UNSEEN_WALLS))]
    ]
    assert_array_equal(*(se.detect_edges(UNSEEN, model).probability for model in models))
    with pytest.raises(se.SketchEdgesError, match="mask leaves out"):
        se.train(replace(as_planes(IMAGE), mask=mask), se.Truth(truth, ~mask), "outlines")
