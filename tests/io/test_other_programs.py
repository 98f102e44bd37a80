"""What we write, opened by the real ImageJ and checked by the reference validator of OME-Zarr."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

from napari_sketchedges import Analysis, Contour, write_contours
from napari_sketchedges.io.formats import ome_zarr_writer
from napari_sketchedges.io.geometry import Geometry
from napari_sketchedges.io.images import write_image

IMAGEJ = Path(os.environ.get("IMAGEJ_JAR", "/usr/share/java/ij.jar"))
SIZES, ORIGIN = {"T": 30.0, "Z": 2.0, "Y": 0.25, "X": 0.5}, {"Y": 15.0, "X": 40.0}
VALIDATE = """
import sys, zarr
from ome_zarr_models.v04 import Image, ImageLabel
for path in sys.argv[1:]:
    (ImageLabel if "labels" in path else Image).from_zarr(zarr.open_group(path, mode="r"))
    print(path)
"""


@pytest.fixture
def open_in_imagej(unavailable):
    if not (IMAGEJ.exists() and shutil.which("javac")):
        unavailable("needs ImageJ and a JDK: apt install libij-java default-jdk-headless, or set IMAGEJ_JAR")

    def open_in_imagej(paths):
        program = ["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, Path(__file__).with_name("OpenInImageJ.java")]
        done = subprocess.run([*program, *paths], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return open_in_imagej


def geometry(axes):
    return Geometry(axes, {axis: size for axis, size in SIZES.items() if axis in axes}, "µm", ORIGIN)


def test_imagej_opens_every_result_calibrated(open_in_imagej, tmp_path):
    # The name, axes and shape, the last value, and the frames, slices and channels that ImageJ should find.
    cases = [
        ("plane.tif", "YX", (20, 30), 0.75, [1, 1, 1]),
        ("large.tif", "YX", (4100, 4200), 0.75, [1, 1, 1]),
        ("hyperstack.tif", "TZYX", (2, 5, 20, 30), 0.75, [2, 5, 1]),
        ("asked.ome.tif", "TZYX", (2, 5, 20, 30), 0.75, [2, 5, 1]),
        ("unnamed.tif", "QYX", (3, 20, 30), 0.75, [1, 3, 1]),
        ("one_frame.tif", "TZYX", (1, 5, 20, 30), 0.75, [1, 5, 1]),
        ("one_plane.tif", "ZYX", (1, 20, 30), 0.75, [1, 1, 1]),
        ("other_order.tif", "ZTYX", (2, 3, 20, 30), 0.75, [1, 6, 1]),
        ("labels.tif", "TYX", (3, 20, 30), 9, [3, 1, 1]),
        ("many_labels.tif", "ZYX", (3, 20, 30), 70_000, [1, 3, 1]),
    ]
    for name, axes, shape, last, _ in cases:
        array = np.zeros(shape, np.int64 if "labels" in name else np.float32)
        array.flat[-1] = last
        write_image(tmp_path / name, array, geometry(axes), labels="labels" in name)
        assert tifffile.imread(tmp_path / name).shape == shape
    for (name, axes, shape, last, tzc), seen in zip(
        cases, open_in_imagej(tmp_path / case[0] for case in cases), strict=True
    ):
        assert (seen["tzcyx"], seen["last"], seen["unit"]) == ([*tzc, *shape[-2:]], last, "um"), name
        steps = {axis: step for axis, step in zip("TZYX", seen["steps"], strict=True) if axis in axes}
        assert (steps, seen["origin"]) == (geometry(axes).sizes, [15, 40]), name


def test_imagej_reads_a_selection_and_its_measurements(open_in_imagej, tmp_path):
    corners = np.array([(1.5, 9.5), (5.5, 9.5), (5.5, 39.5), (1.5, 39.5)])
    box = Contour(points=corners, closed=True, plane=(2,), cost=0.25, length=34.0, bridged=0.0, area=30.0)
    write_contours(tmp_path / "a.zip", [box], (3, 20, 50), spacing=(0.5, 0.5), unit="µm")
    assert open_in_imagej([tmp_path / "a.zip"]) == [{"pixels": 120, "slice": 3, "length": 34, "area": 30}]


def test_imagej_measures_in_our_regions_what_we_do(open_in_imagej, tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.choice([0, 1, 5], (2, 30, 40), p=[0.15, 0.7, 0.15])  # Full of holes and pieces.
    labels[1, 3:20, 4:9] = labels[1, 3:6, 4:30] = 8
    write_image(tmp_path / "a.tif", rng.integers(0, 4000, labels.shape).astype(np.uint16), geometry("TYX"))
    work = Analysis(tmp_path / "a.tif")
    work.take_labels(labels)
    work.export("regions", tmp_path / "a.zip")
    _, *seen = open_in_imagej([tmp_path / "a.tif", tmp_path / "a.zip"])
    table = work.region_table
    assert [roi["slice"] for roi in seen] == [1, 1, 2, 2, 2]
    assert [roi["area"] for roi in seen] == [roi["measured"]["area"] for roi in seen] == table["area"].tolist()
    assert [roi["measured"]["mean"] for roi in seen] == pytest.approx(table["mean_intensity"])


def test_our_stores_are_valid_ome_zarr(unavailable, tmp_path, monkeypatch):
    python = os.environ.get("OME_ZARR_MODELS_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import ome_zarr_models"], capture_output=True).returncode:
        unavailable("needs ome-zarr-models, here or in the Python that OME_ZARR_MODELS_PYTHON names")
    monkeypatch.setattr(ome_zarr_writer, "COARSEST_SIDE", 16)
    monkeypatch.chdir(tmp_path)
    names = []
    for axes in ("YX", "YXS", "QYX", "TYX", "QTYX", "ZTYX", "QQYX", "TQZYX", "QQQYX", "ZYXC", "TZCYX"):
        array = np.ones([{"Y": 20, "X": 30}.get(axis, 3) for axis in axes], np.uint16)
        names += [f"{axes}.zarr", f"{axes}_labels.zarr"]
        write_image(names[-2], array, geometry(axes))
        write_image(names[-1], array, Geometry(axes), labels=True)
    done = subprocess.run([python, "-c", VALIDATE, *names], capture_output=True, text=True)
    assert done.stdout.split() == names, done.stderr
