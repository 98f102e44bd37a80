import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.core.image.planes import as_planes
from napari_sketchedges.edges.training.fingerprints import was_trained_on
from napari_sketchedges.io.datasets import read_dataset
from napari_sketchedges.widgets.docks.contours import ContoursWidget
from napari_sketchedges.widgets.docks.detect import DetectWidget
from napari_sketchedges.widgets.docks.evaluate import EvaluateWidget
from napari_sketchedges.widgets.docks.train import TrainWidget
from napari_sketchedges.widgets.layers.annotating import pairs
from napari_sketchedges.widgets.workspace.library import LIBRARY

QUICK = se.TrainSettings(quality="preview")


@pytest.fixture
def dock(user):
    dock = user.open(TrainWidget)
    dock.form["quality"].value, dock.live.enabled.value = QUICK.quality, False
    return dock


def paint(user, dock, strokes):
    """Paint with the dock's own brushes, each label as one stroke."""
    for label, button in ((1, dock.painter.boundary), (2, dock.painter.not_boundary)):
        user.press(dock, button)
        layer = user.viewer.layers.selection.active
        assert layer.mode == "paint"
        if (strokes == label).any():
            layer.data_setitem(np.nonzero(strokes == label), layer.selected_label)
    user.wait()
    return layer


def choose(picker, layer):
    picker.box.value = str(layer.unique_id)


def score(model, image, walls, **options):
    thin = se.detect_edges(image, model, **options).thin
    return se.evaluate([thin], [walls], settings=se.EvaluateSettings(tolerance_px=2, thresholds=9)).ods


IN_A_NEW_PROCESS = """
import sys, numpy as np, napari_sketchedges as se
np.save(sys.argv[3], se.detect_edges(np.load(sys.argv[2]), sys.argv[1]).probability)
"""


def test_whole_loop(user, viewer, lattice, tmp_path):
    image, strokes, walls = lattice
    viewer.add_image(image, name="a")
    detect, dock = user.open(DetectWidget), user.open(TrainWidget)
    paint(user, dock, strokes)
    dock.title.value = "Walls"
    user.press(dock)
    assert detect.models.box.current_choice.startswith("Walls")
    user.press(detect)
    probability = viewer.layers["a probability"].data
    assert score(detect.workspace.model, image[64:], walls[64:]) > 0.9, "it finds walls that were not painted"

    dock.models.save(model := tmp_path / "walls.sketchedges")
    np.save(tmp_path / "in.npy", image)
    subprocess.run(
        [sys.executable, "-c", IN_A_NEW_PROCESS, model, tmp_path / "in.npy", tmp_path / "out.npy"], check=True
    )
    assert_array_equal(np.load(tmp_path / "out.npy"), probability)


def test_training_gives_the_model_of_the_api(user, viewer, dock, lattice):
    image, strokes, _ = lattice
    viewer.add_image(image)
    paint(user, dock, strokes)
    user.press(dock)
    ours, theirs = (se.detect_edges(image, m) for m in (LIBRARY.newest, se.train(image, strokes, settings=QUICK)))
    assert_array_equal(ours.probability, theirs.probability)


def test_annotation_fits_a_channel_first_image_and_has_keys(user, viewer, dock):
    viewer.add_image(np.zeros((3, 20, 30)), scale=(1, 2, 3), translate=(0, 5, 6), axis_labels="cyx", units="um")
    user.press(dock, dock.painter.boundary)
    layer = viewer.layers[-1]
    assert (layer.data.shape, layer.brush_size, layer.selected_label) == ((20, 30), 3, 1)
    assert_allclose(layer.data_to_world((1, 1)), (7, 9))
    keys = {str(key): action for key, action in layer.keymap.items()}
    for key, label in (("N", 2), ("B", 1)):
        keys[key](layer)
        assert layer.selected_label == label
    layer.brush_size = 5
    for key in "NB":
        keys[key](layer)
    assert layer.brush_size == 5


