"""Batch goes on from what was done with the open image."""

import pytest
import tifffile

from napari_sketchedges.widgets.docks.batch import BatchWidget
from napari_sketchedges.widgets.docks.batch_summary import read_summary
from napari_sketchedges.widgets.docks.measure import MeasureWidget
from napari_sketchedges.widgets.hooks.readers import add_layers, get_reader
from napari_sketchedges.widgets.workspace.topics import WALLS


@pytest.fixture
def batch(user, viewer, grid, tmp_path):
    for name, image in (("001", grid), ("002", grid[:, :120])):
        tifffile.imwrite(tmp_path / f"{name}.tif", image)
    add_layers(viewer, get_reader(str(tmp_path))(str(tmp_path / "001.tif")))
    dock = user.open(BatchWidget)
    dock.models.box.value = "membranes"
    return dock


def test_one_press_measures_the_folder_as_the_open_image_was(user, batch, tmp_path):
    assert "Only the edges" in user.press(batch)
    measure = user.open(MeasureWidget)
    user.press(measure, measure.topics[WALLS])
    user.press(measure)
    assert "Only the edges" not in user.press(batch)
    table = read_summary(tmp_path / "results" / "summary.csv")
    assert table["image"].tolist() == ["001.tif", "002.tif"] and table["region_count"].tolist() == [12, 9]
    assert table["wall_count"][0] == measure.measurer.report.row_count
    assert len(batch.table.order) == 2 and not batch.table.isHidden()


def test_what_the_user_has_set_stays(user, viewer, batch, grid, tmp_path):
    measure = user.open(MeasureWidget)
    user.press(measure)
    assert batch.outputs["regions"].value
    batch.outputs["regions"].value, batch.folder.value = False, "mine"
    (other := tmp_path / "other").mkdir()
    tifffile.imwrite(other / "b.tif", grid)
    add_layers(viewer, get_reader(str(other))(str(other)))
    user.press(measure)
    assert (batch.inputs.value, batch.folder.value, batch.outputs["regions"].value) == (str(other), "mine", False)


def test_someone_elses_summary_is_not_shown(tmp_path):
    (tmp_path / "summary.csv").write_text("mouse,weight\n1,20\n")
    assert read_summary(tmp_path / "summary.csv") == {}
