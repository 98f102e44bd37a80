import csv
import json

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.grouping import contour_labels
from napari_sketchedges.widgets.docks.contours import ContoursWidget
from napari_sketchedges.widgets.docks.detect import DetectWidget
from napari_sketchedges.widgets.docks.regions import RegionsWidget
from napari_sketchedges.widgets.layers.areas import PLANE, RECTANGLE


@pytest.fixture(scope="module")
def curves():
    """Another tool's edge map: a strong ring of radius 20 round (40, 40), and a weaker line."""
    edges = 0.9 * (np.abs(np.hypot(*np.mgrid[-40:56, -40:120]) - 20) < 0.5)
    edges[85, 10:150] = 0.6
    return edges.astype(np.float32)


@pytest.fixture(scope="module")
def rooms():
    """Four rooms, of which the upper two are parted by a weak wall."""
    walls = np.zeros((80, 120), np.float32)
    walls[:40, 59:62], walls[39:42], walls[40:, 59:62] = 0.45, 0.9, 0.9
    return walls


def opened(user, widget, layer):
    dock = user.open(widget)
    dock.edges.box.value = str(layer.unique_id)
    return dock


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("widget", [ContoursWidget, RegionsWidget])
def test_a_photograph_is_not_taken_for_an_edge_map(user, viewer, discs, widget):
    dock = user.open(widget)
    assert "Open an image" in user.press(dock, fails=True)
    viewer.add_image(discs)
    assert "to save yet" in user.press(dock, dock.save_button, fails=True)
    user.press(dock)
    assert_array_equal(dock.view.analysis.edges.thin, se.detect_edges(discs, "fast").thin)


def test_contours_are_those_of_the_api_in_the_layers_units(user, viewer, curves):
    user.press(opened(user, ContoursWidget, viewer.add_image(curves, name="a", scale=(2, 2), units="um")))
    expected, shapes = se.group_contours(curves, spacing=(2, 2)), viewer.layers["a contours"]
    assert [contour.closed for contour in expected] == list(shapes.features["closed"]) == [True, False]
    for contour, path in zip(expected, shapes.data, strict=True):
        assert_allclose(path, contour.path, atol=1e-4)
    assert shapes.features["area"][0] == pytest.approx(np.pi * 40**2, rel=0.03)
    assert not np.allclose(*shapes.edge_color), "coloured by score"
    assert_array_equal(viewer.layers["a contour labels"].data, contour_labels(expected, curves.shape))


def test_filters_apply_by_themselves_and_spare_drawn_shapes(user, viewer, curves):
    user.press(dock := opened(user, ContoursWidget, viewer.add_image(curves, name="a")))
    for name, value, count in [("closed_only", True, 1), ("min_length", 500, 0), ("min_length", 0, 1)]:
        dock.filter[name].value = value
        user.wait()
        assert viewer.layers["a contours"].nshapes == count
        assert len(viewer.layers) == 3
    edited = viewer.layers["a contours"]
    edited.add_paths([[[0, 0], [9, 9]]])
    user.press(dock)
    assert (viewer.layers["a contours"], edited.nshapes, len(viewer.layers)) == (edited, 2, 3)


def test_contours_of_a_stack_lie_on_their_planes(user, viewer, curves):
    dock = opened(user, ContoursWidget, viewer.add_image(np.stack([0 * curves, 0 * curves, curves]), name="a"))
    viewer.dims.set_point(0, 2)
    for _ in range(2):
        user.press(dock)
        assert [set(path[:, 0]) for path in viewer.layers["a contours"].data] == [{2}, {2}]
        dock.area.value = PLANE


def test_export_from_a_rectangle_is_in_the_pixels_of_the_whole_image(user, viewer, curves, tmp_path):
    dock = opened(user, ContoursWidget, viewer.add_image(curves, name="a"))
    viewer.add_shapes([[[12, 15], [70, 70]]], shape_type="rectangle")
    dock.area.value = RECTANGLE
    user.press(dock)
    dock.save(tmp_path / "ring.geojson")
    user.wait()
    (feature,) = json.loads((tmp_path / "ring.geojson").read_text())["features"]
    assert_allclose(np.mean(feature["geometry"]["coordinates"][0], axis=0), (40.5, 40.5), atol=0.5)