def test_live_preview_follows_strokes_and_undo_or_says_what_is_missing(user, viewer, dock, lattice):
    image, strokes, _ = lattice
    rows, columns = np.indices(image.shape)
    scratches = (np.abs(rows % 32 - 1) <= 1) & (rows > 40) & (np.abs(columns % 32 - 16) > 3)
    image = image + 0.2 * (rows > 40) * np.exp(-((rows % 32 - 1) ** 2) / 2) * (1.3 + np.cos(columns * 1.5))
    viewer.add_image(image, name="a")
    dock.live.enabled.value = dock.live.doubt.value = True
    layer = paint(user, dock, strokes)
    first = viewer.layers["a preview"].data.copy()
    assert first[70:].any()
    assert viewer.layers["a uncertainty"].data.shape == image.shape
    assert viewer.layers.selection.active is layer, "the brush stays in hand"

    layer.data_setitem(np.nonzero(scratches), 2)
    user.wait()
    assert viewer.layers["a preview"].data[scratches].sum() < first[scratches].sum() / 2
    layer.undo()
    user.wait()
    assert_array_equal(viewer.layers["a preview"].data, first)

    layer.data_setitem(np.nonzero(strokes == 1), 0)
    user.wait()
    assert "needs a boundary" in dock.status.text
    assert not viewer.layers["a preview"].visible
    layer.undo()
    user.wait()
    assert_array_equal(viewer.layers["a preview"].data, first)
    assert viewer.layers["a preview"].visible


def test_moving_the_view_redraws_without_refitting(user, viewer, dock, lattice):
    viewer.add_image(lattice[0], name="a")
    dock.live.enabled.value = True
    paint(user, dock, lattice[1])
    fitted = dock.live.fitted
    viewer.scene.camera.zoom = 20
    user.wait()
    assert viewer.layers["a preview"].data.shape < (40, 50)
    assert dock.live.fitted is fitted


def test_preview_follows_the_chosen_image_but_rests_while_the_dock_is_hidden(user, viewer, dock, lattice):
    first = viewer.add_image(lattice[0], name="a")
    dock.live.enabled.value = True
    paint(user, dock, lattice[1])
    dock.native.show()
    dock.native.hide()
    second = viewer.add_image(lattice[0].T, name="b")
    user.wait()
    assert "b preview" not in viewer.layers
    dock.native.show()
    for image in (first, second, first):
        choose(dock.image.picker, image)
        user.wait()
        assert [layer.name for layer in viewer.layers if layer.visible and "preview" in layer.name] == [
            f"{image.name} preview"
        ]
    dock.native.hide()


def test_closed_dock_no_longer_answers_strokes(user, viewer, dock, lattice):
    viewer.add_image(lattice[0], name="a")
    dock.live.enabled.value = True
    user.press(dock, dock.painter.boundary)
    dock.stop()
    viewer.layers["a strokes"].data_setitem(np.nonzero(lattice[1] == 1), 1)
    user.wait()
    assert not viewer.layers["a preview"].visible and dock.live.fitted is None


@pytest.mark.parametrize(("labels", "words"), [((), "nothing is painted"), ((2,), "needs a boundary")])
def test_too_little_paint_says_what_to_paint(user, viewer, dock, lattice, labels, words):
    viewer.add_image(lattice[0])
    assert "Press Boundary" in user.press(dock, fails=True)
    paint(user, dock, lattice[1] * np.isin(lattice[1], labels))
    assert words in user.press(dock, fails=True)


def test_boundaries_alone_train_with_advice(user, viewer, dock, lattice):
    viewer.add_image(lattice[0])
    paint(user, dock, lattice[1] == 1)
    assert "Background strokes" in user.press(dock)


def test_annotation_of_another_shape_names_both(user, viewer, dock, lattice):
    viewer.add_image(lattice[0])
    choose(dock.painter.annotation, viewer.add_labels(np.ones((5, 6), int)))
    message = user.press(dock, fails=True)
    assert "(5, 6)" in message
    assert "(128, 128)" in message


def test_failed_or_cancelled_run_keeps_strokes_and_model(user, viewer, dock, lattice):
    viewer.add_image(lattice[0])
    layer = paint(user, dock, lattice[1])
    user.press(dock)
    model = LIBRARY.newest
    dock.run.native.click()
    dock.status.cancel.native.click()
    user.wait()
    layer.data[0, 0] = 7
    assert "7" in user.press(dock, fails=True)
    assert LIBRARY.newest is model
    assert_array_equal(layer.data[1:], lattice[1][1:])


