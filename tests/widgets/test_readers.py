"""What comes of the files and folders that are dropped on napari."""

import numpy as np
import pytest
import tifffile
import zarr
from napari.layers import Image, Labels
from numpy.testing import assert_allclose, assert_array_equal

from napari_sketchedges import SketchEdgesError
from napari_sketchedges.io.formats.registry import BITMAP, IMAGE_SUFFIXES
from napari_sketchedges.io.geometry import Geometry
from napari_sketchedges.io.images import list_series, write_image
from napari_sketchedges.widgets.hooks import readers

PLUGIN = "napari-sketchedges"
PIXELS = np.random.default_rng(0).integers(0, 200, (3, 20, 30), np.uint32)
PLACED = Geometry("YX", {"Y": 0.5, "X": 0.5}, "µm", {"Y": 30, "X": 40})


@pytest.fixture
def told(monkeypatch):
    monkeypatch.setattr(readers, "show_info", (messages := []).append)
    return messages


def test_every_format_that_napari_reads_worse_is_claimed(plugins):
    patterns = {
        pattern for reader in plugins.get_manifest(PLUGIN).contributions.readers for pattern in reader.filename_patterns
    }
    assert {f"*{suffix}" for suffix in IMAGE_SUFFIXES if suffix not in BITMAP.suffixes} <= patterns


@pytest.mark.parametrize("name", ["a.tif", "a.ome.zarr"])
@pytest.mark.parametrize(("labels", "kind"), [(True, Labels), (False, Image)])
def test_labels_reopen_as_labels_and_images_as_images_in_their_place(viewer, plugins, tmp_path, name, labels, kind):
    write_image(tmp_path / name, PIXELS[0], PLACED, labels=labels)
    (layer,) = viewer.open(tmp_path / name, plugin=PLUGIN)
    assert type(layer) is kind and layer.name == "a"
    assert_array_equal(layer.data, PIXELS[0])
    assert_allclose(layer.data_to_world((2, 2)), (31, 41))


def test_a_plate_gives_a_layer_for_each_field_and_a_field_opens_alone(viewer, plugins, tmp_path):
    plate, fields = tmp_path / "plate.zarr", ["A/1/0", "A/10/0", "B/2/0"]
    root = zarr.create_group(plate, zarr_format=2, attributes={"plate": {"wells": [{"path": f[:-2]} for f in fields]}})
    for field, pixels in zip(fields, PIXELS, strict=True):
        root.create_group(field[:-2], attributes={"well": {"images": [{"path": "0"}]}})
        write_image(tmp_path / "field.zarr", pixels, PLACED)
        (tmp_path / "field.zarr").rename(plate / field)
    assert list_series(plate) == fields
    layers = viewer.open(plate, plugin=PLUGIN)
    assert [layer.metadata["sketchedges"]["series"] for layer in layers] == fields
    assert [layer.visible for layer in layers] == [False, False, True]
    assert_array_equal([layer.data for layer in layers], PIXELS)
    (field,) = viewer.open(plate / "A/10/0", plugin=PLUGIN)
    assert_array_equal(field.data, PIXELS[1])


def test_a_folder_opens_but_for_its_bad_file(viewer, plugins, tmp_path, told):
    write_image(tmp_path / "a.tif", PIXELS[0], PLACED)
    write_image(tmp_path / "b.png", PIXELS[1, :9].astype(np.uint8))
    (tmp_path / "bad.tif").write_text("no image")
    first, second = viewer.open(tmp_path, plugin=PLUGIN)
    assert (first.scale[0], second.data.shape) == (0.5, (9, 30))
    assert first.metadata["sketchedges"]["path"] == str(tmp_path / "a.tif")
    assert len(told) == 1 and "bad.tif" in told[0]


@pytest.mark.parametrize("eager_bytes", [0, 2**20])
def test_open_as_stack_keeps_the_pixel_size(viewer, plugins, tmp_path, monkeypatch, eager_bytes):
    monkeypatch.setattr(readers, "MAX_EAGER_BYTES", eager_bytes)
    paths = [tmp_path / f"{index}.tif" for index in range(3)]
    for path, pixels in zip(paths, PIXELS, strict=True):
        write_image(path, pixels, PLACED)
    (layer,) = viewer.open(paths, plugin=PLUGIN, stack=True)
    assert_array_equal(layer.data, PIXELS)
    assert_allclose(layer.scale[1:], 0.5)
    tifffile.imwrite(paths[2], PIXELS[2])
    with pytest.raises(SketchEdgesError, match=r'"2\.tif" is 20 × 30 at 1 × 1 pixel'):
        viewer.open(paths, plugin=PLUGIN, stack=True)


def test_the_data_bar_is_noted_and_float_labels_are_labels(viewer, plugins, shared_data):
    (micrograph,) = viewer.open(shared_data / "formats" / "FEI-Helios-Ebeam-8bits.tif", plugin=PLUGIN)
    assert micrograph.metadata["sketchedges"]["data_bar"] == 442
    (labels,) = viewer.open(shared_data / "formats" / "013_crop_labels.tif", plugin=PLUGIN)
    assert isinstance(labels, Labels)


def test_plain_svg_is_left_to_naparis_writer_which_keeps_colours(viewer, plugins, tmp_path):
    shapes = viewer.add_shapes([[(2, 2), (9, 9), (2, 9)]], shape_type="polygon", face_color="red")
    shapes.save(str(tmp_path / "a.svg"))
    shapes.save(str(tmp_path / "a.contours.svg"))
    assert "rgb(255" in (tmp_path / "a.svg").read_text().replace("np.int64(", "")
    assert 'id="contour-1"' in (tmp_path / "a.contours.svg").read_text()
