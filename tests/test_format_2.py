"""What release 0.2.0 saved still opens, and gives what it gave. `fixtures/make_format_2.py` made the files."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import napari_sketchedges as se

FOLDER = Path(__file__).with_name("fixtures") / "format_2"
EXPECTED = dict(np.load(FOLDER / "expected.npz"))


def test_the_models_hold_every_part():
    built, objects, deep = (se.load_model(FOLDER / f"{name}.sketchedges") for name in ("built", "objects", "deep"))
    assert built.booster and built.curve and built.base.model.merge and objects.interior and deep.booster.readout
    assert (built.scale, built.base.weight, built.base.dark, built.base.channel) == (0.84, 0.7, True, 1)


@pytest.mark.parametrize("model", ["built", "objects", "deep"])
def test_a_model_gives_the_maps_and_the_regions_that_it_gave(model):
    image, path = EXPECTED[f"{model} image"].astype(np.float32), FOLDER / f"{model}.sketchedges"
    # Another processor may round differently, above all in the network, and tip some samples over a threshold.
    for found, expected in zip(se.detect_edges(image, path).maps, EXPECTED[f"{model} maps"], strict=True):
        assert np.abs(found - expected).mean() < (0.2 if model == "deep" else 0.02) * expected.mean(dtype=float)
    if model != "deep":
        scores = se.evaluate_objects(se.segment(image, path), EXPECTED[f"{model} labels"])
        assert scores.true >= 3 and scores.f1 > 0.9


def test_an_analysis_finds_its_image_and_its_edits_can_be_made_again():
    work = se.Analysis.open(FOLDER / "rooms.sketchanalysis")
    assert_array_equal(work.labels, EXPECTED["labels"])
    assert_allclose(work.region_table["area"], EXPECTED["area"])
    inputs = work.inputs
    assert inputs.model.base and inputs.base.interior and inputs.calibration.cosines and not inputs.training.snap
    assert inputs.mask.shapes and inputs.strokes[0].shapes and inputs.steps[3][0].line and inputs.steps[3][0].overrules
    while work.undo():
        pass
    assert work.labels[1, 12, 8]
    while work.redo():
        pass
    assert not work.labels[1, 12, 8] and se.evaluate_objects(work.labels, EXPECTED["labels"]).f1 == 1
