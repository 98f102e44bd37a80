"""What each maker's TIFF says of its pixel size and its pages."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data

from napari_sketchedges.core.errors import SketchEdgesWarning
from napari_sketchedges.io.images import find_images, list_series, read_image

GREY = data.coins()[:40, :50]
STACK = np.stack([np.roll(GREY, shift, 1) for shift in range(5)])


@pytest.fixture
def saved(tmp_path):
    def saved(pixels, name="a.tif", **options):
        tifffile.imwrite(tmp_path / name, pixels, **options)
        return read_image(tmp_path / name)

    return saved


def test_fei_pixel_size_and_data_bar(shared_data):
    file = read_image(shared_data / "formats" / "FEI-Helios-Ebeam-8bits.tif")
    assert (file.spacing, file.unit, file.data_bar) == (pytest.approx((3.3724, 3.3724)), "µm", 442)
    mask = file.planes().mask
    assert mask.shape == (471, 512) and mask[:442].all() and not mask[442:].any()


def test_zeiss_sem_is_grey_and_its_pixel_size_is_that_of_the_stored_width(shared_data):
    file = read_image(shared_data / "formats" / "test_tiff_Zeiss_SEM_512pix.tif")
    assert (file.data.shape, file.spacing, file.unit) == ((384, 512), pytest.approx((11.65, 11.65)), "nm")
    assert file.planes().mask is None


def test_a_grey_palette_gives_grey(saved):
    file = saved(GREY, photometric="palette", colormap=np.tile(257 * np.arange(255, -1, -1, dtype="u2"), (3, 1)))
    assert_array_equal(file.data, 257 * (255 - GREY.astype(int)))


def test_aperio_microns_per_pixel(saved):
    about = "Aperio Image Library v12.0.15\n50x40 (16x16) RAW|AppMag = 20|MPP = 0.4990|Left = 25.6"
    file = saved(np.dstack([GREY] * 3), "a.svs", description=about, metadata=None, tile=(16, 16))
    assert (file.axes, file.spacing, file.unit) == ("YXS", (0.499, 0.499), "µm")


def test_lsm_voxel_size_and_time_step(tmp_path):
    info = np.zeros(1, tifffile.TIFF.CZ_LSMINFO)
    fields = {"MagicNumber": 0x0400494C, "StructureSize": info.nbytes, "DimensionX": 50, "DimensionY": 40}
    fields |= {"DimensionZ": 2, "DimensionChannels": 1, "DimensionTime": 2, "ScanType": 6, "TimeIntervall": 30}
    for name, value in (fields | {"VoxelSizeX": 0.2e-6, "VoxelSizeY": 0.2e-6, "VoxelSizeZ": 1.5e-6}).items():
        info[name] = value
    with tifffile.TiffWriter(tmp_path / "a.lsm") as writer:
        for plane in STACK[:4]:
            writer.write(plane, metadata=None, extratags=[(34412, "B", info.nbytes, info.tobytes(), True)])
            writer.write(np.zeros((3, 8, 10), np.uint8), photometric="rgb", subfiletype=1, metadata=None)
    file = read_image(tmp_path / "a.lsm")
    assert (file.axes, file.spacing, file.unit) == ("TZYX", pytest.approx((30, 1.5, 0.2, 0.2)), "µm")
    assert_array_equal(file.data, STACK[:4].reshape(2, 2, 40, 50))


@pytest.mark.parametrize("dpi", [64, 72, 120, 144, 240, 300, 600, 1200])
def test_print_resolution_is_no_calibration(saved, dpi):
    files = [saved(GREY, resolution=(dpi, dpi), resolutionunit="inch")]
    if dpi != 64:
        files.append(saved(GREY, resolution=(round(dpi / 2.54, 2),) * 2, resolutionunit="centimeter"))
        files.append(saved(GREY, resolution=(dpi, dpi), imagej=True, metadata={"unit": "inch"}))
    assert {(file.spacing, file.unit) for file in files} == {((1, 1), "")}


def test_a_microscopes_resolution_in_inches_is_one(saved):
    assert saved(GREY, resolution=(50800, 50800), resolutionunit="inch").spacing == (0.5, 0.5)


@pytest.mark.parametrize(
    ("notes", "spacing", "unit"),
    [
        ({"unit": "micron"}, (1, 0.2, 0.2), "µm"),
        ({"unit": "\\u00B5m", "spacing": 3}, (3, 0.2, 0.2), "µm"),
        ({"unit": "pixel"}, (1, 1, 1), ""),
        ({"unit": "pixel", "spacing": 0.6}, (3, 1, 1), ""),
    ],
)
def test_imagej_depth_and_pixels(saved, notes, spacing, unit):
    file = saved(STACK, imagej=True, resolution=(5, 5), metadata={"axes": "ZYX", **notes})
    assert (file.spacing, file.unit) == (pytest.approx(spacing), unit)


def test_ome_time_step_from_the_planes(saved):
    planes = {"DeltaT": [0, 2, 4, 6.1, 8], "DeltaTUnit": ["min"] * 5}
    assert saved(STACK, "a.ome.tif", metadata={"axes": "TYX", "Plane": planes}).spacing[0] == pytest.approx(120)


@pytest.mark.parametrize("count", [3, 4])
def test_a_few_frames_that_a_library_stored_as_colour_are_frames(saved, tmp_path, count):
    with pytest.warns(SketchEdgesWarning, match="read as a stack.*--axes SYX"):
        file = saved(STACK[:count].astype("u2"), photometric="rgb", planarconfig="separate")
    assert file.planes().shape == (count, 40, 50)
    assert read_image(tmp_path / "a.tif", axes="SYX").planes().is_colour


@pytest.mark.parametrize("is_flagged", [True, False])
def test_a_thumbnail_is_not_the_image(tmp_path, is_flagged, recwarn):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as writer:
        writer.write(GREY[::4, ::4], subfiletype=int(is_flagged), metadata=None)
        writer.write(GREY, metadata=None)
    assert_array_equal(read_image(path).data, GREY)


def test_pages_of_several_sizes_are_each_an_image(tmp_path):
    Image.fromarray(GREY).save(path := tmp_path / "a.tif", append_images=[Image.fromarray(GREY[:31, :17])])
    assert [read_image(path, series=name).data.shape for name in list_series(path)] == [(40, 50), (31, 17)]


def test_cmyk_misnamed_and_rarer_files_give_the_picture(tmp_path):
    picture = Image.fromarray(data.coffee()[:40, :50])
    picture.convert("CMYK").save(tmp_path / "cmyk.tif")
    for name, kind in (("png.tif", "PNG"), ("tiff.png", "TIFF"), ("a.jfif", "JPEG"), ("a.jp2", "JPEG2000")):
        picture.save(tmp_path / name, kind)
    files = [read_image(path) for path in find_images([tmp_path])]
    assert len(files) == 5 and all(file.planes().is_colour for file in files)
    for file in files:
        assert_allclose(file.data.astype(int), picture, atol=20 * (file.path.suffix == ".jfif"))
