import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import napari_sketchedges as se
from napari_sketchedges.io.images import read_image, read_labels
from napari_sketchedges.io.images.masks import read_mask

DISC = np.hypot(*np.mgrid[-32:32, -40:40]) < 21
WHITE = DISC * np.uint8(255)
LOSSY = {
    "a.webp": lambda path, pixels: Image.fromarray(pixels).save(path, quality=75),
    "with notes.webp": lambda path, pixels: Image.fromarray(pixels).save(path, quality=75, icc_profile=b"odd"),
    "a.jpg": lambda path, pixels: Image.fromarray(pixels).save(path),
    "a.tif": lambda path, pixels: tifffile.imwrite(path, pixels, compression="jpeg"),
    "misnamed.png": lambda path, pixels: Image.fromarray(pixels).save(path, "JPEG"),
}


@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_mask_loses_its_ringing_and_lossy_labels_are_refused(tmp_path, name):
    LOSSY[name](path := tmp_path / name, WHITE)
    assert read_image(path).data[~DISC].any()
    assert_array_equal(read_mask(path), WHITE)
    assert_array_equal(read_labels(path), WHITE)
    LOSSY[name](path, DISC * np.arange(80, dtype=np.uint8))
    with pytest.raises(se.SketchEdgesError, match="keeps only black and white"):
        read_labels(path)


@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_mask_may_keep_everything(tmp_path, name):
    LOSSY[name](path := tmp_path / name, np.full_like(WHITE, 255))
    assert read_mask(path).all()


def test_what_is_transparent_in_a_lossy_webp_is_unmarked(tmp_path):
    Image.fromarray(np.dstack([np.full_like(WHITE, 255)] * 3 + [WHITE])).save(path := tmp_path / "a.webp")
    assert_array_equal(read_labels(path), WHITE)


def test_an_animated_lossy_webp_is_a_stack_of_masks(tmp_path):
    first, second = map(Image.fromarray, frames := np.stack([WHITE, np.roll(WHITE, 9)]))
    first.save(path := tmp_path / "a.webp", save_all=True, append_images=[second])
    assert_array_equal(read_mask(path), frames)


def test_a_lossless_webp_keeps_every_label(tmp_path):
    Image.fromarray(labels := DISC * np.arange(80, dtype=np.uint8)).save(path := tmp_path / "a.webp", lossless=True)
    assert_array_equal(read_labels(path)[..., 0], labels)


@pytest.mark.parametrize("ground", [1, 255])
def test_the_transparent_ground_of_a_palette_is_unmarked_whatever_its_index(tmp_path, ground):
    picture = Image.fromarray(~DISC * np.uint8(ground))
    picture.putpalette([255, 0, 0] + [255] * 765)
    picture.save(path := tmp_path / "a.png", transparency=ground)
    assert_array_equal(read_labels(path) > 0, DISC)
    assert_array_equal(read_mask(path) > 0, DISC)


def test_an_analysis_takes_no_ringing_for_regions(tmp_path):
    Image.fromarray(WHITE).save(path := tmp_path / "a.jpg")
    work = se.Analysis(WHITE, None)
    work.take_labels(path)
    assert_array_equal(work.labels > 0, DISC)
