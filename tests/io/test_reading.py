import gc
import pickle

import imagecodecs
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal
from PIL import Image

from napari_sketchedges.core.errors import SketchEdgesError, SketchEdgesWarning
from napari_sketchedges.core.image.planes import is_lazy
from napari_sketchedges.io.images import find_images, list_series, read_image, read_labels


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


@pytest.mark.parametrize(
    ("name", "axes", "spacing", "unit"),
    [
        ("area3_Composite.tif", "TCYX", (300, 1, 1), ""),
        ("013_crop.tif", "TYX", (300, 0.2, 0.2), "µm"),
        ("013_crop_labels.tif", "TYX", (1, 0.2, 0.2), "µm"),
        ("epitools_projected.ome.tif", "YX", (1, 1), "µm"),
        ("epitools_segmented.ome.tif", "YX", (1, 1), "µm"),
        # It gives no depth, and one centimetre would be absurd.
        ("epitools_zstack.tif", "ZYX", (1e-4, 1e-4, 1e-4), "cm"),
    ],
)
def test_files_from_microscopes(shared_data, name, axes, spacing, unit):
    file = read_image(shared_data / "formats" / name)
    assert (file.axes, file.spacing, file.unit) == (axes, pytest.approx(spacing), unit)
    assert_array_equal(file.data, tifffile.imread(shared_data / "formats" / name))


def test_ambiguous_axes_name_the_options_and_the_options_work(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(12, 2, 20, 30))
    with pytest.raises(SketchEdgesError, match=r"--channel-axis 1.*--axes ZCYX"):
        read_image(path)
    assert read_image(path, channel_axis=1).planes().shape == (12, 20, 30)
    assert read_image(path, axes="zcyx").planes().channels == (0, 1)
    assert read_image(path, axes="TZYX").planes().shape == (12, 2, 20, 30)
    assert read_image(path, guess=True).channel_axis is None


@pytest.mark.parametrize(
    "options",
    [{"axes": "ZYX"}, {"axes": "ZZYX"}, {"axes": "YXZC"}, {"channel_axis": 4}, {"axes": "ZCYX", "channel_axis": 0}],
)
def test_impossible_axes_are_refused(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(12, 2, 20, 30))
    with pytest.raises(SketchEdgesError, match=r"ax[ie]s"):
        read_image(path, **options)


def test_named_axes_win_over_the_rule_for_colour(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(5, 40, 3), photometric="minisblack", metadata={"axes": "ZYX"})
    assert read_image(path).planes().shape == (5, 40, 3)


@pytest.mark.parametrize("planar", [False, True])
def test_colour_tiff_is_colour_and_three_stains_are_not(tmp_path, planar):
    pixels = noise(3, 20, 30) if planar else noise(20, 30, 3)
    layout = "separate" if planar else "contig"
    tifffile.imwrite(tmp_path / "rgb.tif", pixels, photometric="rgb", planarconfig=layout, metadata=None)
    tifffile.imwrite(tmp_path / "stains.tif", noise(3, 20, 30), imagej=True, metadata={"axes": "CYX"})
    colour, stains = (read_image(tmp_path / name).planes() for name in ("rgb.tif", "stains.tif"))
    assert colour.shape == stains.shape == (20, 30)
    assert colour.is_colour and not stains.is_colour


def test_ome_sizes_in_mixed_units(tmp_path):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2000, "PhysicalSizeZUnit": "nm"}
    notes = {"axes": "CZTYX", "TimeIncrement": 2, "TimeIncrementUnit": "min", **sizes}
    tifffile.imwrite(path := tmp_path / "a.ome.tif", noise(2, 5, 6, 20, 30), metadata=notes)
    file = read_image(path)
    assert (file.axes, file.spacing, file.unit) == ("CZTYX", pytest.approx((2, 120, 0.25, 0.5)), "µm")


