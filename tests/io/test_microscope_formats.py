"""HDF5, MRC, ND2, LIF and CZI, each written by its own library or by a real microscope."""

import json
import pickle
import sys
from pathlib import Path

import h5py
import liffile
import mrcfile
import nd2
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_sketchedges.core.errors import SketchEdgesError, SketchEdgesWarning
from napari_sketchedges.core.image.planes import is_lazy
from napari_sketchedges.io.formats import registry
from napari_sketchedges.io.images import find_images, list_series, read_image
from tests.fixtures.make_czi import COLOUR, SCENES

FIXTURES = Path(__file__).parents[1] / "fixtures"
VOLUME = np.random.default_rng(0).integers(0, 256, (6, 20, 30), np.uint8)


def check(path, pixels, axes, spacing, unit, series=""):
    """The file gives these pixels whole, and by windows in another process."""
    file = read_image(path, series=series)
    assert (file.axes, file.spacing, file.unit) == (axes, pytest.approx(spacing, rel=1e-4), unit)
    assert_array_equal(file.data, pixels, strict=True)
    lazy = pickle.loads(pickle.dumps(read_image(path, series=file.series, lazy_above=0).data))
    assert is_lazy(lazy)
    for key in (np.s_[...], np.s_[-1], np.s_[1:, ..., 1:8:3], np.s_[::-1, 1], np.s_[2:2]):
        assert_array_equal(lazy[key], pixels[key], strict=True)


def test_plantseg_hdf5_needs_a_data_sets_name(shared_data):
    path = shared_data / "formats" / "sample_ovule.h5"
    with pytest.raises(SketchEdgesError, match=r"\(label, raw\).*--series raw"):
        read_image(path)
    with h5py.File(path) as file:
        check(path, file["raw"][...], "ZYX", (0.235, 0.15, 0.15), "µm", "/raw")
    assert [read_image(path, series=name).is_labels for name in list_series(path)] == [True, False]


@pytest.mark.parametrize("naming", ["axistags", "axes", "labels"])
def test_hdf5_axes_are_named_and_put_in_order(tmp_path, naming):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["notes"], file["transform"] = "text", np.eye(4)
        dataset = file.create_dataset("run/exported_data", data=VOLUME.T, compression="gzip")
        if naming == "labels":
            for axis, name in zip(dataset.dims, "xyt", strict=True):
                axis.label = name
        else:
            dataset.attrs[naming] = "xyt" if naming == "axes" else json.dumps({"axes": [{"key": a} for a in "xyt"]})
    assert list_series(path) == ["run/exported_data"]
    check(path, VOLUME, "TYX", (1, 1, 1), "")


def test_a_short_axis_before_an_hdf5_volume_may_be_channels(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("raw", data=[VOLUME, VOLUME]).attrs["element_size_um"] = (2, 0.5, 0.5)
    with pytest.warns(SketchEdgesWarning, match="--axes CZYX"):
        assert read_image(path).axes == "QZYX"
    assert read_image(path, channel_axis=0).spacing == (2, 0.5, 0.5)


@pytest.mark.parametrize(
    ("kind", "voxel", "axes", "spacing", "unit"),
    [
        ("set_volume", (2.5, 3, 10), "ZYX", (10, 3, 2.5), "Å"),
        ("set_image_stack", (2.5, 2.5, 1), "QYX", (2.5, 2.5, 2.5), "Å"),
        ("set_volume", 0, "ZYX", (1, 1, 1), ""),
        ("set_volume", 1, "ZYX", (1, 1, 1), ""),
    ],
)
def test_mrc(tmp_path, kind, voxel, axes, spacing, unit):
    with mrcfile.new(path := tmp_path / "a.mrc", VOLUME.astype(np.float32)) as file:
        getattr(file, kind)()
        file.voxel_size = voxel
    check(path, VOLUME.astype(np.float32), axes, spacing, unit)


def test_mrc_bytes_are_unsigned_where_the_header_says_so(tmp_path):
    with mrcfile.new(path := tmp_path / "a.rec", VOLUME.view(np.int8)) as file:
        file.header.dmax = 255
    assert mrcfile.read(path).min() < 0
    check(path, VOLUME, "ZYX", (1, 1, 1), "")


def test_nd2(shared_data):
    path = shared_data / "formats" / "cluster.nd2"
    check(path, nd2.imread(path), "TZCYX", (10.6475, 0.5, 0.16781, 0.16781), "µm")


def test_each_nd2_position_is_an_image(shared_data, monkeypatch):
    # nd2 cannot write, so the real file's slices stand in for positions.
    path = shared_data / "formats" / "cluster.nd2"
    pixels = nd2.imread(path)
    monkeypatch.setattr(nd2.ND2File, "sizes", dict(zip("TPCYX", pixels.shape, strict=True)))
    assert list_series(path) == list("0123456789")
    check(path, pixels[:, 7], "TCYX", (10.6475, 0.16781, 0.16781), "µm", "7")


def test_lif(shared_data):
    path, pixel = shared_data / "formats" / "wavelength_sweep.lif", 0.104814
    assert list_series(path) == ["x_y_lambdaEmi", "x_y_lambdaExc", "x_y_z_t_lambdaEmi"]
    check(path, liffile.imread(path, 1), "QYX", (pixel,) * 3, "µm", "x_y_lambdaExc")
    check(path, liffile.imread(path, 2), "TQZYX", (80.91, pixel, 0.5002, pixel, pixel), "µm", "2")


def test_each_czi_scene_is_an_image():
    names = list_series(FIXTURES / "scenes.czi")
    for name, pixels in zip(names, SCENES, strict=True):
        check(FIXTURES / "scenes.czi", pixels, "TZCYX", (1, 2, 0.5, 0.25), "µm", name)


def test_a_czi_mosaic_is_put_together_in_red_green_and_blue():
    check(FIXTURES / "mosaic.czi", COLOUR, "YXS", (1, 1), "")


def test_czi_with_zstandard_is_read_or_the_way_out_is_named():
    if sys.version_info >= (3, 12):
        check(FIXTURES / "mosaic_zstd.czi", COLOUR, "YXS", (1, 1), "")
    else:
        with pytest.raises(SketchEdgesError, match=r"Python 3\.12"):
            read_image(FIXTURES / "mosaic_zstd.czi")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["sample_ovule.h5", "cluster.nd2", "wavelength_sweep.lif", "scenes.czi", "a.mrc"])
def test_a_file_cut_short_is_refused_and_never_read_in_part(shared_data, tmp_path, name):
    mrcfile.write(tmp_path / "a.mrc", VOLUME)
    source = next(path for folder in (shared_data / "formats", FIXTURES, tmp_path) if (path := folder / name).exists())
    series, content = list_series(source)[-1], source.read_bytes()
    whole, path = read_image(source, series=series).data, tmp_path / f"cut {name}"
    for size in range(0, len(content), len(content) // 8):
        path.write_bytes(content[:size])
        try:
            assert_array_equal(read_image(path, series=series).data, whole, strict=True)
        except SketchEdgesError as error:
            assert name in str(error)


@pytest.mark.parametrize("suffix", [".h5", ".nd2", ".lif", ".czi", ".MRC"])
def test_without_the_extra_a_file_is_found_and_the_error_gives_the_command(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(registry, "find_spec", lambda name: None)
    (path := tmp_path / f"a{suffix}").touch()
    assert find_images([tmp_path]) == [path]
    with pytest.raises(SketchEdgesError, match=r'pip install "napari-sketchedges\[formats\]"'):
        read_image(path)
