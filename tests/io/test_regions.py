import json

import numpy as np
import pytest
import shapely
from numpy.testing import assert_array_equal
from roifile import roiread
from shapely.geometry import shape

import napari_sketchedges as se


def analysis_of(labels, **options):
    work = se.Analysis(np.ones(labels.shape, np.uint8), "fast", **options)
    work.take_labels(labels)
    return work


def features(work, folder):
    work.export("regions", folder / "a.geojson")
    return json.loads((folder / "a.geojson").read_text())["features"]


@pytest.mark.parametrize("seed", range(3))
def test_polygons_are_valid_and_hold_exactly_their_pixels_whatever_the_holes_and_pieces(tmp_path, seed):
    labels = np.random.default_rng(seed).choice([0, 1, 5], (30, 40), p=[0.15, 0.7, 0.15])
    found = features(analysis_of(labels, spacing=0.5), tmp_path)
    assert any(len(polygon) > 1 for polygon in found[0]["geometry"]["coordinates"])
    rows, columns = np.indices(labels.shape) + 0.5
    for feature, label in zip(found, (1, 5), strict=True):
        area, measured = shape(feature["geometry"]), feature["properties"]["measurements"]
        assert area.is_valid and all(polygon.exterior.is_ccw for polygon in area.geoms)
        assert_array_equal(shapely.contains_xy(area, columns, rows), labels == label)
        assert (measured["label"], measured["area µm^2"], measured["mean_intensity"]) == (label, area.area / 4, 1)


def test_a_volume_has_an_outline_a_slice_at_its_place_in_the_whole_image(tmp_path):
    labels = np.zeros((5, 20, 30), int)
    labels[1:3, 4:8, 10:20] = 2
    found = features(analysis_of(labels, settings=se.DetectSettings(volume=True)), tmp_path)
    assert [each["geometry"]["plane"]["z"] for each in found] == [1, 2]
    assert found[1]["properties"]["measurements"]["volume pixel^3"] == 80
    work = analysis_of(labels)
    work.area = np.s_[2:, 2:, 5:]
    (only,) = features(work, tmp_path)
    assert shape(only["geometry"]).bounds == (10, 4, 20, 8) and only["geometry"]["plane"]["z"] == 2


def test_no_regions_give_empty_files(tmp_path):
    work = analysis_of(np.zeros((2, 20, 30), int))
    work.export("regions", tmp_path / "a.zip")
    assert features(work, tmp_path) == [] == roiread(tmp_path / "a.zip")
