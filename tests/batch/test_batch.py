import csv
import errno
import json
import shutil
from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.analysis.results import Results
from napari_sketchedges.batch import local, products, run_batch
from napari_sketchedges.batch.exporting import export_analyses
from napari_sketchedges.batch.processing import process
from napari_sketchedges.core.settings.batch import BatchSettings
from napari_sketchedges.io.geometry import Geometry
from napari_sketchedges.io.images import read_image, write_image

SUMMARIES = ["report.html", "summary.csv"]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def snapshot(folder):
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.iterdir()}


def test_a_folder_gives_the_maps_of_the_api(photos, out):
    for junk in ("Thumbs.db", ".DS_Store"):
        (photos / junk).write_bytes(b"junk")
    report = run_batch(photos, out, "fast", settings=BatchSettings(probability=True))
    assert report.summary == "3 images: 3 done."
    for path in report.done:
        edges = se.detect_edges(iio.imread(path), "fast")
        assert edges.thin.any()
        assert_array_equal(tifffile.imread(out / f"{path.stem}_edges.tif"), edges.thin, strict=True)
        assert_array_equal(tifffile.imread(out / f"{path.stem}_probability.tif"), edges.probability, strict=True)
    entry = json.loads((out / "a_sketchedges.json").read_text())["results"]["a_edges.tif"]
    assert (entry["input"]["name"], entry["settings"]["scale"]) == ("a.png", se.DetectSettings().scale)
    assert entry["model"]["title"] == se.load_model("fast").title


def test_a_rerun_makes_only_what_is_missing(photos, out, tmp_path):
    run_batch(photos, out, "fast")
    (out / "b_edges.tif").unlink()
    before = snapshot(out)
    # A copy of the inputs, a copy of the model and another tile size all give the same results.
    copies = shutil.copytree(photos, tmp_path / "copies", copy_function=shutil.copy)
    se.save_model(se.load_model("fast"), model := tmp_path / "copy.sketchedges")
    report = run_batch(copies, out, model, detect=se.DetectSettings(tile=256))
    assert (report.done, len(report.skipped)) == ([copies / "b.TIF"], 2)
    assert len(run_batch(photos, out, "fast", settings=BatchSettings(probability=True)).done) == 3
    assert snapshot(out)["a_edges.tif"] == before["a_edges.tif"]


@pytest.mark.parametrize("change", ["another model", "other settings", "another input", "no record"])
def test_a_result_made_otherwise_is_neither_replaced_nor_called_done(photos, out, coins, change):
    source, model, detect = photos / "a.png", se.load_model("fast"), se.DetectSettings()
    run_batch(source, out, model)
    if change == "another model":
        model = replace(model, threshold=model.threshold / 2)
    elif change == "other settings":
        detect = se.DetectSettings(scale=2)
    elif change == "another input":
        iio.imwrite(source, coins[:100, 100:230])
    else:
        (out / "a_sketchedges.json").unlink()
    before = snapshot(out)
    assert change in run_batch(source, out, model, detect=detect).failed[source]
    assert snapshot(out) == before
    assert run_batch(source, out, model, detect=detect, settings=BatchSettings(overwrite=True)).done == [source]
    assert run_batch(source, out, model, detect=detect).skipped == [source]
    assert_array_equal(
        tifffile.imread(out / "a_edges.tif"), se.detect_edges(iio.imread(source), model, settings=detect).thin
    )


def test_overwriting_one_product_does_not_vouch_for_the_others(photos, out):
    source, larger = photos / "a.png", se.DetectSettings(scale=2)
    run_batch(source, out, "fast", settings=BatchSettings(probability=True))
    run_batch(source, out, "fast", settings=BatchSettings(overwrite=True), detect=larger)
    report = run_batch(source, out, "fast", settings=BatchSettings(probability=True), detect=larger)
    assert '"a_probability.tif" exists' in report.failed[source]


def test_inputs_with_one_stem_each_get_their_own_result(tmp_path, out, coins):
    sources = [tmp_path / name for name in ("x/a.png", "x/a.tif", "y/A.bmp", "z/a.bmp", "x/z/a.bmp")]
    for index, source in enumerate(sources):
        source.parent.mkdir(exist_ok=True)
        iio.imwrite(source, coins[:40, : 40 + index])
    assert run_batch(sources, out, "fast").done == sources
    assert {tifffile.imread(path).shape[1] for path in out.glob("*_edges.tif")} == set(range(40, 45))
    assert {"a_png_edges.tif", "a_tif_edges.tif", "y_A_edges.tif"} < set(names(out))
    assert run_batch(sources[::-1], out, "fast").skipped == sources[::-1]


