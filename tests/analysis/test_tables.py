import csv
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

import napari_sketchedges as se


def test_tables_are_kept_until_an_edit_the_mask_or_the_pixel_size_changes(work):
    work.calibrate(0.5)
    walls, size = work.walls, work.grain_size
    assert work.walls is walls and work.grain_size is size and work.lines is work.lines
    assert len(walls.polylines) >= 17 and np.median(walls.table["confidence"]) > 0.5
    assert size.count == 6
    work.join((60, 60), (60, 100))
    assert len(work.walls.polylines) < len(walls.polylines) and work.grain_size.count == 5
    work.undo()
    length = work.lines.totals["length"]
    work.calibrate(1000, "nm")
    assert work.grain_size.planimetric == pytest.approx(size.planimetric - 2)
    assert_allclose(work.walls.table["length"], 2000 * walls.table["length"])
    assert work.lines.totals["length"] == pytest.approx(2000 * length)
    work.mask = np.broadcast_to(np.arange(160) < 100, work.shape)
    assert work.grain_size.table["field_area_mm2"] == pytest.approx([120 * 100 / 1e6])
    assert work.walls.table["centroid_x"].max() < 100_000 > work.lines.table["centroid_x"].max()


def test_a_grain_size_asks_for_the_pixel_size_before_any_work_and_keeps_the_border_grains(work):
    with pytest.raises(se.SketchEdgesError, match="Set the pixel size"):
        _ = work.grain_size
    assert not work.results.known("detected")
    work.calibrate(1)
    work.settings = se.RegionSettings(drop_border=True)
    assert len(work.region_table["label"]) == 2 and work.grain_size.count == 6


def test_the_lines_of_a_grid_have_its_length_and_its_width(work):
    totals = work.lines.totals
    assert totals["length"] == pytest.approx(2 * 160 + 3 * 120, rel=0.04) and totals["junctions"] == 6
    assert totals["mean_width"] == pytest.approx(2.355 * 1.2, abs=0.5)


def test_an_area_keeps_the_positions_of_the_whole_image(work):
    work.area = np.s_[50:, 90:]
    for found in (work.walls, work.lines):
        assert found.table["centroid_x"].min() > 90 < min(line.points[:, 1].min() for line in found.polylines) + 1


@pytest.mark.parametrize("volume", [False, True])
def test_labels_from_elsewhere_get_every_channel_and_the_time_with_no_detection(tmp_path, volume):
    image = np.arange(3 * 2 * 2, dtype=np.uint8).reshape(3, 2, 2, 1, 1) * np.ones((20, 21), np.uint8)
    metadata = {"axes": "TZCYX", "finterval": 30, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", image, imagej=True, resolution=(2, 2), metadata=metadata)
    labels = np.zeros((3, 2, 20, 21), int)
    labels[1:, ..., :10], labels[1:, ..., 11:] = 4, 9
    work = se.Analysis(tmp_path / "a.tif", "membranes", channels=[0], settings=se.DetectSettings(volume=volume))
    work.take_labels(labels)
    cells, walls = work.region_table, work.walls.table
    assert set(cells["neighbour_labels"]) == {"[4]", "[9]"} and "confidence" not in walls
    assert walls["time"].tolist() == ([30, 60] if volume else [30, 30, 60, 60])
    assert walls["mean_intensity_1"].tolist() == ([6, 10] if volume else [5, 7, 9, 11])
    assert cells["mean_intensity_1"][::2].tolist() == walls["mean_intensity_1"].tolist()
    assert work.grain_size.table["time"].tolist() == [0, 0, 30, 30, 60, 60] and not work.results.known("detected")


def test_alpha_and_an_edge_map_are_no_intensities(rooms):
    assert not any("intensity" in name for name in se.Analysis(rooms, None).region_table)
    work = se.Analysis(np.full((40, 40, 4), 255, np.uint8))
    work.take_labels(np.ones((40, 40)))
    assert "mean_intensity_2" in work.region_table and "mean_intensity_3" not in work.region_table


@pytest.mark.parametrize(("product", "column"), [("walls", "length"), ("lines", "length"), ("grains", "G_intercept")])
def test_each_table_is_saved_as_csv_alone(work, tmp_path, product, column):
    work.calibrate(0.5)
    work.export(product, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        saved = [float(row[column]) for row in csv.DictReader(file)]
    assert saved == getattr(work, {"grains": "grain_size"}.get(product, product)).table[column].tolist()
    with pytest.raises(se.SketchEdgesError, match=r"saved as \.csv"):
        work.export(product, tmp_path / "a.tif")


def test_widths_are_measured_in_the_channel_that_the_model_chose(grid):
    membranes = se.load_model("membranes")
    model = replace(membranes, input=replace(membranes.input, channels=(1,)))
    stains = np.array([30 * gaussian_filter(grid, 3), grid])
    alone, both = se.Analysis(grid, membranes), se.Analysis(stains, model, channel_axis=0)
    assert both.lines.totals["length"] == alone.lines.totals["length"] > 0
    assert both.lines.totals["mean_width"] == alone.lines.totals["mean_width"]


def test_nan_in_a_mask_leaves_out_whether_it_is_lazy_or_not(grid):
    mask = np.where(np.indices(grid.shape)[1] < 50, np.nan, 1)
    for given in (mask, da.from_array(mask)):
        assert np.array_equal(se.Analysis(grid, mask=given).mask, mask == 1)


@pytest.fixture
def comb():
    """Another tool's map of a line 280 long, with seven teeth of 15, and a speck of 15 that touches nothing."""
    edges = np.zeros((100, 300), np.float32)
    edges[50, 10:291], edges[51:66, 30:290:40], edges[20, 100:116] = 0.9, 0.6, 0.6
    return edges


@pytest.mark.parametrize("area", [None, np.s_[1:2, 10:90, 5:300]])
def test_side_branches_too_short_to_be_contours_count_in_the_length(comb, area):
    work = se.Analysis(np.stack([0 * comb, comb]), None)
    work.area = area
    assert [round(contour.length) for contour in work.contours] == [280]
    assert work.lines.totals["length"] == pytest.approx(280 + 7 * 15, rel=0.01) and work.lines.totals["junctions"] == 7
    work.settings = replace(work.settings, threshold=0.7)
    assert work.lines.totals["length"] == pytest.approx(280, rel=0.01)


def test_a_contour_that_is_filtered_out_does_not_come_back_as_a_side_branch(comb):
    comb[20:50, 50] = 0.9
    work = se.Analysis(comb, None)
    assert len(work.contours) == 2 and work.lines.totals["length"] == pytest.approx(415, rel=0.01)
    work.settings = se.ContourFilter(min_length=50)
    assert work.lines.totals["length"] == pytest.approx(385, rel=0.01)
