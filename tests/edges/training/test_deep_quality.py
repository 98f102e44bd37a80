"""The pretrained network is kept only where held-out annotation shows a gain."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.core.memory import remembering
from napari_sketchedges.synthetic import generate_cells
from tests.edges.training.test_building_on import IMAGE, UNSEEN, UNSEEN_WALLS, WALLS, f_score, rough

DEEP = se.TrainSettings(quality="deep")


def test_it_is_kept_where_held_out_strokes_show_a_gain_and_is_saved_with_the_model(weights, tmp_path, monkeypatch):
    image, strokes = IMAGE[:128, :128], rough(WALLS)[:128, :128]
    with remembering():
        monkeypatch.setattr("napari_sketchedges.edges.training.learning._LEAST_GAIN", -np.inf)
        kept = se.train(image, strokes, base=None, settings=DEEP)
        monkeypatch.setattr("napari_sketchedges.edges.training.learning._LEAST_GAIN", np.inf)
        with pytest.warns(se.SketchEdgesWarning, match="did not help"):
            dropped = se.train(image, strokes, base=None, settings=DEEP)
        plain = se.train(image, strokes, base=None)
    se.save_model(kept, path := tmp_path / "deep.sketchedges")
    assert se.load_model(path).is_pretrained and not dropped.is_pretrained
    assert f_score(path, UNSEEN, UNSEEN_WALLS) > 0.95
    assert_array_equal(se.detect_edges(UNSEEN, dropped).thin, se.detect_edges(UNSEEN, plain).thin)


def test_it_is_dropped_where_the_base_leaves_nothing_to_learn(weights):
    with pytest.warns(se.SketchEdgesWarning, match="did not help"):
        assert not se.train(IMAGE[:96, :128], rough(WALLS)[:96, :128], settings=DEEP).is_pretrained


@pytest.mark.parametrize(("stains", "stride"), [(1, 7), (2, 14), (5, 14)])
def test_a_recipe_learns_to_paint_from_any_channels(weights, stains, stride):
    def image(cells):
        return cells.image * np.linspace(0.5, 1, stains)[:, None, None]

    cells, unseen = (generate_cells(seed, (150, 130), style="fluorescence") for seed in (1, 2))
    recipe = se.Recipe(
        forest=se.ForestSettings(patch=12, cells=0, trees=2, samples=1000, features=50),
        booster=se.BoosterSettings(directions=0, context="none", passes=1, rounds=10, depth=3, rows=1000),
        pretrained=se.PretrainedSettings(last_layer=3, stride=stride, components=16),
    )
    model = se.train(
        image(cells), cells.labels, "regions", recipe=recipe, channel_axis=0, settings=se.TrainSettings(complete=True)
    )
    assert model.booster.readout.painter.weights.any()
    thin = se.detect_edges(image(unseen), model, channel_axis=0, settings=se.DetectSettings(scale=1)).thin
    assert se.evaluate([thin], [[unseen.walls]], settings=se.EvaluateSettings(tolerance_px=3.0)).ods > 0.6
