import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import napari_sketchedges as se
from napari_sketchedges.analysis.drawings import AreaMask
from napari_sketchedges.batch import products, run_batch
from napari_sketchedges.io.images.masks import read_mask

REGIONS = se.BatchSettings(regions=True)


def right_of(column):
    return np.broadcast_to(np.arange(130) >= column, (100, 130)) * np.uint8(255)


def test_a_mask_is_the_same_however_it_is_given(photos, out, tmp_path):
    kept = right_of(50)
    assert len(run_batch(photos, out, "fast", settings=REGIONS, mask=kept).done) == 3
    labels = tifffile.imread(out / "a_regions.tif")
    assert_array_equal(labels > 0, kept > 0)
    assert_array_equal(labels, se.segment(photos / "a.png", "fast", mask=kept))
    files = {"grey": kept, "red": kept[..., None] * np.uint8([1, 0, 0]), "clear": np.dstack([kept | 255] * 3 + [kept])}
    for name, pixels in files.items():
        iio.imwrite(tmp_path / f"{name}.png", pixels)
    for mask in (kept > 0, AreaMask.of(kept, kept.shape), *(tmp_path / f"{name}.png" for name in files)):
        assert len(run_batch(photos, out, "fast", settings=REGIONS, mask=mask).skipped) == 3
    assert len(run_batch(photos, out, "fast", settings=REGIONS, mask=~kept, invert_mask=True).skipped) == 3
    for other in (None, right_of(51)):
        assert "other settings (mask)" in run_batch(photos, out, "fast", mask=other).failed[photos / "a.png"]


def with_palette(indices, colours):
    (image := Image.fromarray(indices.astype(np.uint8))).putpalette(np.uint8(colours).tobytes())
    return image


DISC = np.hypot(*(np.indices((100, 130)) - 50)) < 40
SAVED = {
    "grey.jpg": Image.fromarray(DISC).convert("L"),
    "colour.gif": Image.fromarray(DISC).convert("RGB"),
    "white first.png": with_palette(~DISC, [[255] * 3, [0] * 3]),
    "no black.png": with_palette(DISC, [[68, 1, 84], [253, 231, 37]]),
    "inverting.png": with_palette(255 * DISC, np.arange(256)[::-1].repeat(3)),
}


@pytest.mark.parametrize("name", SAVED)
def test_neither_ringing_nor_the_order_of_a_palette_changes_a_mask(name, tmp_path):
    SAVED[name].save(tmp_path / name)
    assert_array_equal(read_mask(tmp_path / name) != 0, DISC)


@pytest.mark.parametrize("beside", [False, True], ids=["apart", "among the images"])
def test_a_folder_of_masks_pairs_by_name(photos, out, tmp_path, beside):
    (masks := photos if beside else tmp_path / "masks").mkdir(exist_ok=True)
    iio.imwrite(masks / "a_mask.png", right_of(20))
    tifffile.imwrite(masks / ("b_mask.tif" if beside else "b.tif"), right_of(70))
    report = run_batch([photos, masks] if beside else tmp_path / "*/*", out, "fast", settings=REGIONS, mask=masks)
    assert report.summary == "3 images: 2 done, 1 failed." and "needs a mask" in report.failed[photos / "c.JPG"]
    for stem, column in (("a", 20), ("b", 70)):
        assert_array_equal(tifffile.imread(out / f"{stem}_regions.tif") > 0, right_of(column) > 0)


def test_a_mask_of_another_shape_is_named(photos, out):
    reason = run_batch(photos / "a.png", out, "fast", mask=np.ones((5, 6))).failed[photos / "a.png"]
    assert "(100, 130)" in reason and "(5, 6)" in reason and not any(out.iterdir())


def test_one_plane_masks_a_streamed_stack(tmp_path, out, coins, monkeypatch):
    monkeypatch.setattr(products, "MAX_UNSTREAMED_PIXELS", 0)
    tifffile.imwrite(source := tmp_path / "a.tif", np.stack([coins[:100, :130]] * 2))
    run_batch(source, out, "fast", mask=right_of(50))
    thin = tifffile.imread(out / "a_edges.tif")
    assert thin[1, :, 50:].any() and not thin[..., :50].any()
