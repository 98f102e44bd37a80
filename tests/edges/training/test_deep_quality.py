"""The pretrained network is kept only where held-out annotation shows a gain."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_sketchedges as se
from benchmarks.common import load_task, score_task
from napari_sketchedges.core.memory import remembering
from napari_sketchedges.synthetic import generate_cells
from tests.edges.training.test_building_on import IMAGE, UNSEEN, WALLS, rough

DEEP = se.TrainSettings(quality="deep")


@pytest.mark.filterwarnings("ignore:1 stroke with no line")
def test_it_is_kept_on_cracks_where_it_lowers_the_error_and_is_saved_with_the_model(weights, shared_data, tmp_path):
    task = load_task("crackforest")
    some = slice(None, None, len(task.images) // 8)
    task = replace(task, images=task.images[some], truths=task.truths[some])
    with remembering():
        plain, deep = (se.train(task.train_images, task.strokes, settings=each) for each in (None, DEEP))
    se.save_model(deep, path := tmp_path / "cracks.sketchedges")
    assert se.load_model(path).is_pretrained and not plain.is_pretrained
    before, after = (score_task([se.detect_edges(i, model).thin for i in task.images], task) for model in (plain, path))
    assert before.ods < 0.93, "some of these cracks must be hard"
    assert after.ods > before.ods


def test_on_clean_walls_it_is_dropped_and_the_model_is_that_of_accurate(weights):
    with pytest.warns(se.SketchEdgesWarning, match="did not help"):
        deep = se.train(IMAGE, rough(WALLS), settings=DEEP)
    assert not deep.is_pretrained
    assert_array_equal(se.detect_edges(UNSEEN, deep).thin, se.detect_edges(UNSEEN, se.train(IMAGE, rough(WALLS))).thin)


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
