import io
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.edges.model import Base, ModelInput
from napari_sketchedges.edges.model_file import describe_model

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_1 = FIXTURES / "format_1.sketchedges"


def rewritten(path, name, change):
    """Copy the format 1 file, passing one member through `change`."""
    with zipfile.ZipFile(FORMAT_1) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for member in source.namelist():
            target.writestr(member, change(source.read(member)) if member == name else source.read(member))
    return path


def in_array(change):
    def apply(content):
        np.save(buffer := io.BytesIO(), change(np.load(io.BytesIO(content))))
        return buffer.getvalue()

    return apply


def in_header(**values):
    return lambda content: json.dumps(json.loads(content) | values)


def test_a_file_of_format_1_gives_what_it_gave_when_released():
    frozen = np.load(FIXTURES / "format_1.npz")
    model = se.load_model(FORMAT_1)
    assert model.booster is not None
    edges = se.detect_edges(frozen["image"], model)
    # Another processor may round exp differently, and tip a few samples over a threshold.
    assert np.mean(np.abs(edges.probability - frozen["probability"]) > 0.002) < 0.01
    assert_allclose(edges.thin.sum(), frozen["thin"].sum(), rtol=0.005)


def test_saving_and_loading_changes_nothing(tmp_path):
    model, image = replace(se.load_model(FORMAT_1), title="=größe <b>"), np.load(FIXTURES / "format_1.npz")["image"]
    se.save_model(model, tmp_path / "é.sketchedges")
    again = se.load_model(str(tmp_path / "é.sketchedges"))
    assert (again.title, again.recipe, again.input, again.provenance) == (
        model.title,
        model.recipe,
        model.input,
        model.provenance,
    )
    assert_array_equal(se.detect_edges(image, again).probability, se.detect_edges(image, model).probability)
    assert describe_model(tmp_path / "é.sketchedges")["title"] == model.title


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path, model = tmp_path / "model.sketchedges", se.load_model(FORMAT_1)
    se.save_model(model, path)
    before = path.read_bytes()
    with pytest.raises(se.SketchEdgesError):
        se.save_model(replace(model, threshold=7.0), path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("name", "megabytes"), [("fast", 6), ("accurate", 10), ("membranes", 6)])
def test_the_bundled_models_are_small(name, megabytes):
    assert (Path(se.__file__).with_name("edges") / "models" / f"{name}.sketchedges").stat().st_size <= megabytes * 10**6


@pytest.mark.parametrize(
    "content", [b"", FORMAT_1.read_bytes()[:5000], pickle.dumps({"a": 1})], ids=["empty", "cut", "pickle"]
)
def test_a_foreign_or_truncated_file_is_refused(tmp_path, content):
    (tmp_path / "bad.sketchedges").write_bytes(content)
    with pytest.raises(se.SketchEdgesError, match=r"bad\.sketchedges.* is not a model file"):
        se.load_model(tmp_path / "bad.sketchedges")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", in_header(format=3), "format 3.*Upgrade"),
        ("model.json", in_header(format=2, parts=["future"]), "no part called 'future'. Upgrade"),
        ("model.json", in_header(recipe={"forest": {"patch": 10**9}}), "patch must be between"),
        ("model.json", in_header(recipe={"forest": {"future": 1}}), "'future'.*upgrade"),
        ("model.json", in_header(input={"count": 10**9, "colour": False, "channels": None}), "channels"),
        ("forest.trees.feature.npy", in_array(lambda a: np.where(a > 0, a + 10**6, a)), "feature that does not exist"),
        ("forest.trees.feature.npy", in_array(lambda a: np.roll(a, 1)), "do not form a tree"),
        ("forest.trees.sizes.npy", in_array(lambda a: a * 1000), "declared sizes"),
        ("forest.shape.npy", in_array(lambda a: a + np.uint16(30000)), "shape that does not exist"),
        ("forest.strength.npy", lambda content: content.replace(b"'shape': (", b"'shape':(9"), "wrong type or size"),
        ("forest.tokens.npy", in_array(lambda a: a.astype(object)), "wrong type or size"),
        ("booster.values.npy", in_array(lambda a: a * np.nan), "impossible numbers"),
        ("booster.channels.npy", in_array(lambda a: a + 5), "channels that do not exist"),
        ("booster.values.npy", lambda _: bytes(2**28), "limit"),
    ],
)
def test_damage_is_named(tmp_path, name, change, message):
    with pytest.raises(se.SketchEdgesError, match=message):
        se.load_model(rewritten(tmp_path / "bad.sketchedges", name, change))


def test_a_base_that_would_be_given_too_few_channels_is_refused(tmp_path):
    fast, path = se.load_model("fast"), tmp_path / "built.sketchedges"
    stains = replace(fast, input=ModelInput(5, False))
    se.save_model(replace(stains, base=Base(model=stains)), path)
    with pytest.raises(se.SketchEdgesError, match="base expects 5 channels, and would be given 1"):
        se.save_model(replace(stains, base=Base(model=stains, channel=0)), path)


def test_an_unknown_name_lists_the_bundled_models():
    with pytest.raises(se.SketchEdgesError, match=r'accurate, fast, membranes.*"fats"'):
        se.load_model("fats")
