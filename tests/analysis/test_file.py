import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.analysis import regions, stages, stored_image

FIXTURES = Path(__file__).parents[1] / "fixtures"


def with_every_input(work):
    work.calibrate((0.5, 0.25), "nm")
    work.mask = np.broadcast_to(np.arange(120)[:, None] < 110, work.shape)
    work.strokes = np.eye(120, 160, dtype=np.uint8)
    work.settings = replace(work.settings, threshold=0.33, region=se.RegionSettings(merge=0.35))
    work.paint_edges(np.eye(120, 160, 100))
    work.paint_edges(np.eye(120, 160, -70), boundary=False)
    work.drop_contour(work.contours[0])
    work.add_contour([(3, 3), (9, 30), (20, 4)], closed=True)
    work.take_labels(work.labels)
    work.join((20, 20), (20, 60))
    work.split((45, 90), (60, 110))
    work.paint(np.eye(120, 160, 5), 50)
    work.remove((90, 140))
    work.remove((90, 60))
    work.undo()
    return work


def assert_same(ours, theirs):
    assert (ours.settings, ours.spacing, ours.unit) == (theirs.settings, theirs.spacing, theirs.unit)
    for name in ("labels", "strokes", "mask"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert_array_equal(ours.edges.thin, theirs.edges.thin)
    np.testing.assert_equal(ours.contour_table, theirs.contour_table)


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(header := json.loads(members["analysis.json"]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"analysis.json": json.dumps(header)}).items():
            archive.writestr(name, content)


@pytest.fixture
def on_disk(grid, tmp_path):
    """An analysis of an image file, saved beside it."""
    (folder := tmp_path / "day é").mkdir()
    tifffile.imwrite(folder / "a.tif", grid)
    work = se.Analysis(folder / "a.tif", "membranes")
    work.join((20, 20), (20, 60))
    work.save(folder / "a.sketchanalysis")
    return work, folder


def test_it_reopens_whole_with_its_image_its_own_model_and_its_history(grid, tmp_path):
    work = with_every_input(se.Analysis(grid, replace(se.load_model("membranes"), title="=Mine <b>")))
    work.save(tmp_path / "a")
    again = se.Analysis.open(tmp_path / "a")
    assert again.model.title == "=Mine <b>"
    assert_same(again, work)
    for step in ("redo", *["undo"] * 10):
        assert getattr(work, step)() and getattr(again, step)()
        assert_same(again, work)


def test_a_later_release_shows_the_same_results_without_computing_them(work, tmp_path, monkeypatch):
    with_every_input(work).save(tmp_path / "a")
    for module, stage in ((stages, "prepare"), (stages, "group"), (regions, "build_hierarchy")):
        monkeypatch.setattr(module, stage, lambda *_: pytest.fail("computed anew"))
    again = se.Analysis.open(tmp_path / "a")
    assert_same(again, work)
    again.redo()
    assert again.labels[90, 60] == 0


def test_format_1_opens_with_the_results_that_it_was_saved_with():
    work, expected = se.Analysis.open(FIXTURES / "analysis_1.sketchanalysis"), np.load(FIXTURES / "analysis_1.npz")
    assert_array_equal(work.labels, expected["labels"])
    np.testing.assert_allclose(work.contour_table["length"], expected["lengths"])
    assert (work.spacing, work.unit, len(work.inputs.steps), len(work.inputs.undone)) == ((0.5, 0.25), "nm", 9, 1)
    assert len({type(edit) for step in work.inputs.steps for edit in step}) == 9


def test_an_image_file_is_referred_to_and_may_move_with_the_analysis(on_disk, tmp_path):
    work, folder = on_disk
    with zipfile.ZipFile(folder / "a.sketchanalysis") as archive:
        assert json.loads(archive.read("analysis.json"))["image"]["pixels"] is None
    assert_array_equal(se.Analysis.open(folder.rename(tmp_path / "moved") / "a.sketchanalysis").labels, work.labels)


def test_a_path_may_begin_with_the_home_folder(work, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    se.save_model(se.load_model("fast"), "~/mine")
    work.export("regions", "~/cells.tif")
    work.model = "~/mine"
    work.take_labels("~/cells.tif")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_a_moved_image_is_asked_for(on_disk, tmp_path):
    work, folder = on_disk
    (folder / "a.tif").rename(moved := tmp_path / "b.tif")
    with pytest.raises(se.ImageNeeded, match=r"no longer at .*a\.tif"):
        se.Analysis.open(folder / "a.sketchanalysis")
    with pytest.raises(se.SketchEdgesError, match=r"\(5, 6\)"):
        se.Analysis.open(folder / "a.sketchanalysis", np.ones((5, 6)))
    again = se.Analysis.open(folder / "a.sketchanalysis", moved)
    assert_array_equal(again.labels, work.labels)
    again.save(folder / "a.sketchanalysis")
    assert se.Analysis.open(folder / "a.sketchanalysis").inputs.source.path.samefile(moved)


def test_a_changed_image_is_noticed_and_can_be_accepted(on_disk, grid):
    _, folder = on_disk
    tifffile.imwrite(folder / "a.tif", changed := np.where(np.arange(160) < 100, grid, grid[20, 20]))
    with pytest.raises(se.ImageNeeded, match="has changed"):
        se.Analysis.open(folder / "a.sketchanalysis")
    with pytest.warns(se.SketchEdgesWarning, match="made anew"):
        again = se.Analysis.open(folder / "a.sketchanalysis", folder / "a.tif")
    assert_array_equal(again.edges.thin, se.detect_edges(changed, "membranes").thin)
    assert again.labels[20, 20] == again.labels[20, 60]


def test_an_image_whose_file_went_before_the_save_is_copied_in(on_disk):
    work, folder = on_disk
    (folder / "a.tif").unlink()
    work.save(folder / "b")
    assert_array_equal(se.Analysis.open(folder / "b").labels, work.labels)


def test_an_image_too_large_to_copy_is_asked_for(work, grid, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_image.describe_image, "__defaults__", (100,))
    with pytest.warns(se.SketchEdgesWarning, match="too large"):
        work.save(tmp_path / "a")
    with pytest.raises(se.ImageNeeded, match="too large"):
        se.Analysis.open(tmp_path / "a")
    assert se.Analysis.open(tmp_path / "a", grid).shape == grid.shape


def test_a_cancelled_save_leaves_the_earlier_file(on_disk):
    work, folder = on_disk
    before = (path := folder / "a.sketchanalysis").read_bytes()

    def cancel(share, step):
        if share == 1:
            raise se.Cancelled

    work.remove((100, 100))
    with pytest.raises(se.Cancelled):
        work.save(path, progress=cancel)
    with pytest.raises(se.SketchEdgesError, match="image itself"):
        work.save(folder / "a.tif")
    assert path.read_bytes() == before and len(list(folder.iterdir())) == 2


DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-500]),
    "pickle": lambda path: path.write_bytes(pickle.dumps({"format": 1})),
    "model": lambda path: se.save_model(se.load_model("fast"), path),
    "no steps": lambda path: rewritten(path, lambda header: header.pop("steps")),
    "odd edit": lambda path: rewritten(path, lambda header: header["steps"][0][0].update(type="os.system")),
    "odd point": lambda path: rewritten(path, lambda header: header["steps"][0][0].update(a=["x", 1])),
    "odd setting": lambda path: rewritten(path, lambda header: header["settings"]["region"].update(merge=7)),
    "odd shape": lambda path: rewritten(path, lambda header: header["image"].update(shape=[9, 9])),
    "newer": lambda path: rewritten(path, lambda header: header.update(format=99)),
    "newer model": lambda path: rewritten(path, lambda header: header.update(version="10.0", model="future")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_or_newer_file_gets_one_sentence_and_is_left_alone(on_disk, damage):
    DAMAGE[damage](path := on_disk[1] / "a.sketchanalysis")
    before = path.read_bytes()
    with pytest.raises(se.SketchEdgesError, match="upgrade" if "newer" in damage else "damaged") as raised:
        se.Analysis.open(path)
    assert ". " not in str(raised.value) and path.read_bytes() == before


def test_a_flipped_byte_never_opens_as_something_else(on_disk):
    work, folder = on_disk
    original, rng = (path := folder / "a.sketchanalysis").read_bytes(), np.random.default_rng(0)
    refused = 0
    for at in (*rng.integers(len(original), size=30), *rng.integers(len(original) - 1500, len(original), 60)):
        path.write_bytes(original[:at] + bytes([original[at] ^ 0x24]) + original[at + 1 :])
        try:
            assert_array_equal(se.Analysis.open(path).labels, work.labels)
        except se.SketchEdgesError:
            refused += 1
    assert refused > 45


def test_edits_are_saved_even_while_the_settings_give_no_result(work, tmp_path):
    work.remove((20, 20))
    work.settings = se.DetectSettings(volume=True)
    with pytest.warns(se.SketchEdgesWarning, match="without its results"):
        work.save(tmp_path / "a")
    again = se.Analysis.open(tmp_path / "a")
    again.settings = se.DetectSettings()
    assert not again.labels[20, 20]