def test_an_input_is_never_replaced_and_results_are_not_inputs(photos):
    shutil.copy(photos / "b.TIF", photos / "a_edges.tif")
    report = run_batch(photos, photos, "fast", settings=BatchSettings(overwrite=True))
    assert "would replace the input" in report.failed[photos / "a.png"]
    assert (photos / "a_edges.tif").read_bytes() == (photos / "b.TIF").read_bytes()
    assert run_batch(photos, photos, "fast").summary == "4 images: 3 already done, 1 failed."


def test_a_corrupt_file_does_not_stop_the_rest(photos, out):
    (photos / "b.TIF").write_bytes((photos / "b.TIF").read_bytes()[:500])
    report = run_batch(photos, out, "fast")
    assert "Could not read" in report.failed[photos / "b.TIF"]
    assert names(out) == ["a_edges.tif", "a_sketchedges.json", "c_edges.tif", "c_sketchedges.json", *SUMMARIES]


def test_a_full_disk_keeps_the_old_result_and_leaves_no_part_of_the_new(photos, out, monkeypatch):
    def fill_up(path, *arguments, **options):
        path.write_bytes(b"II*")
        raise OSError(errno.ENOSPC, "No space left on device")

    run_batch(photos / "a.png", out, "fast")
    before = snapshot(out)["a_edges.tif"]
    with monkeypatch.context() as patch:
        patch.setattr(tifffile, "imwrite", fill_up)
        report = run_batch(
            photos, out, "fast", settings=BatchSettings(overwrite=True), detect=se.DetectSettings(scale=2)
        )
    assert ["No space left" in reason for reason in report.failed.values()] == [True] * 3
    assert names(out) == ["a_edges.tif", "a_sketchedges.json", *SUMMARIES] and snapshot(out)["a_edges.tif"] == before
    assert run_batch(photos, out, "fast").summary == "3 images: 2 done, 1 already done."


@pytest.fixture
def all_large(monkeypatch):
    """Send small images the way of those that do not fit in memory."""
    monkeypatch.setattr(products, "MAX_UNSTREAMED_PIXELS", 0)
    monkeypatch.setattr(local, "SMALL_BYTES", 0)


@pytest.mark.parametrize("format", ["tif", "zarr"])
def test_streamed_equals_whole(tmp_path, out, photos, coins, all_large, format):
    image = np.tile(coins, (2, 3))[:530, :1031]
    zarr.create_array(tmp_path / "big.zarr", data=image, chunks=(200, 300))
    settings = BatchSettings(probability=True, format=format)
    report = run_batch(
        [tmp_path / "big.zarr", photos / "a.png"], out, "fast", settings=settings, detect=se.DetectSettings(tile=512)
    )
    assert len(report.done) == 2 and len(names(out)) == 8
    edges = se.detect_edges(image, "fast")
    assert_allclose(read_image(next(out.glob("big_edges*"))).data, edges.thin, atol=1e-5)
    assert_allclose(read_image(next(out.glob("big_probability*"))).data, edges.probability, atol=1e-5)


@pytest.mark.parametrize("format", ["tif", "zarr"])
def test_cancelling_amid_a_large_image_leaves_nothing(tmp_path, out, coins, all_large, format):
    def cancel(share, step):
        if share > 0.1:
            assert any(out.glob(".partial-*")), "writing must have begun"
            raise se.Cancelled

    tifffile.imwrite(tmp_path / "stack.tif", np.stack([coins[:200, :200]] * 12))
    with pytest.raises(se.Cancelled):
        run_batch(tmp_path / "stack.tif", out, "fast", settings=BatchSettings(format=format), progress=cancel)
    assert names(out) == []


def test_regions_and_contours_are_those_of_the_api_in_the_files_units(tmp_path, out, coins):
    image, notes = np.stack([coins[:100, :130], coins[90:190, :130]]), {"axes": "TYX", "unit": "um"}
    tifffile.imwrite(source := tmp_path / "=a<b>.tif", image, imagej=True, resolution=(2, 2), metadata=notes)
    wanted = BatchSettings(regions=True, geojson=True, roi=True, csv=True)
    assert run_batch(source, out, "fast", settings=wanted).done == [source]
    work, regions = se.Analysis(source, "fast"), read_image(out / "=a<b>_regions.tif")
    assert_array_equal(regions.data, se.segment(image, "fast"))
    assert (regions.axes, regions.spacing, regions.unit) == ("TYX", (1, 0.5, 0.5), "µm")
    table = list(csv.DictReader((out / "=a<b>_regions.csv").read_text("utf-8-sig").splitlines()))
    assert sum(float(row["area"]) for row in table) == pytest.approx(image.size / 4) and table[0]["unit"] == "µm"
    features = json.loads((out / "=a<b>_contours.geojson").read_text("utf-8"))["features"]
    assert len(features) == len(work.contours) > 0


def test_a_step_that_would_not_fit_in_memory_is_refused_at_once(tmp_path, out):
    zarr.create_array(source := tmp_path / "slide.zarr", shape=(32768, 32768), dtype="u1", chunks=(1024, 1024))
    report = run_batch(source, out, "fast", settings=BatchSettings(regions=True))
    assert "32768 × 32768" in report.failed[source] and names(out) == []


