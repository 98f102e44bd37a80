import json
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from napari.layers import Image, Shapes
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtCore import QPoint, Qt
from qtpy.QtGui import QDesktopServices
from skimage import data

import napari_sketchedges as se
from napari_sketchedges.widgets.controls.histogram import Histogram
from napari_sketchedges.widgets.controls.table import TableView
from napari_sketchedges.widgets.docks.measure import MeasureWidget
from napari_sketchedges.widgets.docks.workbench import STEPS
from napari_sketchedges.widgets.workspace import column_layers, places
from napari_sketchedges.widgets.workspace.topics import CELLS, GRAINS, LINES, WALLS

LEFT = Qt.MouseButton.LeftButton
BLOCKS = np.arange(1, 13).reshape(3, 4).repeat(40, 0).repeat(40, 1)
"""The cells of `grid`."""


@pytest.fixture
def dock(user, docks):
    dock = user.open(MeasureWidget)
    user.wait()
    return dock


def shown(dock, name):
    """A column as the table shows it, from the top."""
    model = dock.table.model()
    names = [model.headerData(section, Qt.Orientation.Horizontal) for section in range(model.columnCount())]
    return [model.index(row, names.index(name)).data() for row in range(model.rowCount())]


def numbers(dock, name):
    return np.array([float(text.replace(",", "")) for text in shown(dock, name)])


def test_table_histogram_and_colours_follow_edits_the_mask_and_the_pixel_size(user, viewer, docks, dock):
    assert "12 cells" in dock.summary.value and dock.histogram.counts.sum() == 12
    user.press(dock, dock.colour)
    assert viewer.layers["a values"].visible and not viewer.layers["a regions"].visible
    docks.work.join((20, 20), (20, 60))
    dock.pixel_size.set(0.5, "µm")
    user.press(dock, dock.mask.draw)
    viewer.layers["a mask"].add_rectangles([[(80, -1), (121, 161)]])
    user.wait()
    areas, values = numbers(dock, "area"), viewer.layers["a values"]
    assert_allclose(sorted(areas), [400] * 6 + [800], rtol=0.06)
    assert values.data[20, 20] == values.data[20, 60] == pytest.approx(areas.max(), rel=1e-3)
    assert np.isnan(values.data[100]).all() and tuple(values.scale) == (0.5, 0.5) and dock.histogram.counts.sum() == 7

    dock.column.value = "centroid_x"
    user.wait()
    assert viewer.layers["a values"].data[60, 140] == pytest.approx(70, abs=0.5)
    viewer.layers.remove("a values")
    user.wait()
    assert not dock.colour.value and "a values" not in viewer.layers


def test_a_layer_is_never_left_with_old_values(user, viewer, docks, dock):
    user.press(dock, dock.topics[WALLS])
    walls = viewer.layers["a walls"]
    assert isinstance(walls, Shapes) and walls.nshapes == len(shown(dock, "length")) == 17
    dock.column.value = "orientation"
    user.wait()
    walls = viewer.layers["a walls"]
    is_upright = np.abs(walls.features["orientation"] - 90) < 10
    assert np.ptp(walls.edge_color[is_upright], axis=0).max() < 0.05 < np.ptp(walls.edge_color, axis=0).max()

    dock.stop()
    docks.work.join((20, 20), (20, 60))
    user.wait()
    assert viewer.layers["a walls"].nshapes == 16, "it follows without the dock"
    user.press(docks.regions)
    docks.work.undo()
    user.wait()
    assert "a walls" not in viewer.layers, "hidden by another step, it is dropped and holds no edit up"


def test_deleting_everything_at_once_leaves_an_empty_dock(user, viewer, dock):
    user.press(dock, dock.topics[WALLS])
    viewer.layers.select_all()
    viewer.layers.remove_selected()
    user.wait()
    assert not viewer.layers and not dock.table.model().rowCount()
    assert "no image" in user.press(dock, fails=True)
    assert not dock.copy_button.enabled


