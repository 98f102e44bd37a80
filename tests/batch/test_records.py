import json
from dataclasses import dataclass, field, fields, replace

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.batch import run_batch
from napari_sketchedges.batch.identity import model_digest
from napari_sketchedges.core.settings.options import option

ANALYSIS, REMAKE = se.BatchSettings(regions=True, analysis=True), se.BatchSettings(analysis=True, overwrite=True)


@pytest.fixture
def source(photos):
    return photos / "a.png"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("lines", ["bright", "dark"])
def test_the_scale_and_polarity_that_were_used_are_recorded(tmp_path, out, grid, lines):
    tifffile.imwrite(source := tmp_path / "a.tif", grid if lines == "bright" else -grid)
    run_batch(source, out, "membranes", detect=(sized := se.DetectSettings(diameter=48)))
    entry = json.loads((out / "a_sketchedges.json").read_text())["results"]["a_edges.tif"]
    scale = se.Analysis(source, "membranes", settings=sized).edges.scale
    assert scale != 1 and entry["used"] == {"scale": scale, "lines": lines}
    assert (entry["settings"]["scale"], entry["settings"]["lines"], entry["chosen"]) == (0, "auto", ["diameter"])


def test_a_new_option_or_a_new_default_refuses_nothing_unless_it_is_set(source, out):
    @dataclass(frozen=True, kw_only=True)
    class Later(se.RegionSettings):
        merge: float = option(0.5, "Its default was 0.4.", min=0.0, max=1.0, step=0.1)
        smooth: bool = option(False, "It is new.")

    def rerun(**choices):
        return run_batch(source, out, "fast", settings=se.BatchSettings(regions=True), region=Later(**choices))

    run_batch(source, out, "fast", settings=se.BatchSettings(regions=True))
    assert rerun().skipped == rerun(merge=se.RegionSettings().merge).skipped == [source]
    assert "(smooth)" in rerun(smooth=True).failed[source] and "(merge 0.4)" in rerun(merge=0.9).failed[source]


def test_a_new_field_of_a_model_counts_only_where_it_is_used():
    @dataclass(frozen=True, eq=False, kw_only=True)
    class Later(se.Model):
        base: str = ""
        weights: np.ndarray | None = None
        sizes: dict = field(default_factory=dict)

    model = se.load_model("fast")
    later = Later(**{each.name: getattr(model, each.name) for each in fields(model)})
    assert model_digest(later) == model_digest(replace(model, title="Renamed")) == model_digest(model)
    changes = [{}, {"base": "a"}, {"base": "b"}, {"weights": np.ones(3)}, {"sizes": {"cell": 3}}]
    assert len({model_digest(replace(later, **change)) for change in changes}) == len(changes)


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"format": 3}', "upgrade"), ("[]", "not a record"), ('{"format": 2, "results": {"x": {}}}', "not a record")],
)
def test_a_newer_or_foreign_record_is_left_alone(source, out, text, words):
    out.mkdir()
    (out / "a_sketchedges.json").write_text(text)
    assert words in run_batch(source, out, "fast").failed[source]
    assert contents(out) == {"a_sketchedges.json": text.encode()}


def test_a_second_run_keeps_off_results_that_are_being_made(source, photos, out):
    second = []

    def meanwhile(share, step):
        if step.startswith("Detecting") and not second:
            second.append(run_batch(photos, out, "membranes", settings=se.BatchSettings(overwrite=True)))

    assert run_batch(source, out, "fast", progress=meanwhile).done == [source]
    assert "Another run" in second[0].failed[source] and len(second[0].done) == 2
    assert run_batch(source, out, "fast").skipped == [source] and not list(out.glob(".*"))


def test_a_saved_analysis_holds_the_batchs_results_and_is_remade_while_unedited(source, out):
    run_batch(source, out, "fast", settings=ANALYSIS, spacing=0.5, threshold=0.3)
    work = se.Analysis.open(path := out / "a_analysis.sketchanalysis")
    assert work.results.known("edited") is not None and (work.spacing, work.edges.threshold) == ((0.5, 0.5), 0.3)
    assert_array_equal(work.labels, tifffile.imread(out / "a_regions.tif"))
    assert run_batch(source, out, "membranes", settings=REMAKE).done == [source]
    assert se.Analysis.open(path).model is se.load_model("membranes")


@pytest.mark.parametrize("edit", ["remove", "slider"])
@pytest.mark.parametrize("record", ["kept", "deleted", "damaged", "rewritten"])
def test_an_edited_analysis_is_never_replaced(source, out, edit, record):
    run_batch(source, out, "fast", settings=ANALYSIS)
    work = se.Analysis.open(path := out / "a_analysis.sketchanalysis")
    if edit == "remove":
        work.remove((50, 50))
    else:
        work.settings = se.RegionSettings(merge=0.1)
    work.save(path)
    saved = path.read_bytes()
    assert run_batch(source, out, "fast", settings=ANALYSIS).skipped == [source]
    if record == "deleted":
        (out / "a_sketchedges.json").unlink()
    elif record == "damaged":
        (out / "a_sketchedges.json").write_text("{")
    elif record == "rewritten":
        assert run_batch(source, out, "membranes", settings=se.BatchSettings(overwrite=True)).done == [source]
    before = contents(out)
    assert "may hold edits" in run_batch(source, out, "fast", settings=REMAKE).failed[source]
    assert contents(out) == before and path.read_bytes() == saved


def test_an_analysis_that_is_saved_during_the_rerun_is_kept(source, out):
    run_batch(source, out, "fast", settings=ANALYSIS)
    work = se.Analysis.open(path := out / "a_analysis.sketchanalysis")
    work.remove((50, 50))
    report = run_batch(
        source, out, "fast", settings=REMAKE, progress=lambda _, step: "Detect" in step and work.save(path)
    )
    assert "may hold edits" in report.failed[source] and len(se.Analysis.open(path).inputs.steps) == 1