def test_a_volume_takes_its_depth_from_the_files_axes(tmp_path, out, coins):
    volume = np.stack([coins[20 + 2 * z : 70 + 2 * z, :60] for z in range(6)])
    notes = {"axes": "ZTYX", "PhysicalSizeX": 1, "PhysicalSizeY": 1, "PhysicalSizeZ": 3}
    tifffile.imwrite(source := tmp_path / "v.tif", np.stack([volume] * 2, axis=1), ome=True, metadata=notes)
    detect = se.DetectSettings(volume=True)
    assert run_batch(source, out, "fast", detect=detect, settings=BatchSettings(regions=True)).done == [source]
    edges = se.detect_edges(np.stack([volume] * 2), "fast", settings=detect, spacing=(3, 1, 1))
    labels = se.find_regions(edges.probability, volume=True, spacing=(3, 1, 1))
    assert_array_equal(tifffile.imread(out / "v_edges.tif"), edges.thin.swapaxes(0, 1))
    assert_array_equal(tifffile.imread(out / "v_regions.tif"), labels.swapaxes(0, 1))

    tifffile.imwrite(movie := tmp_path / "movie.tif", volume, metadata={"axes": "TYX"})
    assert "needs Z" in run_batch(movie, out, "fast", detect=detect).failed[movie]


def test_given_spacing_overrules_the_file(photos, out):
    run_batch(photos / "a.png", out, "fast", spacing=[0.25])
    assert read_image(out / "a_edges.tif").geometry.sizes == {"X": 0.25, "Y": 0.25}
    with pytest.raises(se.SketchEdgesError, match="above 0"):
        run_batch(photos, out, "fast", spacing=[0, 1])


def test_given_spacing_has_a_unit_and_keeps_the_origin(tmp_path, out, coins):
    geometry = Geometry("YX", {"Y": 2.0, "X": 2.0}, "nm", {"Y": 20.0, "X": 60.0})
    write_image(source := tmp_path / "part.tif", coins[:60, :80], geometry)
    run_batch(source, out, "fast", spacing=4, unit="nanometer")
    assert read_image(out / "part_edges.tif").geometry == Geometry("YX", {"Y": 4, "X": 4}, "nm", {"Y": 40, "X": 120})
    assert run_batch(source, out, "fast", spacing=[4.0], unit="nm").skipped == [source]
    assert "unit 'nm'" in run_batch(source, out, "fast", spacing=4).failed[source]


def test_every_file_is_what_an_analysis_exports(photos, out, tmp_path):
    source, mask = photos / "a.png", np.broadcast_to(np.arange(130) > 30, (100, 130))
    steps = {"detect": se.DetectSettings(scale=1.5), "region": se.RegionSettings(merge=0.1)}
    everything = BatchSettings(
        probability=True, walls=True, region_geojson=True, geojson=True, svg=True, csv=True, cracks=True
    )
    run_batch(source, out, "fast", settings=everything, spacing=(2, 3), unit="mm", mask=mask, **steps)
    work = se.Analysis(source, "fast", settings=se.AnalysisSettings(**steps), spacing=(2, 3), unit="mm", mask=mask)
    made = set(out.glob("a_*")) - set(out.glob("*.json"))
    assert work.labels.max() > 1 and work.contours and len(made) == 10
    for path in made:
        work.export(path.stem.removeprefix("a_"), tmp_path / path.name)
        assert path.read_bytes() == (tmp_path / path.name).read_bytes(), path.name


def test_an_image_on_disk_is_streamed_beside_its_analysis_and_with_its_edits(
    tmp_path, out, coins, all_large, monkeypatch
):
    tifffile.imwrite(source := tmp_path / "big.tif", coins, tile=(128, 128))
    work = se.Analysis(source, "fast")
    expected = work.edges.thin
    work.paint_edges(line := np.broadcast_to(np.arange(coins.shape[1]) == 9, coins.shape))
    for function in (process, read_image):
        monkeypatch.setitem(function.__kwdefaults__, "lazy_above", 0)
    with monkeypatch.context() as patch:
        patch.setattr(Results, "detected", None)  # Nothing may hold the whole map.
        assert run_batch(source, out, "fast", settings=BatchSettings(analysis=True)).failed == {}
        lazy = se.Analysis.open(path := out / "big_analysis.sketchanalysis")
        lazy.edit(*work.inputs.steps[0])
        lazy.save(path)
        assert export_analyses([path], tmp_path / "edited", BatchSettings()).failed == {}
    assert not expected[line].all() and work.edges.thin[line].all()
    assert_allclose(tifffile.imread(out / "big_edges.tif"), expected, atol=1e-5)
    assert_allclose(tifffile.imread(tmp_path / "edited/big_edges.tif"), work.edges.thin, atol=1e-5)
