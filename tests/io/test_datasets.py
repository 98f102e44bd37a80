import json
from dataclasses import replace

import dask.array as da
import imageio.v3 as iio
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from skimage.segmentation import find_boundaries

from napari_sketchedges.annotations import as_truth
from napari_sketchedges.core.errors import SketchEdgesError, SketchEdgesWarning
from napari_sketchedges.core.image.planes import Planes
from napari_sketchedges.core.progress import Cancelled
from napari_sketchedges.io.datasets import Dataset, pair_files, read_annotation, read_dataset, write_dataset
from napari_sketchedges.io.geometry import Geometry
from napari_sketchedges.io.images import write_image


def noise(shape, seed=0, top=200, dtype=np.uint8):
    return np.random.default_rng(seed).integers(0, top, shape).astype(dtype)


def one_pair(name="cells", seed=0, **options):
    return Dataset([name], [noise((20, 30))], [noise((20, 30), seed, top=3)], **options)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize(
    ("shape", "axis", "channels"),
    [
        ((20, 30), None, None),
        ((20, 30, 3), None, None),
        ((20, 30, 4), None, None),
        ((20, 30, 5), 2, (1, 4)),
        ((3, 20, 30), 0, None),
        ((3, 20, 30), None, None),
        ((1, 20, 30), None, None),
        ((2, 3, 20, 30), None, None),
        ((4, 2, 20, 30), 1, (1,)),
        ((2, 20, 30, 3), None, None),
    ],
)
def test_a_saved_folder_reopens_as_it_was(tmp_path, shape, axis, channels, dtype):
    image = noise(shape, dtype=dtype)
    before = Dataset(["a"], [image], [None], "regions", axis, channels, complete=True, notes=[{"scale": [2, 1]}])
    (planes,) = before.planes()
    labels = noise(planes.shape, dtype=np.int64)
    for _ in range(2):
        write_dataset(tmp_path, replace(before, annotations=[labels]))
    after = read_dataset(tmp_path)
    assert_array_equal(after.images[0], image, strict=True)
    assert_array_equal(after.annotations[0], labels)
    assert (after.kind, after.channels, after.complete, after.notes) == ("regions", channels, True, before.notes)
    assert replace(after.planes()[0], data=None) == replace(planes, data=None)
    assert not (tmp_path / "earlier").exists(), "an unchanged pair is not stored twice"


def test_planes_lazy_arrays_people_and_pixel_sizes_are_kept(tmp_path):
    narrow = Planes(da.from_array(noise((5, 20, 3))), None, (0,), is_colour=False)
    people = [noise((20, 30), seed, top=2, dtype=bool) for seed in (1, 2)]
    geometries = [Geometry("ZYX"), Geometry("YX", {"Y": 0.5, "X": 0.25}, "mm")]
    images, annotations = [narrow, noise((20, 30))], [noise((5, 20, 3)), people]
    write_dataset(tmp_path, Dataset(["a", "b"], images, annotations, "outlines", geometries=geometries))
    after = read_dataset(tmp_path)
    assert after.planes()[0].shape == (5, 20, 3)
    assert isinstance(after.annotations[1], list)
    assert_array_equal(after.annotations[1], people)
    assert after.geometries[1] == geometries[1]


def test_awkward_names_stay_apart_and_inside_the_folder(tmp_path):
    names = ["../up", "Zelle ä", "zelle Ä", "a/b", "a:b", "", ".hidden", "x.ome", "=1+1", "=1+1"]
    images = [noise((8, 9), seed) for seed in range(len(names))]
    write_dataset(tmp_path / "set", Dataset(names, images, [image % 3 for image in images]))
    after = read_dataset(tmp_path / "set")
    assert [path.name for path in tmp_path.iterdir()] == ["set"]
    for name, image in zip([*names[:-1], "=1+1 (2)"], images, strict=True):
        assert_array_equal(after.images[after.names.index(name)], image)


def test_saving_again_keeps_other_pairs_and_the_replaced_strokes(tmp_path):
    for dataset in (one_pair("a", 1), one_pair("b", 2), one_pair("a", 3)):
        write_dataset(tmp_path, dataset)
    assert_array_equal(read_dataset(tmp_path).annotations, [one_pair(seed=seed).annotations[0] for seed in (3, 2)])
    assert list(contents(tmp_path / "earlier")) == ["1/annotations/a.tif"]
    assert_array_equal(read_annotation(tmp_path / "earlier/1/annotations/a.tif"), one_pair(seed=1).annotations[0])