def test_after_a_failure_no_old_table_is_shown_and_measure_can_be_pressed_again(user, viewer, dock, monkeypatch):
    def fail(*_):
        raise MemoryError

    with monkeypatch.context() as patched:
        patched.setattr("napari_sketchedges.analysis.stages.detect", fail)
        dock.models.box.value = "fast"
        user.wait()
    assert dock.status.failed and dock.summary.native.isHidden() and not dock.table.model().rowCount()
    assert not dock.run.native.isHidden()
    user.press(dock)
    assert dock.table.model().rowCount()


def test_very_many_walls_are_drawn_into_an_image(user, viewer, dock, monkeypatch):
    monkeypatch.setattr(column_layers, "MOST_SHAPES", 5)
    user.press(dock, dock.topics[WALLS])
    dock.column.value = "centroid_x"
    user.wait()
    layer = viewer.layers["a walls"]
    assert isinstance(layer, Image)
    rows, columns = (np.rint(numbers(dock, f"centroid_{axis}")).astype(int) for axis in "yx")
    assert_allclose(layer.data[rows, columns], numbers(dock, "centroid_x"), atol=0.1)
    assert np.isfinite(layer.data).sum() == pytest.approx(2 * numbers(dock, "length").sum(), rel=0.15)


def test_grain_size_asks_for_the_pixel_size_and_pools_open_images(user, viewer, docks, dock, grid, tmp_path):
    user.press(dock, dock.topics[GRAINS])
    assert "needs the size of a pixel" in dock.summary.value and not any(map(str.isdigit, dock.summary.value))
    dock.pixel_size.set(0.5, "µm")
    user.wait()
    first = docks.work.labels
    assert dock.summary.value == str(se.grain_size(first, 0.5)) and "95%" not in dock.summary.value

    viewer.add_image(grid[:, :100], name="=<b>b")
    user.press(dock)
    user.press(dock, dock.pool)
    assert "needs the size of a pixel" in dock.summary.value
    dock.pixel_size.set(500, "nm")
    user.wait()
    pooled = se.grain_size([docks.work.labels, first], 0.5)
    assert dock.summary.value == str(pooled) and "95%" in dock.summary.value
    assert "<b>" in dock.status.text and dock.summary.native.textFormat() == Qt.TextFormat.PlainText
    dock.save_totals(tmp_path / "g.csv")
    user.wait()
    saved = pd.read_csv(tmp_path / "g.csv")
    assert list(saved["image"]) == ["'=<b>b", "a", "all fields"]
    last = saved.iloc[-1][["G_planimetric", "G_planimetric_low", "G_planimetric_high"]].astype(float)
    assert_allclose(last, [pooled.planimetric, *pooled.planimetric_interval])

    viewer.layers.selection.active = viewer.layers["a"]
    viewer.layers["=<b>b"].units = ("pixel", "pixel")
    user.wait()
    assert '"=<b>b" cannot be pooled' in dock.summary.value


def test_cracks_are_measured_from_the_contours(user, viewer, docks, dock, tmp_path):
    user.press(dock, dock.topics[LINES])
    assert not dock.table.model().rowCount()
    user.press(dock)
    total = docks.work.lines.totals["length"]
    assert total == pytest.approx(2 * 160 + 3 * 120, rel=0.1) and f"{total:.5g} px" in dock.summary.value
    assert viewer.layers["a branches"].nshapes == len(shown(dock, "mean_width"))
    dock.save(tmp_path / "lines.csv"), dock.save_totals(tmp_path / "totals.csv")
    user.wait()
    assert pd.read_csv(tmp_path / "lines.csv")["length"].sum() == pytest.approx(total)
    assert pd.read_csv(tmp_path / "totals.csv")["length"][0] == pytest.approx(total)