@pytest.mark.parametrize("form", ["outline mask", "region labels", "paths", "polygons"])
def test_every_kind_of_truth_trains(user, viewer, dock, lattice, form):
    image, _, walls = lattice
    viewer.add_image(image, name="a", scale=(2, 2))
    upper = (np.arange(128) < 64)[:, None]
    squares = [2 * np.array([[16, x], [16, x + 32], [48, x + 32], [48, x]]) for x in (16, 48, 80)]
    if form == "outline mask":
        truth = viewer.add_image(255 * (walls & upper).astype(np.uint8))
    elif form == "region labels":
        rows, columns = (np.mgrid[:128, :128] + 15) // 32
        truth = viewer.add_labels((1 + 5 * rows + columns) * upper * ~walls)
    else:
        truth = viewer.add_shapes(squares, shape_type=form[:-1])
    choose(dock.image.picker, viewer.layers["a"])
    choose(dock.painter.annotation, truth)
    dock.painter.kind.value = "regions" if form in ("region labels", "polygons") else "outlines"
    user.press(dock)
    assert score(LIBRARY.newest, image[68:], walls[68:]) > 0.8


def test_a_new_kind_never_reinterprets_earlier_annotations(user, viewer, dock, lattice):
    viewer.add_image(lattice[0], name="a")
    paint(user, dock, lattice[1])
    viewer.add_image(lattice[0], name="b")
    dock.painter.kind.value = "regions"
    user.press(dock, dock.painter.new)
    assert '"a strokes" holds strokes and "b regions" holds regions' in user.press(dock, fails=True)
    dock.painter.annotation.box.value = ""
    user.press(dock)


def test_several_images_and_slices_train_one_model(user, viewer, dock, lattice):
    image, strokes, _ = lattice
    viewer.add_image(image, name="a")
    paint(user, dock, strokes * (strokes == 1))
    stack, on_one_slice = np.stack([image] * 3), np.stack([0 * strokes, strokes * (strokes == 2), 0 * strokes])
    viewer.add_image(stack, name="b")
    paint(user, dock, on_one_slice)
    user.press(dock)
    expected = se.train([image, stack], [strokes * (strokes == 1), on_one_slice], settings=QUICK)
    assert_array_equal(*(se.detect_edges(image, model).thin for model in (expected, LIBRARY.newest)))


def test_channels_split_over_layers_are_read_together(user, viewer, dock, lattice):
    image, strokes, walls = lattice
    channels = np.random.default_rng(0).random((3, *image.shape), np.float32)
    channels[2] = image
    layers = viewer.add_image(channels, channel_axis=0, name=["a", "b", "c"])
    choose(dock.image.picker, layers[0])
    dock.image.menu.actions()[2].trigger()
    paint(user, dock, strokes)
    user.press(dock)
    detect = user.open(DetectWidget)
    choose(detect.image.picker, layers[0])
    user.press(detect)
    assert_array_equal(
        viewer.layers["a edges"].data > 0,
        (e := se.detect_edges(channels[::2], LIBRARY.newest, channel_axis=0)).thin >= e.threshold,
    )
    assert score(LIBRARY.newest, channels[::2], walls, channel_axis=0) > 0.8


def test_chosen_subset_is_stored_in_the_model(user, viewer, dock, lattice):
    image, strokes, _ = lattice
    channels = np.stack([0 * image, image, image.T, 0 * image, 0 * image])
    viewer.add_image(channels, axis_labels="cyx")
    dock.image.choose_channels([1, 2])
    paint(user, dock, strokes)
    user.press(dock)
    assert LIBRARY.newest.input.channels == (1, 2)
    viewer.add_image(channels, axis_labels="cyx", name="next")
    user.press(detect := user.open(DetectWidget))
    assert detect.image.channels.text == "channel 1, channel 2"


@pytest.mark.parametrize("what", ["edges", "contours"])
def test_accepting_adds_boundaries_spares_paint_and_can_be_undone(user, viewer, dock, discs, what):
    viewer.add_image(discs, name="a")
    button = getattr(dock.painter, f"accept_{what}")
    assert "first" in user.press(dock, button, fails=True)
    user.press(user.open(DetectWidget))
    user.press(user.open(ContoursWidget))
    refused = np.zeros(discs.shape, np.uint8)
    refused[:, 64:] = 2
    layer = paint(user, dock, refused)
    user.press(dock, button)
    radius = np.hypot(*(np.argwhere(layer.data == 1) - (48, 34)).T)
    assert np.count_nonzero(abs(radius - 22) < 2) > 100
    assert (layer.data[:, 64:] == 2).all()
    layer.undo()
    assert_array_equal(layer.data, refused)


