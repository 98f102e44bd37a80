import base64
import io
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import napari_sketchedges as se
from napari_sketchedges.batch import overlay, page, processing, products
from napari_sketchedges.batch.exporting import export_analyses
from napari_sketchedges.core.settings.batch import OutputSettings
from napari_sketchedges.edges.model import Base
from tests.batch.test_batch import snapshot

ALL = se.BatchSettings(walls=True, cracks=True)


@pytest.fixture
def grids(tmp_path, grid):
    """Images of 12, 9 and 6 cells."""
    (folder := tmp_path / "grids").mkdir()
    for name, width in (("a.tif", 160), ("b9.tif", 120), ("b10.tif", 80)):
        tifffile.imwrite(folder / name, grid[:, :width])
    return folder


def run(inputs, out, settings=ALL, **options):
    return se.run_batch(inputs, out, "membranes", settings=settings, **{"spacing": 0.5} | options)


def pictures(out):
    found = re.findall(r"base64,([^\"]+)", (out / "report.html").read_text(encoding="utf-8"))
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(text)))).astype(int) for text in found]


def is_yellow(picture):
    return picture[..., :2].min(axis=-1) - picture[..., 2] > 80


def test_each_image_has_a_row_with_the_figures_of_its_analysis(grids, out):
    run(grids, out)
    summary, work = pd.read_csv(out / "summary.csv"), se.Analysis(grids / "a.tif", "membranes", spacing=0.5)
    assert summary["image"].tolist() == ["a.tif", "b9.tif", "b10.tif"]
    assert summary["region_count"].tolist() == [12, 9, 6]
    first = summary.iloc[0]
    assert first[["status", "model", "polarity", "unit"]].tolist() == ["ok", "membranes", "bright", "µm"]
    figures = {
        "scale": work.edges.scale,
        "median_area": np.median(work.region_table["area"]),
        "median_wall_length": np.median(work.walls.table["length"]),
        "G_intercept": work.grain_size.intercept,
        "crack_length": work.lines.totals["length"],
    }
    assert first[list(figures)].to_dict() == pytest.approx(figures)
    for whole, own in (("objects", "regions"), ("walls", "walls"), ("lines", "lines")):
        table = pd.read_csv(out / f"{whole}.csv").query("image == 'b9.tif'").reset_index(drop=True)
        pd.testing.assert_frame_equal(table.drop(columns=["image", "stem"]), pd.read_csv(out / f"b9_{own}.csv"))
    assert "in 3 fields" in (out / "report.html").read_text(encoding="utf-8")
    assert (
        is_yellow(pictures(out)[0][38:42, 10:30]).any(axis=0).all()
        and not is_yellow(pictures(out)[0][5:35, 5:35]).any()
    )


def test_a_batch_that_is_done_in_parts_or_killed_ends_as_one_that_is_not(grids, out, tmp_path, monkeypatch):
    run(grids, tmp_path / "whole")
    run(grids / "b10.tif", out)
    with monkeypatch.context() as patch:
        patch.setattr(processing, "note_figures", lambda *arguments: None)
        run(grids / "a.tif", out)
    assert pd.read_csv(out / "summary.csv")["image"].tolist() == ["b10.tif"]
    run([grids / "a.tif", grids / "b9.tif"], out)
    before = snapshot(out)
    for name in ("summary.csv", "objects.csv", "walls.csv", "lines.csv", "report.html"):
        assert (out / name).read_bytes() == (tmp_path / "whole" / name).read_bytes(), name
    assert len(run(grids, out).skipped) == 3 and snapshot(out) == before


def test_proofread_results_replace_their_rows_and_stay_through_a_rerun(grids, out):
    settings = se.BatchSettings(regions=True, analysis=True)
    run(grids, out, settings)
    work = se.Analysis.open(out / "a_analysis.sketchanalysis")
    work.join((20, 20), (20, 60))
    work.save(out / "a_analysis.sketchanalysis")
    export_analyses([out / "a_analysis.sketchanalysis"], out, OutputSettings(overwrite=True))
    run(grids, out, se.BatchSettings(walls=True))
    summary = pd.read_csv(out / "summary.csv")
    assert summary["region_count"].tolist() == [11, 9, 6] and len(pd.read_csv(out / "objects.csv")) == 26
    assert summary["wall_count"][0] == len(work.walls.polylines)


