"""What release 0.1.0 wrote, and what its manual showed, still works. `fixtures/released/make.py` made the files."""

import json
import re
import shlex
import shutil
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.batch import provenance
from napari_sketchedges.cli import main
from napari_sketchedges.cli.commands import app
from napari_sketchedges.io.datasets import read_dataset
from napari_sketchedges.synthetic import generate_cells

ROOT = Path(__file__).resolve().parents[1]
RELEASED, OWN_MODEL = ROOT / "tests/fixtures/released", ROOT / "tests/fixtures/format_1.sketchedges"
BATCHES = {
    "defaults": "--model membranes --regions --csv",
    "chosen": "--model own.sketchedges --regions --csv --scale 1.5 --spacing 0.5 --merge 0.3 --gap 9",
}


@pytest.fixture
def resume(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(RELEASED / "batch", tmp_path / "batch"))
    shutil.copy(OWN_MODEL, "own.sketchedges")

    def resume(batch, flags=None):
        main(["detect", "images", "-o", batch, *(flags or BATCHES[batch]).split()])
        return capsys.readouterr()

    return resume


def images_and_tables(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.suffix != ".json"}


@pytest.mark.parametrize("batch", BATCHES)
def test_a_half_finished_batch_resumes(resume, batch):
    before = images_and_tables(batch)
    assert len(before) == 7 and "format" not in json.loads(Path(batch, "b_sketchedges.json").read_text())
    printed = resume(batch)
    assert "3 images: 2 done, 1 already done." in printed.out and printed.err.count("another version") == 1
    after = images_and_tables(batch)
    assert len(after) == 15 and before.items() <= after.items()
    assert json.loads(Path(batch, "b_sketchedges.json").read_text())["format"] == 2
    assert "3 already done" in resume(batch).out


@pytest.mark.parametrize("batch", BATCHES)
def test_the_summary_is_of_the_results_that_were_kept(resume, batch):
    resume(batch, BATCHES[batch] + " --walls")
    summary, objects = pd.read_csv(Path(batch, "summary.csv")), pd.read_csv(Path(batch, "objects.csv"))
    tables = [pd.read_csv(Path(batch, f"{stem}_regions.csv")) for stem in "abc"]
    assert "solidity" not in tables[0] and "solidity" in tables[2]
    assert summary["region_count"].tolist() == objects.groupby("image").size().tolist() == list(map(len, tables))
    assert summary["median_area"].tolist() == [table["area"].median() for table in tables]
    contours = pd.read_csv(Path(batch, "a_contours.csv"))
    assert (summary["contour_count"][0], summary["scale"][0]) == (len(contours), 1.5 if batch == "chosen" else 1)
    kept = se.measure_walls(tifffile.imread(Path(batch, "a_regions.tif"))).table
    assert pd.read_csv(Path(batch, "a_walls.csv"))["label_b"].tolist() == kept["label_b"].tolist()


@pytest.mark.parametrize(("old", "new"), [(",", ";"), ("2084.0", '"2,084.0"'), ("unit\n", "unit\n,,,,,,,,,\n")])
def test_a_table_that_a_spreadsheet_saved_is_named_and_can_be_made_again(resume, old, new):
    table = Path("defaults/a_regions.csv")
    text = table.read_text(encoding="utf-8")
    table.write_text(text.replace(old, new), encoding="utf-8")
    assert old in text and '"a_regions.csv" was changed' in resume("defaults").err
    assert "a.png" not in set(pd.read_csv("defaults/objects.csv")["image"])
    table.unlink()
    resume("defaults")
    assert 2084 in set(pd.read_csv("defaults/objects.csv").query("image == 'a.png'")["area"])


def test_it_resumes_after_the_bundled_model_is_rebuilt(resume, monkeypatch):
    monkeypatch.setattr(provenance, "model_digest", lambda model: "of a later build")
    assert "2 done, 1 already done" in resume("defaults").out
    assert "another model" in resume("chosen").err


@pytest.mark.parametrize(
    ("batch", "old", "new", "reason"),
    [
        ("defaults", "membranes", "fast", "another model"),
        ("defaults", "membranes", "own.sketchedges", "another model"),
        ("chosen", "own.sketchedges", "membranes", "another model"),
        ("defaults", "--csv", "--scale 2", "other settings (scale 1.0)"),
        ("defaults", "--csv", "--diameter 60", "other settings (diameter)"),
        ("defaults", "--csv", "--min-size 5", "other settings (min_size 25)"),
        ("defaults", "--csv", "--mask images/c.png", "other settings (mask)"),
        ("chosen", "--scale 1.5", "", "other settings (scale 1.5)"),
        ("chosen", "--spacing 0.5", "--spacing 0.5 --unit nm", "other settings (unit)"),
    ],
)
def test_what_was_made_otherwise_is_still_refused(resume, batch, old, new, reason):
    before = images_and_tables(batch)
    assert resume(batch, BATCHES[batch].replace(old, new)).err.count(reason) == 2
    assert before.items() <= images_and_tables(batch).items()