def test_where_to_paint_next_moves_to_new_unpainted_places(user, viewer, dock, lattice):
    image, strokes, _ = lattice
    # Walls that fade out must pass through the threshold somewhere.
    viewer.add_image(image * np.linspace(1.3, 0, 128, dtype=np.float32)[:, None], name="a", translate=(1000, 0))
    dock.base.value = "none"
    paint(user, dock, strokes)
    centres = []
    for _ in range(2):
        user.press(dock, dock.guide.button)
        centres.append(np.rint(viewer.layers["a"].world_to_data(viewer.scene.camera.center)).astype(int))
        assert not strokes[tuple(centres[-1])]
    assert np.abs(centres[0] - centres[1]).max() > 24
    assert viewer.layers["a uncertainty"].data.max() > 0.5


def test_strokes_on_a_huge_image_cover_only_a_part(user, viewer, dock, lattice):
    image = lattice[0]
    huge = np.lib.stride_tricks.as_strided(np.tile(image[0], 256), (2**15, 2**15), (0, 4))
    viewer.add_image([huge, huge[::64, ::64]], name="a", contrast_limits=(0, 1))
    viewer.scene.camera.center, viewer.scene.camera.zoom = (20_000, 16_384), 2
    user.press(dock, dock.painter.boundary)
    layer = viewer.layers["a strokes"]
    assert max(layer.data.shape) <= 4096
    for column, label in ((16_384 + 16, 1), (16_384 + 32, 2)):
        for row in range(20_000, 20_120):
            layer.paint(layer.world_to_data((row, column)), label)
    user.press(dock)
    thin = se.detect_edges(huge[:32, :128], LIBRARY.newest).thin
    assert thin[:, 47:50].max() > 2 * thin[:, 26:38].max()
    assert was_trained_on(LIBRARY.newest, as_planes(huge), [np.s_[:1, :1]])


@pytest.mark.parametrize("route", ["button", "drop"])
def test_annotations_reopen_with_their_images(user, viewer, dock, lattice, tmp_path, route, plugins):
    image, strokes, _ = lattice
    placed = {"scale": (1, 0.5, 0.25), "translate": (0, 3, 4), "units": "um", "axis_labels": "cyx"}
    viewer.add_image(np.stack([image.T, image, 0 * image]), name="=a/b", **placed)
    dock.image.choose_channels([0, 1])
    paint(user, dock, strokes)
    user.press(dock)
    before = LIBRARY.newest
    dock.save_annotations(tmp_path)
    user.wait()
    viewer.layers.clear()

    dock.open_annotations(tmp_path) if route == "button" else viewer.open(tmp_path, plugin="napari-sketchedges")
    user.wait()
    ((reopened, annotation),) = pairs(viewer)
    assert_array_equal(annotation.data, strokes)
    assert_allclose([layer.data_to_world((2, 4)) for layer in (reopened, annotation)], [(4, 5)] * 2)
    user.press(dock)
    saved = read_dataset(tmp_path)
    for model in (LIBRARY.newest, se.train(saved.planes(), saved.annotations, settings=QUICK)):
        assert model.input == before.input
        assert_array_equal(*(se.detect_edges(saved.planes()[0], each).thin for each in (model, before)))


def test_tokens_are_shown_as_a_picture(user, dock):
    user.press(dock, dock.tokens_button)
    assert dock.tokens.native.pixmap().width() > 100


def test_evaluate_scores_as_the_api_does_and_applies_its_threshold(user, viewer, discs):
    viewer.add_image(discs, name="a")
    detect, dock = user.open(DetectWidget), user.open(EvaluateWidget)
    user.press(detect)
    assert "no truth" in user.press(dock, fails=True)
    labels = (discs > 125).astype(np.uint8) * (np.arange(128) < 64)
    viewer.add_labels(labels)
    dock.kind.value, dock.form["tolerance_px"].value = "regions", 2
    user.press(dock)
    limited = dock.scorer.latest.evaluation.scores.ods
    dock.limited.value = False
    assert "trained on" not in user.press(dock)

    from napari_sketchedges.annotations import as_truth
    from napari_sketchedges.evaluation import FALSE_ALARM, HIT

    thin = se.detect_edges(discs, "fast").thin
    expected = se.evaluate([thin], [as_truth(labels, "regions", complete=True)], settings=dock.form.value)
    assert dock.scorer.latest.evaluation.scores.ods == expected.ods != limited
    assert (viewer.layers["a matches"].data[:, :64] == HIT).sum() > 50
    assert HIT not in viewer.layers["a matches"].data[:, 64:]
    assert FALSE_ALARM in viewer.layers["a matches"].data
    user.press(dock, dock.apply)
    assert_array_equal(viewer.layers["a edges"].data, thin >= np.float32(expected.threshold))
    assert detect.threshold.value == pytest.approx(expected.threshold, abs=1e-5)


