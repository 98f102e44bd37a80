import json

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from napari_sketchedges.core.errors import SketchEdgesError
from napari_sketchedges.io.formats import ome_zarr_writer, tiff_writer
from napari_sketchedges.io.geometry import Geometry
from napari_sketchedges.io.images import new_image, read_image, write_image

SIZES = {"T": 30.0, "Z": 2.0, "Y": 0.25, "X": 0.5}
AXES = ["YX", "YXS", "YXC", "SYX", "QYX", "ZYX", "TYX", "CYX", "TZYX", "ZTYX", "TZCYX", "QCYX", "TYXS", "ZYXC"]


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".zarr"])
@pytest.mark.parametrize("axes", AXES)
def test_any_array_comes_back_with_its_axes_and_sizes(tmp_path, suffix, axes):
    rng = np.random.default_rng(AXES.index(axes))
    for trial in range(2 if suffix == ".zarr" else 20):
        shape = [rng.choice({"S": [2, 3, 4], "Y": [1, 3, 40], "X": [1, 3, 4, 41]}.get(a, [1, 2, 3, 4])) for a in axes]
        array = (100 * rng.random(shape)).astype(rng.choice(["u1", "u2", ">u2", "i4", "f2", "f4", "f8"]))
        sizes = {axis: size for axis, size in SIZES.items() if axis in axes and trial % 2}
        origin = {axis: float(rng.choice([-3.5, 60])) for axis in "TZYX" if axis in axes and rng.random() < 0.6}
        geometry = Geometry(axes, sizes, str(rng.choice(["µm", "nm", "Å", ""])) if sizes else "", origin)
        write_image(path := tmp_path / f"a{suffix}", array, geometry)
        file = read_image(path)
        assert_array_equal(file.data, array, f"{geometry} {array.dtype}")
        assert file.axes == axes
        assert (file.spacing, file.unit) == (pytest.approx(geometry.spacing), geometry.unit)
        assert file.geometry.origin == pytest.approx(origin)
        assert not file.is_labels
    assert list(tmp_path.iterdir()) == [path]


def test_a_stack_is_a_calibrated_imagej_hyperstack(tmp_path):
    write_image(tmp_path / "a.tif", np.ones((2, 5, 20, 30), np.float32), Geometry("TZYX", SIZES, "µm"))
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert {"frames": 2, "slices": 5, "spacing": 2, "unit": "um"}.items() <= file.imagej_metadata.items()
        assert file.pages[0].resolution == (2, 4)


@pytest.mark.parametrize(("suffix", "axes"), [(".tif", "ZYX"), (".tif", "QYX"), (".tif", "YXS"), (".zarr", "ZYX")])
@pytest.mark.parametrize("classic_bytes", [1000, 2**31])
def test_a_large_array_is_never_read_whole(tmp_path, monkeypatch, suffix, axes, classic_bytes):
    monkeypatch.setattr(tiff_writer, "MAX_CLASSIC_BYTES", classic_bytes)
    array = np.random.default_rng(0).integers(0, 9, (700, 1100, 3) if axes == "YXS" else (2, 700, 1100), np.uint8)
    reads = []

    class Watched:
        shape, dtype = array.shape, array.dtype

        def __getitem__(self, window):
            reads.append(array[window].size)
            return array[window]

    write_image(path := tmp_path / f"a{suffix}", Watched(), Geometry(axes, SIZES, "µm"))
    assert sum(reads) == array.size and max(reads) <= 3 * 512 * (1100 if classic_bytes > 1000 else 512)
    assert_array_equal(read_image(path).data, array)
    assert read_image(path).spacing[-2:] == (0.25, 0.5)


def test_coarse_levels_keep_thin_lines_and_stay_aligned(tmp_path, monkeypatch):
    monkeypatch.setattr(ome_zarr_writer, "COARSEST_SIDE", 30)
    lines = np.zeros((61, 101), np.float32)
    lines[13], lines[:, 100] = 1, 1
    write_image(path := tmp_path / "a.zarr", lines, Geometry("YX", SIZES, "µm", {"X": 10}))
    coarsest = read_image(path, lazy_above=0).levels[-1][...]
    assert coarsest.shape == (16, 26) and coarsest[3].all() and coarsest[:, 25].all() and coarsest.sum() == 41
    scale, shift = json.loads((path / ".zattrs").read_text())["multiscales"][0]["datasets"][2][
        "coordinateTransformations"
    ]
    assert (scale["scale"], shift["translation"]) == ([1, 2], [0.375, 10.75])


@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_a_failed_fill_leaves_the_old_file(tmp_path, name):
    with new_image(tmp_path / name, (20, 30), Geometry("YX")) as array:
        array[...] = 1
    with (
        pytest.raises(KeyboardInterrupt),
        new_image(tmp_path / name, (20, 30), Geometry("YX")) as array,
    ):
        array[:10] = 2
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert_array_equal(read_image(tmp_path / name).data, np.ones((20, 30), np.float32), strict=True)


def test_png_and_unknown_suffixes(tmp_path):
    write_image(tmp_path / "a.png", np.eye(5, dtype=bool))
    assert_array_equal(read_image(tmp_path / "a.png").data, 255 * np.eye(5))
    with pytest.raises(SketchEdgesError, match=r"a\.jpg"):
        write_image(tmp_path / "a.jpg", np.eye(5))


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.zarr"])
@pytest.mark.parametrize(("top", "dtype"), [(9, np.uint16), (70_000, np.int32)])
def test_labels_are_marked_and_narrowed(tmp_path, name, top, dtype):
    labels = np.random.default_rng(0).integers(0, top, (2, 20, 3))
    labels[0, 0, 0] = top
    write_image(tmp_path / name, labels)
    assert not read_image(tmp_path / name).is_labels, "nothing but the mark says that these are labels"
    write_image(tmp_path / name, labels, labels=True)
    file = read_image(tmp_path / name)
    assert file.is_labels and file.axes == "QYX"
    assert_array_equal(file.data, labels.astype(dtype), strict=True)


def test_a_pixel_size_that_no_tiff_holds_is_refused(tmp_path):
    with pytest.raises(SketchEdgesError, match=r"1e-10 m\. Give it in a smaller unit"):
        write_image(tmp_path / "a.tif", np.eye(4), Geometry("YX", {"Y": 1e-10, "X": 1e-10}, "m"))