def test_failures_and_then_outliers_come_first_and_names_stay_text(grids, out):
    odd = "=1+1 <img src=x> & 'b'.tif"
    tifffile.imwrite(grids / odd, np.zeros((2, 50, 60), np.uint8))
    (grids / "z<i>.tif").write_bytes(b"II*")
    run(grids, out, spacing=None)
    summary = pd.read_csv(out / "summary.csv").set_index("image")
    assert summary["status"].to_dict().items() >= {f"'{odd}": "check", "a.tif": "ok", "z<i>.tif": "failed"}.items()
    assert "G_planimetric" not in summary

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, attributes: tags.append(tag), texts.append
    parser.feed((out / "report.html").read_text(encoding="utf-8"))
    assert [text for text in texts if text.endswith(".tif")] == ["z<i>.tif", odd, "a.tif", "b9.tif", "b10.tif"]
    assert tags.count("img") == 4 and "i" not in tags and any("needs the pixel size" in text for text in texts)


def test_a_stack_with_no_objects_gives_empty_tables(tmp_path, out):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((2, 50, 60), np.uint8))
    assert not run(tmp_path / "a.tif", out, mask=np.zeros((50, 60))).failed
    assert pd.read_csv(out / "summary.csv")[["region_count", "wall_count", "crack_length"]].to_numpy().tolist() == [
        [0] * 3
    ]
    assert all(pd.read_csv(out / name).empty for name in ("objects.csv", "walls.csv", "lines.csv"))


def test_what_a_person_wrote_is_neither_replaced_nor_misread(grids, out):
    run(grids, out)
    pd.read_csv(out / "summary.csv").assign(genotype="wt").to_csv(out / "summary.csv", index=False)
    pd.read_csv(out / "a_regions.csv").to_csv(out / "a_regions.csv", index=False, decimal=",")
    (out / "report.html").write_text("Mine")
    with pytest.warns(se.SketchEdgesWarning) as advice:
        run(grids, out)
    assert [str(each.message).split('"')[1] for each in advice] == ["summary.csv", "a_regions.csv", "report.html"]
    assert "genotype" in pd.read_csv(out / "summary.csv") and (out / "report.html").read_text() == "Mine"
    assert set(pd.read_csv(out / "objects.csv")["image"]) == {"b9.tif", "b10.tif"}


def test_a_model_has_a_polarity_if_it_or_its_base_tells_dark_lines_from_bright(tmp_path, grid):
    tifffile.imwrite(tmp_path / "a.tif", -grid)
    fast = se.load_model("fast")
    models = {"plain": fast, "built": replace(fast, base=Base(model=se.load_model("membranes"), dark=True))}
    for name, model in models.items():
        assert not se.run_batch(tmp_path / "a.tif", tmp_path / name, model).failed
    assert [pd.read_csv(tmp_path / name / "summary.csv")["polarity"].fillna("")[0] for name in models] == ["", "dark"]


def test_only_the_first_images_have_a_picture(grids, out, monkeypatch):
    monkeypatch.setattr(page, "MOST_PICTURES", 2)
    run(grids, out, se.BatchSettings())
    assert len(pictures(out)) == 2


@pytest.mark.parametrize("image_format", ["tif", "zarr"])
@pytest.mark.parametrize(("axes", "leading"), [("ZTYX", (2, 3)), ("TZYX", (1, 3)), ("QQYX", (3, 1))])
def test_a_streamed_stack_shows_the_middle_of_its_middle_plane(
    tmp_path, out, grid, monkeypatch, axes, leading, image_format
):
    monkeypatch.setattr(products, "MAX_UNSTREAMED_PIXELS", 0)
    monkeypatch.setattr(overlay, "WIDEST_WINDOW", 60)
    stack = np.zeros((*leading, 60, 80), np.float32)
    stack[tuple(size // 2 for size in leading)] = grid[:60, :80]
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="minisblack")
    assert not run(tmp_path / "a.tif", out, se.BatchSettings(format=image_format, axes=axes)).failed
    (picture,) = pictures(out)
    assert picture.shape == (60, 60, 3) and is_yellow(picture[5:35, 29:32]).any(axis=1).all()