@pytest.mark.parametrize(("dots", "unit", "spacing"), [(72, "inch", 1), (2e4, "centimeter", 0.5)])
def test_a_screen_resolution_is_no_pixel_size(tmp_path, dots, unit, spacing):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(20, 30), resolution=(dots, dots), resolutionunit=unit)
    assert read_image(path).spacing == (spacing, spacing)


def test_frames_saved_one_by_one_are_all_read(tmp_path):
    frames = noise(5, 20, 30)
    for frame in frames:
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True)
    assert tifffile.imread(tmp_path / "a.tif").shape == (20, 30), "the library alone reads only the first"
    assert_array_equal(read_image(tmp_path / "a.tif").data, frames)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_palette_gives_colours_for_an_image_and_indices_for_labels(tmp_path, suffix):
    indices, palette = noise(20, 30) % 4, noise(4, 3)
    picture = Image.fromarray(indices)
    picture.putpalette(palette.tobytes())
    picture.save(path := tmp_path / f"a{suffix}")
    assert_array_equal(read_labels(path), indices)
    assert_array_equal(read_image(path).data >> (8 if suffix == ".tif" else 0), palette[indices])


@pytest.mark.parametrize("samples", [(), (2,), (3,), (4,)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_png_keeps_every_bit_and_knows_its_alpha(tmp_path, samples, dtype):
    pixels = noise(5, 7, *samples, dtype=dtype)
    (path := tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    file = read_image(path)
    assert_array_equal(file.data, pixels, strict=True)
    assert file.planes().shape == (5, 7)
    assert file.planes().alpha == {(2,): 1, (4,): 3}.get(samples)


def test_one_bit_png(tmp_path):
    Image.fromarray(mask := noise(20, 30) > 128).save(tmp_path / "a.png")
    assert_array_equal(read_labels(tmp_path / "a.png").view(np.uint8), mask.view(np.uint8))


def test_a_turned_photograph_is_read_as_napari_reads_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise(20, 30, 3)).save(path := tmp_path / "a.JPG", exif=exif)
    assert iio.imread(path, rotate=True).shape == (30, 20, 3), "the tag must ask for a turn"
    assert_array_equal(read_image(path).data, iio.imread(path))


@pytest.mark.parametrize("storage", [{}, {"byteorder": ">"}, {"compression": "zlib"}, {"tile": (32, 32)}])
def test_a_large_tiff_is_read_by_windows_even_in_another_process(tmp_path, storage):
    pixels = noise(5, 2, 70, 90, dtype=np.uint16)
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, metadata={"axes": "TCYX"}, **storage)
    data = read_image(path, lazy_above=1000).data
    assert is_lazy(data) and not is_lazy(read_image(path).data)
    assert_array_equal(data[3, :, 10:50, 33:], pixels[3, :, 10:50, 33:], strict=True)
    pickled = pickle.dumps(data)
    assert len(pickled) < 2000
    assert_array_equal(pickle.loads(pickled), pixels)


def test_a_tiff_pyramid_starts_with_its_finest_level(tmp_path):
    pixels = noise(128, 96)
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as writer:
        writer.write(pixels, subifds=1, tile=(32, 32))
        writer.write(pixels[::2, ::2], subfiletype=1, tile=(32, 32))
    assert_array_equal(read_image(path).data, pixels)
    fine, coarse = read_image(path, lazy_above=0).levels
    assert_array_equal(fine, pixels)
    assert_array_equal(coarse, pixels[::2, ::2])


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(tmp_path, version):
    pixels = noise(2, 5, 20, 30)
    group = zarr.create_group(path := tmp_path / "a.zarr", zarr_format=version)
    group.create_array("full", data=pixels)
    group.create_array("half", data=pixels[..., ::2, ::2])
    steps = [{"type": "scale", "scale": [1, 2, 0.5, 0.5]}, {"type": "translation", "translation": [0, 0, 7, 9]}]
    pyramid = {
        "axes": [
            {"name": "stain", "type": "channel"},
            *({"name": a, "type": "space", "unit": "nanometer"} for a in "zyx"),
        ],
        "datasets": [{"path": "full", "coordinateTransformations": steps}, {"path": "half"}],
    }
    group.attrs.update({"ome": {"multiscales": [pyramid]}} if version == 3 else {"multiscales": [pyramid]})
    file = read_image(path, lazy_above=0)
    assert (file.axes, file.spacing, file.unit, len(file.levels)) == ("CZYX", (2, 0.5, 0.5), "nm", 2)
    assert file.geometry.origin == {"Y": 7, "X": 9}
    assert_array_equal(file.data, pixels)


def test_a_named_array_is_read_without_listing_the_store(tmp_path, monkeypatch):
    zarr.create_group(path := tmp_path / "a.zarr").create_array("A/1/0", data=noise(20, 30))
    monkeypatch.delattr("napari_sketchedges.io.formats.ome_zarr.series_names")
    assert read_image(path, series="A/1/0").series == "A/1/0"


def test_a_store_of_several_arrays_asks_which(tmp_path):
    group = zarr.create_group(path := tmp_path / "a.zarr")
    group.create_array("raw", data=noise(20, 30))
    assert read_image(path).axes == "YX"
    group.create_array("mask", data=noise(20, 30))
    with pytest.raises(SketchEdgesError, match="mask, raw"):
        read_image(path)
    assert_array_equal(read_image(path / "raw").data, noise(20, 30))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", None),
        ("a.jpg", None),
        ("a.tif", {}),
        ("a.tif", {"compression": "zlib"}),
        ("a.tif", {"compression": "zlib", "metadata": None}),
        ("a.tif", {"metadata": None}),
        ("a.tif", {"imagej": True}),
        ("a.tif", {"imagej": True, "compression": "zlib"}),
        ("a.ome.tif", {"compression": "zlib"}),
    ],
)
def test_a_file_cut_short_is_refused_and_never_read_in_part(tmp_path, name, options):
    path = tmp_path / name
    if options is None:
        Image.fromarray(noise(40, 50)).save(path)
    else:
        tifffile.imwrite(path, noise(6, 40, 50), **options)
    whole, content = read_image(path).data, path.read_bytes()
    for size in range(0, len(content), len(content) // 40):
        path.write_bytes(content[:size])
        try:
            assert_array_equal(read_image(path).data, whole, strict=True)
        except SketchEdgesError as error:
            assert name in str(error)


def test_finding_images(tmp_path):
    folder = tmp_path / "plate [1] é"
    (folder / "deep").mkdir(parents=True)
    for name in ("b10.TIF", "b9.JPG", "Thumbs.db", ".DS_Store", "._b9.JPG", "notes.txt", "deep/c.png"):
        (folder / name).touch()
    zarr.create_group(folder / "z.zarr").create_array("0", data=noise(2, 2))
    assert [path.name for path in find_images([folder, folder / "b9.JPG"])] == ["b9.JPG", "b10.TIF", "z.zarr"]
    assert find_images([tmp_path / "**" / "*.png"]) == [folder / "deep" / "c.png"]
    assert len(find_images([tmp_path / "**"])) == 4
    assert find_images([folder / "z.zarr"]) == [folder / "z.zarr"]
    with pytest.raises(SketchEdgesError, match="no image or folder"):
        find_images([tmp_path / "*.tif"])
    with pytest.raises(SketchEdgesError, match="holds no"):
        find_images([tmp_path])


def test_files_of_unknown_formats_are_told_of(tmp_path):
    for name in ("a.png", "b.oib", "notes.txt", "Thumbs.db", ".hidden.oib"):
        (tmp_path / name).touch()
    others = []
    assert find_images([tmp_path, tmp_path / "*"], passed_over=others.append) == [tmp_path / "a.png"]
    assert others == [tmp_path / "b.oib"]
    with pytest.raises(SketchEdgesError, match=r"only files such as .b\.oib"):
        find_images([tmp_path / "*.oib"])


PATCHES = np.kron(np.arange(20).reshape(4, 5), np.ones((4, 4), int))


@pytest.mark.parametrize(
    ("name", "pixels", "is_labels"),
    [
        ("a.tif", PATCHES.astype(np.uint32), True),
        ("a_regions.tif", PATCHES.astype(np.uint16), True),
        ("a_cp_masks.png", PATCHES.astype(np.uint16), True),
        ("a_labels.tif", PATCHES.astype(np.float32), True),
        ("a.tif", PATCHES.astype(np.uint16), False),
        ("unlabelled.tif", PATCHES.astype(np.uint16), False),
        ("a_labels.tif", PATCHES / 7, False),
        ("a_regions.tif", noise(16, 20), False),
        ("a.tif", noise(16, 20, dtype=np.uint32), False),
        ("photons.tif", np.random.default_rng(0).poisson(0.1, (50, 50)).astype(np.uint32), False),
    ],
)
def test_other_programs_labels_are_told_from_pictures(tmp_path, name, pixels, is_labels):
    iio.imwrite(tmp_path / name, pixels)
    assert read_image(tmp_path / name).is_labels == is_labels


@pytest.mark.parametrize("lazy_above", [0, 2**20])
def test_each_ome_series_is_its_own_image(tmp_path, lazy_above):
    images = {"left": (noise(2, 20, 30), 0.5), "right": (noise(2, 20, 30)[::-1], 2.0), "map": (noise(2, 9, 9), 7.0)}
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as writer:
        for name, (pixels, size) in images.items():
            writer.write(pixels, metadata={"axes": "ZYX", "Name": name, "PhysicalSizeX": size, "PhysicalSizeY": size})
    assert list_series(path) == list(images)
    for number, (name, (pixels, size)) in enumerate(images.items()):
        for series in (name, str(number)):
            file = read_image(path, series=series, lazy_above=lazy_above)
            assert (file.path, file.series, file.spacing[-1], is_lazy(file.data)) == (path, name, size, not lazy_above)
            assert_array_equal(file.data, pixels)
    with pytest.warns(SketchEdgesWarning, match="3 images .left, right, map., and the first"):
        assert read_image(path).series == "left"
    with pytest.raises(SketchEdgesError, match='none is "3"'):
        read_image(path, series="3")


@pytest.mark.parametrize(
    ("spelt", "symbol"), [("µM", "µm"), ("\u03bcm", "µm"), ("Micrometers", "µm"), ("nanometres", "nm"), ("\u212b", "Å")]
)
def test_a_unit_is_known_in_any_usual_spelling(tmp_path, spelt, symbol):
    notes = {"unit": "".join(letter if letter.isascii() else f"\\u{ord(letter):04X}" for letter in spelt)}
    tifffile.imwrite(tmp_path / "a.tif", noise(8, 8), imagej=True, resolution=(4, 4), metadata=notes)
    file = read_image(tmp_path / "a.tif")
    assert (file.spacing, file.unit) == ((0.25, 0.25), symbol)


def test_the_black_ground_of_labels_is_0_wherever_a_palette_has_it(tmp_path):
    colours = np.zeros((20, 30, 3), np.uint8)
    colours[:5], colours[10:12] = (255, 0, 0), (255, 255, 255)
    Image.fromarray(colours).quantize(3).save(path := tmp_path / "a.png")
    assert np.asarray(Image.open(path))[-1, -1] != 0
    labels = read_labels(path)
    assert_array_equal(labels == 0, ~colours.any(axis=2))
    assert len(np.unique(labels)) == 3


def test_a_lazy_tiff_closes_its_file_when_it_is_dropped(tmp_path, recwarn):
    tifffile.imwrite(path := tmp_path / "a.tif", pixels := noise(64, 64), compression="zlib")
    data = read_image(path, lazy_above=0).data
    assert is_lazy(data)
    assert_array_equal(data[8:16], pixels[8:16])
    del data
    gc.collect()
    assert not [each for each in recwarn if each.category is ResourceWarning and "a.tif" in str(each.message)]