@pytest.mark.parametrize("suffix", [".geojson", ".zip", ".contours.svg", ".measurements.csv"])
def test_napari_saves_contours_with_our_writers(user, viewer, curves, tmp_path, suffix, plugins):
    user.press(opened(user, ContoursWidget, viewer.add_image(curves, name="a", scale=(2, 2), units="um")))
    shapes, path = viewer.layers["a contours"], tmp_path / f"a{suffix}"
    shapes.add_rectangles([[[0, 0], [10, 5]]])
    assert shapes.save(str(path), plugin="napari-sketchedges") == [str(path)]
    assert path.stat().st_size > 100
    if suffix.endswith("csv"):
        rows = rows_of(path)
        assert len({row["label"] for row in rows}) == 3
        assert float(rows[2]["area"]) == pytest.approx(200), "a shape drawn by hand is measured too"


def test_corrected_edges_are_grouped_as_corrected(user, viewer, discs):
    viewer.add_image(discs, name="a")
    dock = user.open(ContoursWidget)
    user.press(user.open(DetectWidget))
    dock.filter["closed_only"].value = True
    user.press(dock)
    assert {path[0, 1] < 64 for path in viewer.layers["a contours"].data} == {True, False}
    viewer.layers["a edges"].data[:, 64:] = 0
    user.press(dock)
    strong = viewer.layers["a contours"].features["score"] > se.load_model("fast").threshold
    assert {viewer.layers["a contours"].data[index][0, 1] < 64 for index in np.flatnonzero(strong)} == {True}


def test_merge_slider_goes_from_fine_to_coarse_as_the_api_does(user, viewer, rooms):
    user.press(dock := opened(user, RegionsWidget, viewer.add_image(rooms, name="a")))
    layer = viewer.layers["a regions"]
    for merge, count in [(0.1, 4), (0.7, 3)]:
        dock.form["merge"].value = 0.99
        dock.form["merge"].value = merge
        user.wait()
        assert_array_equal(layer.data, se.find_regions(rooms, settings=se.RegionSettings(merge=merge)))
        assert list(layer.features["index"]) == list(range(1, count + 1))


def test_saved_regions_carry_units_and_corrections(user, viewer, rooms, tmp_path):
    user.press(dock := opened(user, RegionsWidget, viewer.add_image(rooms, name="a", scale=(0.5, 0.5), units="um")))
    layer = viewer.layers["a regions"]
    layer.fill((10, 10), int(layer.data[70, 10]))
    for name in ("a.csv", "a.tif"):
        dock.save(tmp_path / name)
        user.wait()
    rows = rows_of(tmp_path / "a.csv")
    assert len(rows) == len(np.unique(layer.data)) == len(layer.features) == 3
    assert sum(float(row["area"]) for row in rows) == pytest.approx(40 * 60)
    assert {row["unit"] for row in rows} == {"µm"}
    assert_array_equal(tifffile.imread(tmp_path / "a.tif"), layer.data)


def test_whole_of_a_huge_map_is_refused_at_once(user, viewer):
    huge = np.broadcast_to(np.uint8(0), (2**15, 2**15))
    layer = viewer.add_image([huge, huge[::64, ::64]], contrast_limits=(0, 1))
    assert "draw a rectangle" in user.press(opened(user, RegionsWidget, layer), fails=True)


def test_one_press_runs_the_chain_with_what_was_tuned(user, viewer, discs):
    viewer.add_image(discs, name="a")
    detect, regions = user.open(DetectWidget), user.open(RegionsWidget)
    detect.with_contours.value = detect.with_regions.value = True
    user.press(detect)
    edges = se.detect_edges(discs, "fast")
    assert viewer.layers["a contours"].nshapes == len(se.group_contours(edges.thin))
    assert_array_equal(viewer.layers["a regions"].data, se.find_regions(edges.probability))
    count = len(viewer.layers["a regions"].features)
    regions.form["min_size"].value = 2000
    user.wait()
    user.press(detect)
    assert len(viewer.layers["a regions"].features) < count


def test_next_step_takes_the_edges_that_were_detected_last(user, viewer, discs):
    first, _ = viewer.add_image(discs, name="a"), viewer.add_image(discs.T, name="b")
    detect, dock = user.open(DetectWidget), user.open(RegionsWidget)
    for image in [*viewer.layers, first]:
        viewer.layers.selection.active = image
        user.press(detect)
        assert dock.edges.layer.name == f"{image.name} edges"