def test_a_changed_input_is_refused_and_the_old_defaults_may_be_spelt_out(resume):
    shutil.copy("images/c.png", "images/b.png")
    printed = resume("defaults", BATCHES["defaults"] + " --scale 1 --gap 15 --tolerance 2 --min-size 25")
    assert "1 done, 1 already done, 1 failed" in printed.out and "another input" in printed.err


def test_an_annotation_folder_opens_whole_and_trains():
    data, saved = read_dataset(RELEASED / "painted"), np.load(RELEASED / "painted.npz")
    assert (data.names, data.kind, data.channels, data.complete) == (["first", "second"], "strokes", (1,), False)
    assert_array_equal(data.images, saved["images"], strict=True)
    assert_array_equal(data.annotations, saved["strokes"], strict=True)
    assert [(each.axes, each.spacing, each.unit) for each in data.geometries] == [("CYX", (0.5, 0.5), "µm")] * 2
    assert data.notes == [{"placement": {"scale": [0.5, 0.5], "translate": [3.0, 4.0]}}, {}]
    model = se.train(data.planes(), data.annotations, data.kind, settings=se.TrainSettings(quality="preview"))
    found, strokes = se.detect_edges(saved["images"][0], model, channel_axis=0).probability, saved["strokes"][0]
    assert model.input.channels == (1,) and found[strokes == 1].mean() > 3 * found[strokes == 2].mean()


def blocks_of(text):
    return [
        re.sub(f"(?m)^{indent}", "", body) for indent, body in re.findall(r"(?ms)^( *)```python\n(.*?)^\1```$", text)
    ]


def test_the_python_examples_run(tmp_path, monkeypatch):
    """Those that today's manual still has are run by `test_docs`, and here only if a later one builds on them."""
    manual = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    today = {block for page in manual for block in blocks_of(page.read_text(encoding="utf-8"))}
    _, *parts = re.split(r"(?m)^## (\S+)$", (RELEASED / "examples.txt").read_text(encoding="utf-8"))
    pages = dict(zip(parts[::2], map(blocks_of, parts[1::2]), strict=True))
    assert sum(map(len, pages.values())) == 13
    for number, (page, blocks) in enumerate(pages.items()):
        while blocks and blocks[-1] in today:
            blocks.pop()
        (folder := tmp_path / str(number)).mkdir()
        monkeypatch.chdir(folder)
        namespace = {"__name__": "__main__"}
        for block in blocks:
            exec(compile(block, f"{page} of 0.1.0", "exec"), namespace)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """A small file for each name in the commands."""
    folder, (image, _, walls) = tmp_path_factory.mktemp("inputs"), generate_cells(0, (48, 64))
    image = np.round(255 * image.clip(0, 1)).astype(np.uint8)
    arrays = dict.fromkeys(("photo.jpg", "cells/a.png", "images/a.png", "micrographs/a.png", "plates/1/a.tif"), image)
    arrays |= dict.fromkeys(("outlines/a.png", "truth/a.png"), walls * np.uint8(255))
    for name, array in arrays.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        iio.imwrite(folder / name, array)
    (folder / "movies").mkdir()
    for name in ("movie.tif", "movies/a.tif"):
        tifffile.imwrite(folder / name, np.broadcast_to(image, (2, 2, 48, 64)), imagej=True, metadata={"axes": "TCYX"})
    for name in ("painted", "annotations"):
        shutil.copytree(RELEASED / "painted", folder / name)
    return folder


@pytest.mark.parametrize("line", (RELEASED / "commands.txt").read_text(encoding="utf-8").splitlines())
def test_a_command_runs(line, stand_ins, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "here"))
    words = [{"COMMAND": "detect", "FILE": str(OWN_MODEL)}.get(word, word) for word in shlex.split(line)[1:]]
    if words[0] == "view":
        assert app.parse_args(words, exit_on_error=False)[1].args == tuple(map(Path, words[1:]))
        return
    if words[0] == "detect":
        for name in ("mine.sketchedges", "grains.sketchedges"):
            shutil.copy(OWN_MODEL, name)
    if words[0] == "evaluate":
        assert main(["detect", "images", "-o", "results", "--model", "fast"]) == 0
    assert main(words) == 0, capsys.readouterr().err
    assert Path(words[words.index("-o") + 1]).exists() if "-o" in words else capsys.readouterr().out