def test_cracks_get_the_model_that_draws_their_middle_unless_one_was_chosen(user, viewer):
    viewer.add_image(data.coffee()[::4, ::4])
    user.panels.append(dock := MeasureWidget(viewer))
    user.wait()
    assert dock.models.box.value == "accurate"
    user.press(dock, dock.topics[LINES])
    assert "both sides" not in user.press(dock) and dock.models.box.value == "membranes"
    assert viewer.layers["Image branches"].visible and not viewer.layers["Image contours"].visible
    dock.models.box.value = "fast"
    viewer.add_image(data.coffee()[::5, ::5])
    assert "both sides" in user.press(dock) and dock.models.box.value == "fast"


def test_copying_and_saving_give_what_is_shown(user, docks, dock, qapp, qtbot, tmp_path):
    dock.table.sort_by("area", descending=True)
    user.press(dock, dock.copy_button)
    copied = pd.read_csv(StringIO(qapp.clipboard().text()), sep="\t")
    assert_array_equal(copied["label"], numbers(dock, "label"))
    assert copied["area"].is_monotonic_decreasing and copied["area"].nunique() > 1
    dock.table.select(np.array([2, 5]))
    qtbot.keyClick(dock.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    user.wait()
    assert set(pd.read_csv(StringIO(qapp.clipboard().text()), sep="\t")["label"]) == {3, 6}

    for name in ("a.csv", "a.zip", "a.geojson"):
        dock.save(tmp_path / name)
    user.wait()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), copied.sort_values("label", ignore_index=True))
    assert len(roifile.roiread(tmp_path / "a.zip")) == 12
    assert len(json.loads((tmp_path / "a.geojson").read_text())["features"]) == 12


@pytest.mark.parametrize("with_image", [True, False])
def test_any_labels_layer_is_measured_and_may_be_empty(user, viewer, with_image):
    labels = np.stack([BLOCKS * 10**8, 0 * BLOCKS, BLOCKS * 10**8])
    labels[:, 40::40] = labels[..., 40::40] = 0
    if with_image:
        viewer.add_image(np.arange(3.0)[:, None, None] + BLOCKS, name="a")
    layer = viewer.add_labels(labels, name="theirs")
    dock = user.open(MeasureWidget)
    assert dock.source.layer is layer
    user.press(dock)
    user.press(dock, dock.colour)
    assert "24 cells" in dock.summary.value and set(shown(dock, "neighbours")) == {"2", "3", "4"}
    assert not dock.view.analysis.results.known("detected")
    if with_image:
        assert_array_equal(numbers(dock, "mean_intensity"), [*range(1, 13), *range(3, 15)])
    report = dock.measurer.report
    assert [places.row_at(report, (plane,), np.array([60, 60]), 1) for plane in range(3)] == [5, None, 17]

    dock.source.layer = viewer.add_labels(0 * labels)
    for topic in (WALLS, CELLS):
        user.press(dock, dock.topics[topic])
        assert dock.summary.value.startswith("0 ") and not dock.histogram.counts.any()


def test_every_channel_that_napari_split_off_is_measured(user, viewer):
    viewer.add_image(np.zeros(BLOCKS.shape), name="another picture")
    viewer.layers.selection.active = viewer.add_image(np.stack([BLOCKS, 2 * BLOCKS]), channel_axis=0)[0]
    dock = user.open(MeasureWidget)
    dock.source.layer = viewer.add_labels(BLOCKS)
    user.wait()
    assert dock.view.analysis.inputs.image.channels == (0,), "the model reads the chosen layer alone"
    assert_array_equal([numbers(dock, f"mean_intensity_{at}") for at in (0, 1)], np.outer([1, 2], range(1, 13)))
    assert "mean_intensity_2" not in dock.measurer.report.table


def test_labels_with_larger_pixels_are_not_laid_on_a_corner_of_the_image(user, viewer):
    viewer.add_image(BLOCKS.astype(float), name="a")
    viewer.add_labels(BLOCKS[::2, ::2], scale=(2, 2))
    dock = user.open(MeasureWidget)
    user.press(dock)
    assert numbers(dock, "area").tolist() == [40 * 40] * 12 and "mean_intensity" not in dock.measurer.report.table

    dock.source.layer = viewer.add_labels(BLOCKS[40:, 80:], translate=(40, 80))
    user.wait()
    assert numbers(dock, "mean_intensity").tolist() == [7, 8, 11, 12], "a part goes by its place"


