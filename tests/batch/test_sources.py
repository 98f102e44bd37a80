import os
import shutil
import sys

import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.batch import run_batch
from napari_sketchedges.io.images import read_image, write_image


def maps_in(folder):
    return sorted(path.name.removesuffix("_edges.tif") for path in folder.glob("*_edges.tif"))


@pytest.fixture
def two_series(tmp_path, coins):
    with tifffile.TiffWriter(path := tmp_path / "day.ome.tif", ome=True) as file:
        for name, rows, size in (("left", 60, 0.5), ("a/b: 2", 70, 2.0)):
            notes = {"Name": name, "axes": "YX", "PhysicalSizeX": size, "PhysicalSizeY": size}
            file.write(coins[:rows, :80], metadata=notes)
    return path


def test_each_series_is_an_image_with_its_own_results(two_series, out, coins):
    report = run_batch(two_series, out, "fast", settings=se.BatchSettings(analysis=True))
    assert report.done == [two_series / "left", two_series / "a/b: 2"] and maps_in(out) == ["day_a_b_ 2", "day_left"]
    for stem, rows, size in (("day_left", 60, 0.5), ("day_a_b_ 2", 70, 2.0)):
        result = read_image(out / f"{stem}_edges.tif")
        assert_array_equal(result.data, se.detect_edges(coins[:rows, :80], "fast").thin)
        assert result.spacing == se.Analysis.open(out / f"{stem}_analysis.sketchanalysis").spacing == (size, size)


def test_one_series_is_chosen_by_name_or_number_and_keeps_its_stem(two_series, out):
    assert run_batch(two_series, out, "fast", settings=se.BatchSettings(series="0")).done == [two_series / "left"]
    assert run_batch(two_series, out, "fast", settings=se.BatchSettings(series="left")).skipped
    (reason,) = run_batch(two_series, out, "fast", settings=se.BatchSettings(series="right")).failed.values()
    assert "left" in reason and maps_in(out) == ["day_left"]
    assert run_batch(two_series, out, "fast").summary == "2 images: 1 done, 1 already done."


def test_a_wells_name_is_in_its_results(tmp_path, out, coins):
    plate, wells = zarr.create_group(tmp_path / "plate.ome.zarr", zarr_format=2), ["A/1", "B/2"]
    plate.attrs["plate"] = {"wells": [{"path": well} for well in wells]}
    for index, well in enumerate(wells):
        plate.require_group(well).attrs["well"] = {"images": [{"path": "0"}]}
        write_image(tmp_path / "plate.ome.zarr" / well / "0.zarr", coins[:40, : 50 + index])
        (tmp_path / "plate.ome.zarr" / well / "0.zarr").rename(tmp_path / "plate.ome.zarr" / well / "0")
    assert run_batch(tmp_path / "plate.ome.zarr/B/2/0", out, "fast").done and maps_in(out) == ["plate_B_2_0"]
    assert run_batch(tmp_path / "plate.ome.zarr", out, "fast").summary == "2 images: 1 done, 1 already done."
    assert [tifffile.imread(out / f"plate_{name}_0_edges.tif").shape[1] for name in ("A_1", "B_2")] == [50, 51]


def test_files_that_are_passed_over_are_named(photos, out):
    for name in ("scan.oir", "notes.txt", "a.sketchanalysis"):
        (photos / name).write_bytes(b"?")
    report = run_batch(photos, out, "fast")
    assert report.passed_over == [photos / "scan.oir"]
    assert report.summary.startswith("3 images: 3 done. Skipped") and "scan.oir" in report.summary


def test_a_file_keeps_its_stem_when_a_namesake_joins_it(photos, out):
    run_batch(photos, out, "fast")
    shutil.copy(photos / "b.TIF", photos / "a.tif")
    assert run_batch(photos, out, "fast").done == [photos / "a.tif"] and maps_in(out) == ["a", "a_tif", "b", "c"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_very_long_or_not_unicode(tmp_path, out, coins):
    (folder := tmp_path / "in").mkdir()
    for name in ("é" * 124 + "1.tif", "é" * 124 + "2.tif", os.fsdecode(b"caf\xe9.tif")):
        tifffile.imwrite(folder / name, coins[:100, :130])
    everything = se.BatchSettings(regions=True, csv=True, svg=True, analysis=True)
    assert run_batch(folder, out, "fast", settings=everything).failed == {} and len(maps_in(out)) == 3
    assert len(run_batch(folder, out, "fast", settings=everything).skipped) == 3


def test_an_input_is_known_under_another_name(photos, out, coins):
    out.mkdir()
    os.link(photos / "b.TIF", out / "a_edges.tif")
    report = run_batch(photos, out, "fast", settings=se.BatchSettings(overwrite=True))
    assert list(report.failed) == [photos / "a.png"] and "would replace the input" in report.failed[photos / "a.png"]


def test_files_are_not_taken_for_each_other_where_inodes_are_all_zero(photos, out, monkeypatch):
    def without_inode(*arguments, real=os.stat, **options):
        status = real(*arguments, **options)
        times = {name: getattr(status, name) for name in ("st_mtime", "st_mtime_ns", "st_ctime_ns")}
        return os.stat_result((status.st_mode, 0, *status[2:]), times) if is_ours(arguments[0]) else status

    def is_ours(path):
        return str(path).lower().endswith((".png", ".tif"))

    run_batch(photos, out, "fast")
    monkeypatch.setattr(os, "stat", without_inode)
    assert (photos / "a.png").stat().st_ino == (out / "a_edges.tif").stat().st_ino == 0
    assert len(run_batch(photos, out, "fast").skipped) == 3
