from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.edges.detection.detector import Detector


@pytest.fixture
def detections(monkeypatch):
    calls, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *a, **k: calls.append(a[1:2]) or detect(*a, **k))
    return calls


def test_results_are_those_of_the_functions(work, grid):
    edges = se.detect_edges(grid, "membranes")
    assert_array_equal(work.edges.thin, edges.thin)
    assert_array_equal(work.labels, se.find_regions(edges.probability, scale=edges.scale))
    assert_array_equal(se.segment(grid, "membranes"), work.labels)
    assert work.labels.max() == 12
    for ours, theirs in zip(work.contours, se.group_contours(edges.thin, scale=edges.scale), strict=True):
        assert_array_equal(ours.points, theirs.points)


def test_only_what_lies_below_a_change_is_made_again(work, detections):
    labels, contours = work.labels, work.results.grouped()
    work.calibrate(0.5)
    work.settings = replace(work.settings, threshold=0.7)
    work.settings = se.ContourFilter(strongest=1)
    assert work.labels is labels and work.results.grouped() is contours
    assert (work.edges.threshold, len(work.contours)) == (0.7, 1)
    work.settings = se.RegionSettings(min_size=3000)
    assert work.labels.max() < 12 and len(detections) == 1
    work.model = "fast"
    assert work.edges.threshold == se.load_model("fast").threshold and len(detections) == 2


def test_results_cannot_be_changed_behind_its_back(work, grid):
    for array in (work.labels, work.edges.thin):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 9
    assert se.segment(grid, "membranes").flags.writeable


def test_an_area_is_that_part_of_the_whole_with_positions_in_the_whole(work, detections):
    whole = work.edges.probability
    work.area = np.s_[40:, 80:]
    assert_array_equal(work.edges.probability, whole[40:, 80:])
    assert len(detections) == 1
    assert work.region_table["centroid_x"].min() > 80
    assert min(contour.points[:, 1].min() for contour in work.contours) >= 80
    with pytest.raises(se.SketchEdgesError, match="An area is a box"):
        work.area = np.s_[500:, :]


@pytest.mark.parametrize("how", ["mask", "nan"])
def test_what_is_left_out_is_0_and_cells_do_not_meet_through_it(grid, how):
    kept = np.broadcast_to(np.arange(160) < 100, grid.shape)
    work = (
        se.Analysis(grid, "membranes", mask=kept)
        if how == "mask"
        else se.Analysis(np.where(kept, grid, np.nan), "membranes")
    )
    assert_array_equal(work.labels > 0, kept)
    assert len(set(work.labels[[20, 60, 100], 90])) == 3
    assert_allclose(np.sort(work.region_table["area"]), [800] * 3 + [1600] * 6, rtol=0.08)
    assert not work.edges.thin[~kept].any()


def test_a_strip_that_is_left_out_parts_the_cells_on_its_two_sides(work):
    kept = np.ones((120, 160), bool)
    kept[:, 58:62] = False
    assert work.labels[20, 50] == work.labels[20, 70]
    work.mask = kept
    assert len(work.region_table["label"]) == 15
    work.mask = np.zeros_like(kept)
    assert not work.labels.any() and not len(work.region_table["label"])


def test_pixels_under_the_mask_change_nothing_and_one_plane_serves_a_stack(grid):
    kept = np.broadcast_to(np.arange(120)[:, None] < 100, grid.shape)
    spoilt = np.where(kept, grid, 1e4 * np.random.default_rng(0).random(grid.shape)).astype(np.float32)
    clean, dirty = (se.segment(np.stack([each] * 2), "membranes", mask=kept) for each in (grid, spoilt))
    assert_array_equal(clean, dirty)
    assert_array_equal(clean > 0, [kept] * 2)
    with pytest.raises(se.SketchEdgesError, match=r"\(120, 160\).*\(5, 6\)"):
        se.Analysis(grid, mask=np.ones((5, 6)))


def test_pixel_size_is_typed_or_read_off_a_scale_bar(work):
    pixels = work.region_table["area"], work.contour_table["length"]
    work.calibrate_by_bar((100, 10), (100, 60), 100, "nm")
    assert (work.spacing, work.unit) == ((2, 2), "nm")
    assert_allclose(work.region_table["area"], 4 * pixels[0])
    assert_allclose(work.contour_table["length"], 2 * pixels[1])
    for bad in (0, (1, -1), "wide", (1, 1, 1, 1), np.nan):
        with pytest.raises(se.SketchEdgesError, match="spacing"):
            work.calibrate(bad)
    with pytest.raises(se.SketchEdgesError, match="furlong"):
        work.calibrate(1, "furlong")
    with pytest.raises(se.SketchEdgesError, match="scale bar"):
        work.calibrate_by_bar((5, 5), (5, 5), 10)
    assert work.spacing == (2, 2)