def test_a_cancelled_save_changes_nothing(tmp_path):
    write_dataset(tmp_path, one_pair())
    before = contents(tmp_path)

    def cancel_late(share, step):
        if share > 0.9:
            raise Cancelled

    with pytest.raises(Cancelled):
        write_dataset(tmp_path, one_pair("other"), progress=cancel_late)
    assert contents(tmp_path) == before


def test_unlike_annotations_and_foreign_folders_are_not_mixed(tmp_path):
    write_dataset(tmp_path, one_pair("a"))
    with pytest.raises(SketchEdgesError, match="has strokes, and these are complete regions"):
        write_dataset(tmp_path, one_pair("b", kind="regions", complete=True))
    (tmp_path / "dataset.json").unlink()
    assert read_dataset(tmp_path).kind == "strokes"
    with pytest.raises(SketchEdgesError, match="Choose a new folder"):
        write_dataset(tmp_path, one_pair("a"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Update"),
        ({"kind": "x"}, "not 'x'.*Mend it"),
        ({"pairs": []}, "Mend it"),
        ({"channels": 3}, "Mend it"),
    ],
)
def test_a_damaged_manifest_is_explained(tmp_path, change, message):
    write_dataset(tmp_path, one_pair())
    path = tmp_path / "dataset.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(SketchEdgesError, match=message):
        read_dataset(tmp_path)


def test_wrong_folders_and_files_are_named(tmp_path):
    with pytest.raises(SketchEdgesError, match="images/ beside annotations/"):
        read_dataset(tmp_path)
    write_dataset(tmp_path, one_pair())
    iio.imwrite(tmp_path / "annotations/cells.tif", noise((5, 6)))
    with pytest.raises(SketchEdgesError, match=r"cells.tif.*\(20, 30\).*\(5, 6\)"):
        read_dataset(tmp_path)
    (tmp_path / "bad.mat").write_text("no")
    with pytest.raises(SketchEdgesError, match="BSDS truth"):
        read_annotation(tmp_path / "bad.mat")


@pytest.mark.parametrize(
    ("folder", "asked", "count", "kind", "complete"),
    [
        ("isbi2012", None, 2, "strokes", False),
        ("isbi2012", "outlines", 30, "outlines", True),
        ("epicure", "regions", 11, "regions", False),
        ("bsds500/images/val", None, 100, "outlines", True),
    ],
)
def test_public_layouts_are_read(shared_data, folder, asked, count, kind, complete):
    dataset = read_dataset(shared_data / folder, kind=asked)
    assert (len(dataset.names), dataset.kind, dataset.complete) == (count, kind, complete)
    assert as_truth(dataset.annotations[0], kind).boundaries.any()


def test_the_kind_follows_from_the_values(shared_data):
    for task, kind in (("epicure", "regions"), ("tbm_grains", "outlines")):
        assert read_dataset(shared_data / task / "images", shared_data / task / "truth").kind == kind
    with pytest.raises(SketchEdgesError, match="Name a folder inside it"):
        read_dataset(shared_data / "bsds500")


@pytest.mark.parametrize(("rows", "kind"), [(3, "strokes"), (30, "regions")])
def test_three_labels_are_strokes_with_background_if_the_first_is_a_line(tmp_path, rows, kind):
    painted = np.zeros((64, 64), np.uint8)
    painted[2 : 2 + rows, 5:50], painted[40:43, 5:50], painted[55:58, 5:50] = 1, 2, 3
    for name, array in (("images", noise((64, 64))), ("painted", painted)):
        (tmp_path / name).mkdir()
        iio.imwrite(tmp_path / name / "a.png", array)
    assert read_dataset(tmp_path / "images", tmp_path / "painted").kind == kind