@pytest.mark.parametrize("with_other_image", [True, False])
def test_labels_that_lie_on_no_image_take_a_pixel_size_and_a_mask(user, viewer, with_other_image):
    if with_other_image:
        viewer.add_image(np.zeros((30, 30)), name="other")
    viewer.add_labels(BLOCKS, name="a")
    dock = user.open(MeasureWidget)
    user.press(dock)
    dock.pixel_size.set(0.5, "µm")
    user.press(dock, dock.mask.draw)
    viewer.layers["a mask"].add_rectangles([[(80, -1), (121, 161)]])
    user.wait()
    assert_allclose(numbers(dock, "area"), [400] * 8, rtol=0.03)
    assert not with_other_image or tuple(viewer.layers["other"].scale) == (1, 1)


def test_a_cell_of_a_volume_is_found_in_its_own_slices_and_frame(user, viewer):
    labels = np.zeros((6, 2, 20, 20), np.uint8)
    labels[1:3, :, 2:9, 2:9], labels[3:6, 1, 5:12, 5:12], labels[4, 1, 5:15, 5:15] = 1, 2, 2
    viewer.add_labels(labels, axis_labels=tuple("ZTYX"), name="a")
    dock = user.open(MeasureWidget)
    user.press(dock)
    user.press(dock, dock.volume)
    user.press(dock, dock.colour)
    assert dock.column.value == "volume" and shown(dock, "volume") == ["98", "98", "198"]
    assert viewer.layers["a values"].data[3, 1, 8, 8] == 198
    dock.table.select(np.array([2]))
    user.wait()
    assert viewer.dims.current_step[:2] == (4, 1) and dock.links.sketch.lines[0][0].plane == (4, 1)
    user.press(dock, dock.topics[WALLS])
    dock.table.select(np.array([0]))
    user.wait()
    assert shown(dock, "label_b") == ["2"] and dock.links.sketch.lines


def test_a_batch_measures_as_the_dock_does_and_offers_its_report(user, docks, dock, grid, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", grid)
    dock.pixel_size.set(0.5, "µm")
    batch, results, opened = docks.batch, tmp_path / "results #1", []
    batch.inputs.value, batch.folder.value = str(tmp_path / "a.tif"), str(results)
    for name in ("regions", "walls", "region_rois", "cracks"):
        batch.outputs[name].value = True
    assert batch.report_button.native.isHidden()
    user.press(batch)
    assert pd.read_csv(results / "summary.csv")["G_planimetric"][0] == pytest.approx(docks.work.grain_size.planimetric)
    assert len(pd.read_csv(results / "walls.csv")) == 17 and not batch.report_button.native.isHidden()
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toLocalFile()))
    assert "No browser" in user.press(batch, batch.report_button, fails=True)
    assert list(map(Path, opened)) == [results / "report.html"]


def test_sorting_100_000_rows_reads_only_those_on_screen_and_puts_blanks_last(qtbot, monkeypatch):
    values = np.random.default_rng(0).random(100_000)
    values[7] = np.nan
    model = type(TableView().model())
    asked, count = [], model.rowCount
    monkeypatch.setattr(model, "rowCount", lambda *given: asked.append(1) or count(*given))
    qtbot.addWidget(table := TableView())
    table.show_table({"label": np.arange(len(values)), "area": values})
    table.show()
    header = table.horizontalHeader()
    for best in (np.nanargmin(values), np.nanargmax(values)):
        qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionViewportPosition(1) + 15, 5))
        assert (table.order[0], table.order[-1]) == (best, 7) and not len(table.selected)
    table.selectAll()
    table.grab()
    assert len(table.selected) == len(values) and 0 < len(asked) < 20_000


