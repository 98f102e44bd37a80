"""The bundled model of separate objects, and the choice among the bundled models."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage import data

import napari_sketchedges as se
from napari_sketchedges.synthetic import generate_cells, generate_objects


def discs(radius, noise=0.04):
    """Six discs, of which the first two touch, and their labels."""
    centres = radius * np.array([(2, 2), (2, 3.85), (2.2, 8), (6, 2.5), (6.5, 6), (5.5, 9.5)])
    rows, columns = np.indices((round(9 * radius), round(12 * radius)))
    distances = np.hypot(rows - centres[:, :1, None], columns - centres[:, 1:, None])
    labels = (distances.argmin(axis=0) + 1) * (distances.min(axis=0) < radius)
    image = ndi.gaussian_filter(1.0 * (labels > 0), max(radius / 12, 0.6))
    return image + np.random.default_rng(0).normal(0, noise, image.shape), labels


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("radius", [4, 12, 60])
def test_bright_or_dark_objects_of_any_size_are_found_and_parted(radius, sign):
    image, truth = discs(radius)
    assert ndi.label(truth > 0)[1] == 5
    work = se.Analysis(sign * image, "objects")
    assert se.evaluate_objects(work.labels, truth, settings=se.EvaluateSettings(iou=0.7)).f1 == 1
    assert (work.edges.scale > 2) == (radius == 60)


def test_a_white_scale_bar_does_not_turn_dark_objects_into_background():
    image = np.random.default_rng(1).normal(0, 0.04, (256, 256))
    image[10:82, 140:236] = -discs(8)[0]
    image[236:242, 10:70] = 1
    assert se.segment(image, "objects").max() == 6


def test_a_drawing_with_no_noise_gives_its_objects():
    truth = discs(12)[1]
    assert se.evaluate_objects(se.segment(truth > 0, "objects"), truth).f1 == 1


def test_a_few_objects_on_a_large_field_are_found_and_an_empty_field_has_none():
    field = np.random.default_rng(1).normal(0, 0.04, (400, 700))
    assert not se.segment(field, "objects").any()
    field[20:92, 30:126] = discs(8)[0]
    assert se.segment(field, "objects").max() == 6


def test_a_saturated_speck_changes_nothing_elsewhere():
    image, truth = discs(12)
    image = (600 * image + 200).astype(np.uint16)
    image[44:48, 70:74] = 65535
    assert se.evaluate_objects(se.segment(image, "objects"), truth).recall == 1


def test_each_kind_of_image_gets_its_model_bright_or_dark():
    for name, image in (
        ("accurate", data.chelsea()),
        ("accurate", data.camera()),
        ("membranes", generate_cells(5000, style="electron").image),
        ("membranes", generate_cells(5001, style="fluorescence").image),
        ("objects", generate_objects(5000, style="droplets").image),
        ("objects", data.coins()),
    ):
        assert se.suggest_model(image).model == se.suggest_model(image.max() - image).model == name


def test_a_huge_image_is_judged_by_a_few_windows_and_an_empty_one_gets_the_default(grid):
    read = []

    def chunk(block):
        read.append(block.size)
        return np.tile(grid[:, :120], (4, 4))

    huge = da.empty((48_000, 48_000), chunks=480, dtype="f4").map_blocks(chunk, meta=grid[:0, :0])
    assert se.suggest_model(huge).model == "membranes" and len(read) < 200
    for empty in (np.zeros((64, 64)), grid[:8, :8]):
        assert se.suggest_model(empty) == ("accurate", "It shows too little to judge by.")
