from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from PIL import Image

import napari_sketchedges as se

CELLS = np.arange(1, 13, dtype=np.uint8).reshape(3, 4).repeat(20, 0).repeat(20, 1)
PARTED = CELLS * (np.indices(CELLS.shape) % 20 != 0).all(axis=0)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_labels_pair_with_their_images_in_one_folder_and_a_rerun_resumes(run):
    Path("day").mkdir()
    for name, labels in (("a", CELLS), ("b", PARTED)):
        image = np.stack([CELLS, 2 * CELLS])
        tifffile.imwrite(
            f"day/{name}.tif", image, imagej=True, resolution=(2, 2), metadata={"axes": "CYX", "unit": "um"}
        )
        iio.imwrite(f"day/{name}_cp_masks.png", labels)
    command = ["measure", "day", "--images", "day", "-o", "out", "--walls", "--region-rois"]
    assert "2 done" in run(*command) and "2 already done" in run(*command)
    summary, objects = pd.read_csv("out/summary.csv"), pd.read_csv("out/objects.csv")
    assert summary[["image", "region_count", "wall_count"]].to_numpy().tolist() == [
        ["a.tif", 12, 17],
        ["b.tif", 12, 17],
    ]
    assert summary["G_planimetric"].tolist() == pytest.approx([se.grain_size(CELLS, 0.5).planimetric] * 2)
    assert (objects["mean_intensity_1"] == 2 * objects["label"]).all() and Path("out/b_regions.zip").exists()
    assert "other settings (spacing None)" in run(*command, "--spacing", 2, code=1)
    Path("day/b.tif").unlink()
    assert 'no image is called "b"' in run(*command, code=1)


@pytest.mark.parametrize("mask", ["day/a_mask.png", "day"])
def test_a_mask_that_lies_among_the_labels_is_not_measured_in_their_place(run, mask):
    Path("day").mkdir()
    iio.imwrite("day/a.png", CELLS)
    iio.imwrite("day/a_mask.png", (CELLS <= 8) * np.uint8(255))
    run("measure", "day", "-o", "out", "--mask", mask)
    assert pd.read_csv("out/summary.csv")[["image", "region_count"]].to_numpy().tolist() == [["a.png", 8]]
    assert "only masks" in run("measure", "day/a_mask.png", "-o", "out", "--mask", mask, code=1)


def test_the_labels_of_a_batch_measure_as_they_did_there(run, grid):
    tifffile.imwrite("a.tif", grid)
    run("detect", "a.tif", "-o", "first", "-m", "membranes", "--regions", "--spacing", 300, "--unit", "nm")
    run("measure", "first", "--images", "a.tif", "-o", "second")
    pd.testing.assert_frame_equal(pd.read_csv("second/a_regions.csv"), pd.read_csv("first/a_regions.csv"))


def test_labels_give_the_same_table_however_they_were_saved(run):
    Path("in").mkdir()
    palette = Image.fromarray(PARTED)
    palette.putpalette(np.random.default_rng(0).integers(0, 255, 768, np.uint8).tobytes())
    palette.save("in/palette.png")
    iio.imwrite("in/rgba.png", np.dstack([PARTED] * 3 + [np.full_like(PARTED, 255)]))
    tifffile.imwrite("in/float.tif", PARTED.astype(">f4"))
    iio.imwrite("in/plain.png", PARTED)
    assert "4 done" in run("measure", "in", "-o", "out")
    assert len({path.read_bytes() for path in Path("out").glob("*_regions.csv")}) == 1
    iio.imwrite("picture.png", np.asarray(palette.convert("RGB")))
    assert "not a picture of them" in run("measure", "picture.png", "-o", "out", code=1)


def test_the_noise_of_a_jpeg_is_not_measured_as_regions(run):
    iio.imwrite("a.jpg", 20 * PARTED)
    assert len(np.unique(iio.imread("a.jpg"))) > 100
    assert "JPEG" in run("measure", "a.jpg", "-o", "out", code=1)


@pytest.mark.parametrize(("name", "black", "white"), [("a.png", 0, 255), ("a.png", 1, 2), ("a.jpg", 0, 255)])
def test_a_black_and_white_image_is_measured_once_its_objects_are_named(run, name, black, white):
    iio.imwrite(name, np.where(PARTED, black, white).astype(np.uint8))
    assert "--binary" in run("measure", name, "-o", "out", code=1)
    run("measure", name, "-o", "out", "--binary", "black")
    assert pd.read_csv("out/a_regions.csv")["area"].tolist() == [19 * 19] * 12


def test_a_volume_is_measured_in_3d_within_a_mask(run):
    tifffile.imwrite("a.tif", np.stack([CELLS] * 5), imagej=True, metadata={"axes": "ZYX"})
    iio.imwrite("kept.png", np.uint8(255) * (CELLS < 5))
    run("measure", "a.tif", "-o", "out", "--volume", "--spacing", 2, 1, 1, "--mask", "kept.png")
    assert pd.read_csv("out/objects.csv")["volume"].tolist() == [4000] * 4


def test_labels_and_intensities_may_share_a_file(run):
    zarr.save_group("a.zarr", cells=CELLS, raw=3 * CELLS)
    assert "--series" in run("measure", "a.zarr", "-o", "out", code=1)
    run("measure", "a.zarr", "-o", "out", "--series", "cells", "--images", "a.zarr", "--image-series", "raw")
    assert pd.read_csv("out/objects.csv")["mean_intensity"].tolist() == list(range(3, 39, 3))


def test_white_is_white_wherever_a_palette_has_it(run, tmp_path):
    is_line = np.zeros((30, 40), np.uint8)
    is_line[15] = is_line[:, 20] = 1
    (image := Image.fromarray(is_line)).putpalette([255, 255, 255, 0, 0, 0])
    image.save(tmp_path / "grains.png")
    run("measure", tmp_path / "grains.png", "-o", tmp_path / "out", "--binary", "white")
    assert len(pd.read_csv(tmp_path / "out/grains_regions.csv")) == 4