@pytest.mark.parametrize(
    ("column", "counts"),
    [
        (np.array([4, 6, 6, 7]), [1, 0, 2, 1]),
        (np.array([True, False, True]), [1, 2]),
        (np.array([2.5, 2.5, np.nan]), [0, 0, 0, 0, 2, 0, 0, 0]),
        (np.r_[np.arange(800) / 800, 1e6], None),
        (np.array([np.nan]), [0] * 8),
    ],
)
def test_histograms_count_every_known_value_and_no_outlier_dwarfs_them(qtbot, column, counts):
    qtbot.addWidget(histogram := Histogram())
    histogram.show_column(column)
    histogram.grab()
    assert histogram.counts.sum() == np.isfinite(column).sum()
    assert histogram.counts.tolist() == counts if counts else histogram.counts.min() > 15


def test_with_a_real_mouse_a_row_and_its_cell_select_each_other(window, user, qtbot, grid):
    hand = window(np.stack([grid, grid]), "TYX")
    viewer, dock = hand.viewer, hand.open("Measure")
    viewer.layers[0].scale, viewer.layers[0].translate = (1, 0.5, 0.25), (0, 30, -70)
    viewer.reset_view()
    user.press(dock)
    table, sketch, camera = dock.table, dock.links.sketch, viewer.scene.camera
    table.sort_by("centroid_x", descending=True)
    viewer.dims.set_point(0, 1)
    hand.click((60, 100))
    assert dock.measurer.report.table["label"][table.selected] == viewer.layers["a regions"].data[1, 60, 100]
    assert_allclose(sketch.lines[0][0].points.mean(axis=0), (60, 100), atol=2)

    camera.zoom *= 3
    table.scrollToTop()
    row = np.flatnonzero(numbers(dock, "plane") == 0)[0]
    qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, 0)).center())
    user.wait()
    assert viewer.dims.current_step[0] == 0 and camera.center[-1] == pytest.approx(140 * 0.25 - 70, abs=0.5)

    qtbot.mouseClick(dock.histogram, LEFT, pos=QPoint(2, 50))
    assert len(table.selected) == dock.histogram.counts[0] and table.selected[0] == table.order[0]

    viewer.reset_view()
    user.press(dock, dock.topics[WALLS])
    hand.click((41, 60))
    assert_allclose(sketch.lines[0][0].points[:, 0], 40, atol=2)
    hand.click((60, 60))
    assert not len(table.selected) and not sketch.lines
    assert dock.scroll.verticalScrollBar().maximum() == dock.scroll.horizontalScrollBar().maximum() == 0


def test_five_actions_lead_from_a_micrograph_to_g_and_a_histogram(window, user, qtbot, shared_data):
    hand = window(shared_data / "steel" / "with_data_bar.png")
    hand.viewer.window.resize(1366, 700)
    tabs = hand.workbench.tabs.tabBar()

    def click(widget):
        qtbot.mouseClick(widget.native, LEFT)
        user.wait()

    qtbot.mouseClick(tabs, LEFT, pos=tabs.tabRect(list(STEPS).index("Measure")).center())  # 1
    dock = hand.open("Measure")
    hand.viewer.reset_view()
    click(dock.topics[GRAINS])  # 2
    click(dock.pixel_size.width)  # 3
    qtbot.keyClicks(dock.pixel_size.width.native, "0.2252\r")  # 4
    click(dock.run)  # 5
    size = dock.view.analysis.grain_size
    assert abs(size.planimetric - 10.0) < 0.25 and abs(size.intercept - 10.3) < 0.25
    assert dock.summary.value == str(size) and dock.histogram.isVisible() and dock.histogram.counts.sum() > 150
    assert dock.scroll.verticalScrollBar().maximum() == dock.scroll.horizontalScrollBar().maximum() == 0

    hand.click((300, 300))
    assert len(dock.table.selected) == 1 and hand.viewer.layers["with_data_bar mask"].nshapes == 1