def test_files_pair_by_name(tmp_path):
    for name in ("a/1_edges.tif", "a/1_regions.tif", "a/2_edges.tif", "a/Thumbs.db", "b/1.PNG", "b/._1.png", "b/3.mat"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    with pytest.warns(SketchEdgesWarning, match=r"Left out 1 .*2_edges"):
        assert pair_files(tmp_path / "a", tmp_path / "b") == [(tmp_path / "a/1_edges.tif", tmp_path / "b/1.PNG")]
    with pytest.raises(SketchEdgesError, match="no namesake"):
        pair_files(tmp_path / "a/2_edges.tif", tmp_path / "b")
    (tmp_path / "b/1.tif").touch()
    with pytest.raises(SketchEdgesError, match="holds both"):
        pair_files(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize("mode", ["1", "P", "L", "RGB", "RGBA", "LA"])
def test_outlines_read_alike_from_every_kind_of_png(tmp_path, mode):
    line = np.eye(20, 30, dtype=bool)
    Image.fromarray(line).convert(mode).save(tmp_path / "line.png")
    assert_array_equal(as_truth(read_annotation(tmp_path / "line.png"), "outlines").boundaries[0], line)


def test_two_images_of_one_name_are_two_pairs_and_each_can_be_updated(tmp_path):
    def save(image, strokes, name="Image001"):
        write_dataset(tmp_path, Dataset([name], [noise((20, 30), image)], [noise((20, 30), strokes, top=3)]))

    for image, strokes in ((0, 1), (1, 2), (1, 3), (0, 4)):
        save(image, strokes)
    save(1, 5, "Image001 (2)")
    after = read_dataset(tmp_path)
    assert sorted(after.names) == ["Image001", "Image001 (2)"]
    for name, image, strokes in (("Image001", 0, 4), ("Image001 (2)", 1, 5)):
        assert_array_equal(after.images[after.names.index(name)], noise((20, 30), image))
        assert_array_equal(after.annotations[after.names.index(name)], noise((20, 30), strokes, top=3))
    assert not list(tmp_path.glob("earlier/*/images"))


def test_a_manifest_saved_by_notepad_is_read(tmp_path):
    write_dataset(tmp_path, one_pair("Zelle ä"))
    (path := tmp_path / "dataset.json").write_text(path.read_text("utf-8"), "utf-8-sig")
    assert read_dataset(tmp_path).names == ["Zelle ä"]


@pytest.mark.parametrize("ink", [(255, 255, 255), (255, 0, 0)])
def test_outlines_saved_as_jpeg_lose_their_ringing_and_labels_are_refused(tmp_path, ink):
    labels = np.kron(noise((5, 6)), np.ones((13, 13), np.uint8))
    lines = find_boundaries(labels)
    Image.fromarray(lines[..., None] * np.uint8(ink)).save(path := tmp_path / "a.jpg", quality=90)
    assert iio.imread(path)[~lines].any()
    assert_array_equal(read_annotation(path) > 0, lines)
    for values in (labels, labels % 3):
        Image.fromarray(values).save(path, quality=90)
        with pytest.raises(SketchEdgesError, match="is a JPEG"):
            read_annotation(path)


@pytest.mark.parametrize(("folder", "white"), [("truth", 255), ("truth", 1), ("annotations", 255), ("annotations", 1)])
def test_a_mask_of_filled_objects_is_regions_and_their_thick_rims_are_not(tmp_path, folder, white):
    radius = np.tile(np.hypot(*np.mgrid[-40:40, -40:40]), (2, 2))
    write_image(tmp_path / "images/a.png", noise(radius.shape))
    for painted, is_filled in ((radius < 15, True), (abs(radius - 25) < 7, False)):
        write_image(tmp_path / folder / "a.png", painted * np.uint8(white))
        assert (read_dataset(tmp_path).kind == "regions") == is_filled


def test_a_corrected_unit_is_saved(tmp_path):
    for unit in ("µm", "nm"):
        write_dataset(tmp_path, one_pair(geometries=[Geometry("YX", {"Y": 4, "X": 4}, unit)]))
        assert read_dataset(tmp_path).geometries[0].unit == unit


@pytest.mark.parametrize(("sizes", "unit"), [({"Y": 4, "X": 4}, "um"), ({"Y": 1, "X": 1}, "pixel"), ({}, "µm")])
def test_a_unit_that_is_read_back_in_other_words_is_no_change(tmp_path, sizes, unit):
    for _ in range(2):
        write_dataset(tmp_path, one_pair(geometries=[Geometry("YX", sizes, unit)]))
    assert read_dataset(tmp_path).geometries[0].unit != unit
    assert not (tmp_path / "earlier").exists()
