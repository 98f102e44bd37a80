"""The commands that take saved analyses."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from scipy.ndimage import distance_transform_edt

import napari_sketchedges as se
from napari_sketchedges.analysis.training import TrainingSet
from napari_sketchedges.cli import main
from napari_sketchedges.synthetic import generate_cells

KEPT = np.broadcast_to(np.arange(160) < 130, (120, 160))


@pytest.fixture(autouse=True)
def image(tmp_path, monkeypatch, grid):
    """Walls in the second of two channels."""
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", np.stack([grid * 0, grid]), metadata={"axes": "CYX"})


@pytest.fixture
def work():
    settings = se.AnalysisSettings(
        detect=se.DetectSettings(scale=1.25),
        region=se.RegionSettings(merge=0.2, min_size=9),
        contour_filter=se.ContourFilter(closed_only=True),
        threshold=0.3,
    )
    work = se.Analysis("a.tif", "membranes", settings=settings, channels=[1], spacing=(2, 3), unit="nm", mask=KEPT)
    work.join((20, 20), (20, 60))
    work.save("mine.sketchanalysis")
    return work


def detect_like(run, flags=""):
    run("detect", "b.tif", "-o", "out", "--like", "mine.sketchanalysis", "--analysis", "--overwrite", *flags.split())
    return se.Analysis.open("out/b_analysis.sketchanalysis")


def test_like_takes_the_model_settings_and_channels_and_needs_no_image(run, work):
    Path("a.tif").rename("b.tif")
    made = detect_like(run)
    assert (made.model, made.settings, made.inputs.image.channels) == (work.model, work.settings, (1,))
    assert (made.mask, made.unit, made.inputs.steps) == (None, "", ())
    made = detect_like(run, "--like-mask --like-spacing")
    assert (made.spacing, made.unit) == ((2, 3), "nm")
    work.undo()
    assert_array_equal(made.labels, work.labels)


def test_flags_win_over_like_even_at_their_defaults(run, work):
    Path("a.tif").rename("b.tif")
    made = detect_like(
        run, "--merge 0.4 --closed-only=false -m fast --channels 0 --diameter 50 --like-spacing --spacing 7"
    )
    assert made.settings == se.AnalysisSettings(
        detect=se.DetectSettings(diameter=50), region=se.RegionSettings(merge=0.4, min_size=9)
    )
    assert (made.model, made.inputs.image.channels) == (se.load_model("fast"), (0,))
    assert (made.spacing, made.unit) == ((7, 7), "µm")


def test_a_mask_may_mark_what_is_left_out(run):
    tifffile.imwrite("bar.tif", (~KEPT).astype(np.uint8))
    run("detect", ".", "-o", "out", "-m", "fast", "--channels", 1, "--regions", "--mask", "bar.tif", "--invert-mask")
    assert_array_equal(tifffile.imread("out/a_regions.tif") > 0, KEPT)


def test_export_writes_what_was_shown_with_its_edits(run, work):
    assert work.labels[20, 20] == work.labels[20, 60] != work.labels[20, 100]
    run("export", "mine.sketchanalysis", "-o", "out")
    assert_array_equal(tifffile.imread("out/mine_regions.tif"), work.labels)
    assert_array_equal(tifffile.imread("out/mine_edges.tif"), work.edges.thin)
    assert "already done" in run("export", ".", "-o", "out")
    run("export", "mine.sketchanalysis", "-o", "drawn", "--svg", "--format", "zarr")
    assert {path.name[5:] for path in Path("drawn").glob("mine_*")} == {
        "edges.ome.zarr",
        "contours.svg",
        "sketchedges.json",
    }

    work.remove((100, 20))
    work.save("mine.sketchanalysis")
    assert "--overwrite" in run("export", "mine.sketchanalysis", "-o", "out", code=1)
    run("export", "mine.sketchanalysis", "-o", "out", "--overwrite")
    assert_array_equal(tifffile.imread("out/mine_regions.tif"), work.labels)


def test_export_takes_a_moved_image_and_other_labels(run, work):
    Path("a.tif").rename("moved.tif")
    assert "--image" in run("export", "mine.sketchanalysis", "-o", "out", code=1)
    tifffile.imwrite("halves.tif", halves := np.repeat(np.uint8([3, 8]), 60 * 160).reshape(120, 160))
    command = ("export", "mine.sketchanalysis", "-o", "out", "--image", "moved.tif", "--labels")
    run(*command, "halves.tif")
    assert_array_equal(tifffile.imread("out/mine_regions.tif"), halves * KEPT)
    assert str(60 * 130 * 6) in Path("out/mine_regions.csv").read_text("utf-8")
    assert "would replace the input" in run(*command, "out/mine_regions.tif", "--overwrite", code=1)


def test_proofread_results_go_back_into_the_batch_and_survive_a_rerun(run):
    detect = ("detect", "a.tif", "-o", "out", "-m", "membranes", "--channels", 1, "--regions", "--analysis")
    run(*detect, "--merge", 0.3)
    work = se.Analysis.open(path := "out/a_analysis.sketchanalysis")
    work.remove((20, 20))
    work.save(path)
    run("export", "out", "-o", "out", "--overwrite")
    assert "already done" in run(*detect, "--merge", 0.3)
    assert "(merge 0.3)" in run(*detect, code=1)
    assert "may hold edits" in run(*detect, "--overwrite", code=1)
    assert "would replace the input" in run("export", "out", "-o", "out", "--overwrite", "--analysis", code=1)
    assert_array_equal(tifffile.imread("out/a_regions.tif"), work.labels)


def test_a_batch_does_not_take_an_export_for_its_own_result(run, work):
    work.save("a.sketchanalysis")
    run("export", "a.sketchanalysis", "-o", "out")
    assert 'exported from "a.sketchanalysis"' in run(
        "detect", "a.tif", "-o", "out", "--like", "a.sketchanalysis", code=1
    )


def test_train_learns_from_the_strokes_of_analyses(run, capsys):
    Path("saved").mkdir()
    analyses = []
    for seed in range(3):
        image, _, walls = generate_cells(seed, (64, 64))
        analyses.append(work := se.Analysis(image))
        if seed:
            distance = distance_transform_edt(~walls)
            work.strokes = np.select([distance <= 1, distance >= 4], [1, 2])
            work.update(training=se.TrainSettings(quality="preview", complete=seed == 1))
        work.save(f"saved/{seed}.sketchanalysis")
    assert "needs strokes" in run("train", "saved/0.sketchanalysis", "-o", "none", code=1)
    assert main(["train", "saved", "-o", "folder"]) == 0
    printed = capsys.readouterr()
    assert "the strokes of 2 images" in printed.out and "0.sketchanalysis" in printed.err
    run("train", "saved/1.sketchanalysis", "saved/2.sketchanalysis", "-o", "files", "--seed", 0)
    expected = TrainingSet.of([work.inputs for work in analyses], se.TrainSettings(quality="preview")).fit().model
    for name in ("folder", "files"):
        assert_array_equal(se.load_model(f"{name}.sketchedges").forest.trees.threshold, expected.forest.trees.threshold)


def test_train_builds_on_the_model_that_is_named(run):
    image, _, walls = generate_cells(0, (96, 96))
    work, distance = se.Analysis(image), distance_transform_edt(~walls)
    work.strokes = np.select([distance <= 1, distance >= 4], [1, 2])
    work.update(base=None, training=se.TrainSettings(quality="preview"))
    work.save("a.sketchanalysis")
    assert "Held-out F" in run("train", "a.sketchanalysis", "-o", "own")
    assert se.load_model("own.sketchedges").base is None
    assert 'Built on "own"' in run("train", "a.sketchanalysis", "-o", "refined", "--base", "own.sketchedges")
    assert "none of them" in run("train", "a.sketchanalysis", "-o", "other", "--base", "missing", code=1)