def test_best_threshold_applies_to_edges_that_were_corrected_by_hand(user, viewer, lattice):
    viewer.add_image(lattice[0], name="a")
    user.press(user.open(DetectWidget))
    viewer.layers["a edges"].paint((0, 0), 1)
    viewer.add_labels(lattice[2])
    user.press(dock := user.open(EvaluateWidget))
    user.press(dock, dock.apply)
    assert viewer.layers["a edges"].data[0, 0]


def test_evaluate_knows_the_images_of_a_model_trained_elsewhere(user, viewer, lattice, tmp_path):
    image, strokes, walls = lattice
    se.save_model(se.train(image, strokes, settings=QUICK), tmp_path / "m.sketchedges")
    LIBRARY.open(tmp_path / "m.sketchedges")
    viewer.add_image(image.astype(float))
    user.press(user.open(DetectWidget))
    viewer.add_labels(walls)
    assert "also trained on" in user.press(user.open(EvaluateWidget))


def test_evaluate_says_when_the_truth_was_trained_on(user, viewer, dock, lattice):
    image, strokes, walls = lattice
    viewer.add_image(image, name="a")
    paint(user, dock, strokes)
    user.press(dock)
    detect, evaluate = user.open(DetectWidget), user.open(EvaluateWidget)
    user.press(detect)
    assert "also trained on" in user.press(evaluate)
    viewer.add_image(image.T, name="b")
    user.press(detect)
    assert "same image" in user.press(evaluate, fails=True)
    viewer.add_labels(walls)
    assert "trained on" not in user.press(evaluate)


def test_the_preview_shows_snapped_strokes_and_regions_and_names_a_stroke_on_nothing(user, viewer, dock, lattice):
    image, strokes, walls = lattice
    image = np.vstack([image, np.random.default_rng(0).normal(0, 0.03, (64, 128))])
    viewer.add_image(image, name="a")
    rough, walls = (np.pad(each, ((0, 64), (0, 0))) for each in (np.roll(strokes, (3, 3), (0, 1)), walls))
    rough[164:167, 30:91] = 1
    dock.live.enabled.value = True
    layer = paint(user, dock, rough)
    assert "no line or change beneath was left out: at (165, 6" in dock.status.text
    dock.live.snapped.value = dock.live.regions.value = True
    user.wait()
    snapped = viewer.layers["a snapped"].data
    assert walls[snapped == 1].mean() > 0.85 and not walls[rough == 1].mean() > 0.2
    assert (rough[snapped == 2] == 1).all() and (snapped == 2).any()
    assert_array_equal(layer.data, rough)
    assert len(set(viewer.layers["a preview regions"].data[:128:31, ::31].ravel())) >= 21
    dock.live.regions.value = False
    user.wait()
    assert viewer.layers["a snapped"].visible and not viewer.layers["a preview regions"].visible


def test_the_base_is_chosen_in_the_dock_saved_with_the_analysis_and_scored(user, viewer, dock, lattice, tmp_path):
    image, strokes, walls = lattice
    viewer.add_image(image, name="a")
    paint(user, dock, np.where(walls & (np.arange(128) < 100), 1, strokes))
    dock.base.value = "none"
    user.press(dock)
    first = LIBRARY.newest
    assert first.base is None
    assert (
        "Held-out F, as far as strokes can tell, is" in dock.score.value
        and 'for "Cell membranes" alone' in dock.score.value
    )
    dock.base.value = LIBRARY.key_of(first)
    user.press(dock)
    assert LIBRARY.newest.base.model is first and 'Built on "My boundaries"' in dock.score.value
    dock.workspace.picture.analysis.save(tmp_path / "a.sketchanalysis")
    assert se.Analysis.open(tmp_path / "a.sketchanalysis").inputs.base.title == first.title