def test_shear_is_measured_as_it_is_seen():
    matrix = np.array([[1, 0], [0.5, 1]])
    rows, columns = matrix @ np.mgrid[-60:60, -60:60].reshape(2, -1)
    disc = (np.hypot(rows, columns) < 30).reshape(120, 120)
    work = se.Analysis(disc, None, spacing=matrix)
    work.take_labels(disc)
    table = work.region_table
    found = [table[name][0] for name in ("area", "perimeter", "major_axis", "minor_axis")]
    assert_allclose(found, [np.pi * 900, np.pi * 60, 60, 60], rtol=0.02)


def test_a_file_brings_its_axes_and_pixel_size(grid, tmp_path):
    about = {"axes": "TCYX", "unit": "um"}
    movie = np.stack([[0 * grid, grid]] * 2)
    tifffile.imwrite(path := tmp_path / "a.tif", movie, imagej=True, resolution=(2, 2), metadata=about)
    work = se.Analysis(path, "membranes", channels=[1])
    assert (work.shape, work.unit) == ((2, 120, 160), "µm")
    assert work.region_table["area"].sum() == pytest.approx(2 * 60 * 80)
    with pytest.raises(se.SketchEdgesError, match="image itself"):
        work.export("regions", path)


def test_a_volume_uses_its_voxel_size():
    z, y, x = np.mgrid[-12:12, -24:24, -24:24]
    ball = (np.sqrt(4 * z**2 + y**2 + x**2) < 16).astype(np.float32)
    work = se.Analysis(ball, "fast", settings=se.DetectSettings(volume=True, scale=1), spacing=(2, 1, 1))
    table = work.region_table
    assert table["volume"][table["label"] == work.labels[12, 24, 24]] == pytest.approx(4 / 3 * np.pi * 16**3, rel=0.2)


def test_a_lazy_image_has_lazy_edges_with_the_edits_made(grid):
    work = se.Analysis(da.from_array(grid, 64), "membranes")
    work.area = np.s_[:60, :60]
    work.paint_edges(np.eye(60))
    work.area = None
    assert isinstance(work.edges.thin, da.Array)
    assert (np.asarray(work.edges.thin).diagonal()[:60] == 1).all()


def test_an_edge_map_is_taken_as_it_is_or_thinned(rooms):
    work = se.Analysis(rooms, None)
    assert_array_equal(work.labels, se.find_regions(rooms))
    work.settings = se.NmsSettings()
    assert_array_equal(work.edges.thin, se.thin_edges(rooms))
    with pytest.raises(se.SketchEdgesError, match="one value a pixel"):
        se.segment(np.dstack([rooms] * 3), None)


@pytest.mark.parametrize("suffix", [".tif", ".zarr"])
@pytest.mark.parametrize("spacing", [None, (0.5, 0.25)])
def test_labels_of_a_part_can_be_laid_back_on_the_image(grid, tmp_path, suffix, spacing):
    part, other = (se.Analysis(np.stack([grid] * 3), "membranes", spacing=spacing) for _ in range(2))
    part.area = np.s_[1:2, 30:100, 60:]
    part.export("regions", path := tmp_path / f"part{suffix}")
    other.take_labels(path)
    assert_array_equal(other.labels[1:2, 30:100, 60:], part.labels)
    assert np.count_nonzero(other.labels) == part.labels.size


def test_labels_keep_a_depth_that_was_given_for_an_unnamed_axis(rooms, tmp_path):
    se.Analysis(np.stack([rooms] * 5), None, spacing=(2, 0.25, 0.25)).export("regions", tmp_path / "a.tif")
    assert se.read_image(tmp_path / "a.tif").spacing == (2, 0.25, 0.25)


def test_what_is_given_in_place_of_an_array_is_named(work):
    with pytest.raises(se.SketchEdgesError, match=r'"mask\.png" is a path.*read_image'):
        work.mask = "mask.png"
    with pytest.raises(se.SketchEdgesError, match="of type Edges"):
        se.find_regions(work.edges)
