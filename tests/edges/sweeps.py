"""Seeded property tests. `test_bounds.py` runs them in a process where numba checks every index."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numba import config

import napari_sketchedges as se
from napari_sketchedges.core.settings.detection import BUNDLED_MODELS

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format_1.sketchedges"
SIZES = [1, 2, 5, 7, 16, 17, 31, 33, 64]
TYPES = ["?", "u1", "i1", ">u2", "i2", "u4", "i8", "f2", "f4", ">f8"]


def assert_sound(edges, shape):
    for values in (edges.probability, edges.thin):
        assert (values.shape, values.dtype) == (shape, np.float32)
        assert ((values >= 0) & (values <= 1)).all()


def test_bounds_are_checked():
    assert config.BOUNDSCHECK


@pytest.mark.parametrize("model", BUNDLED_MODELS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (2, 2), (201, 40), (213, 9), (225, 35)])
def test_awkward_sizes(model, shape):
    edges = se.detect_edges(np.random.default_rng(0).random(shape), model)
    assert_sound(edges, shape)
    assert se.thin_edges(edges.probability).shape == se.find_regions(edges.probability).shape == shape
    assert all(len(contour.points) >= 2 for contour in se.group_contours(edges.thin))


@pytest.mark.parametrize("seed", range(90))
def test_any_shape_type_and_axes(seed, request):
    rng = np.random.default_rng(seed)
    shape = tuple(int(size) for size in (*rng.integers(1, 3, rng.integers(3)), *rng.choice(SIZES, 2)))
    model, axis = BUNDLED_MODELS[seed % len(BUNDLED_MODELS)], int(rng.integers(len(shape) + 1))
    if model == "deep":
        request.getfixturevalue("weights")
    channels = 1 if model in ("membranes", "objects") else int(rng.choice([1, 3]))
    image = rng.integers(0, 100, (*shape[:axis], channels, *shape[axis:])).astype(rng.choice(TYPES))
    if image.dtype.kind == "f":
        image[rng.random(image.shape) < 0.002] = rng.choice([np.nan, np.inf, -np.inf])
    settings = se.DetectSettings(scale=rng.choice([0, 1, 0.25, 0.7, 3, 8]), tile=rng.choice([0, 40]))
    assert_sound(se.detect_edges(image, model, settings=settings, channel_axis=axis), shape)


@pytest.mark.parametrize("seed", range(12))
def test_any_recipe(seed):
    rng = np.random.default_rng(seed)
    shrink = rng.choice([1, 2])
    stride = rng.choice([size for size in (1, 2, 4) if size >= shrink])
    forest = se.ForestSettings(
        patch=rng.integers(7, 22),
        cells=rng.integers(4),
        cell=rng.integers(2, 9),
        output=rng.integers(stride, 12),
        stride=stride,
        octaves=rng.integers(1, 4),
        trees=2,
        samples=300,
        features=40,
    )
    booster = se.BoosterSettings(
        rounds=3,
        directions=rng.integers(6),
        projection="pursuit" if seed % 4 == 1 else "save",
        finest_bin=rng.choice([2, 4]),
        descriptors=rng.integers(seed % 4 != 1, 4),
        context=("none", "near", "wide", "full")[rng.integers(4)],
        stride=rng.choice([1, 2, 4, 8]),
        rows=200,
        smoothing=2,
    )
    channels = se.ChannelSettings(shrink=shrink, ridges=seed % 3 == 0)
    recipe = se.Recipe(channels=channels, forest=forest, booster=booster if seed % 2 else None)
    labels = np.add.outer(np.arange(71) // 20 * 9, np.arange(83) // 25) + 1
    model = se.train(labels % 4 + rng.random(labels.shape), labels, "regions", recipe=recipe)
    for shape in rng.choice(SIZES, (4, 2)).tolist():
        assert_sound(se.detect_edges(rng.random(shape), model), tuple(shape))


def damage_header(content, rng):
    header = node = json.loads(content)
    while isinstance(node[key := rng.choice(list(node))], dict) and rng.random() < 0.9:
        node = node[key]
    node[key] = [None, -1, 0, 1, 2, 5, 64, 10**12, 0.5, True, "x", [], {}][rng.integers(13)]
    return json.dumps(header)


def damage_bytes(content, rng):
    damaged = np.frombuffer(content, np.uint8).copy()
    damaged[rng.integers(len(damaged), size=rng.integers(1, 4))] = rng.integers(256)
    return damaged.tobytes()


@pytest.mark.parametrize("seed", range(300))
def test_a_damaged_model_is_refused_or_harmless(seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "damaged.sketchedges"
    with zipfile.ZipFile(FORMAT_1) as source, zipfile.ZipFile(path, "w") as target:
        victim, damage = (
            (rng.choice(source.namelist()[1:]), damage_bytes) if seed % 2 else ("model.json", damage_header)
        )
        for name in source.namelist():
            target.writestr(name, damage(source.read(name), rng) if name == victim else source.read(name))
    if seed % 10 == 0:
        path.write_bytes(damage_bytes(FORMAT_1.read_bytes(), rng))
    try:
        edges = se.detect_edges(rng.random((33, 40, 3)), path)
    except se.SketchEdgesError:
        return
    assert_sound(edges, (33, 40))
