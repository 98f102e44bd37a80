"""The defaults at other magnifications, with blemishes and on empty fields: `python -m benchmarks.robustness`."""

import argparse
import time
from collections.abc import Callable, Iterator
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage as ndi
from skimage.measure import block_reduce
from skimage.morphology import skeletonize
from skimage.transform import resize

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array, Mask
from napari_sketchedges.edges.detection.detector import Detector
from napari_sketchedges.synthetic import generate_cells

from .common import PLAIN_MODELS, load_bsds, load_task, median_seconds, print_table

TISSUES = ("isbi2012", "epicure", "steel")
SYNTHETIC_SEEDS, SYNTHETIC_SHAPE = range(8000, 8030), (352, 352)
"""Neither training nor the choice of any constant saw these."""
ZOOMS, CRACK_ZOOMS = (0.4, 1, 3), (1, 2, 3)
PHOTOGRAPHS, ENLARGEMENT, MOSAIC_COLUMNS, SEAM = 30, 5, 6, 5
MATCHING = se.EvaluateSettings(iou=0.7)
UNSCALED = se.DetectSettings(scale=1)

Tissue = tuple[list[Array], list[Mask], list[Mask] | None]
"""Images, the bands of their walls, and the areas to score."""


def tissues() -> Iterator[tuple[str, Tissue]]:
    for name in TISSUES:
        task = load_task(name)
        yield name, (task.images, [truth == 0 if task.masks else truth > 0 for truth in task.raw_truths], task.masks)
    made = [generate_cells(seed, SYNTHETIC_SHAPE) for seed in SYNTHETIC_SEEDS]
    walls = [ndi.binary_dilation(one.walls) for one in made]
    yield "synthetic", ([one.image for one in made], walls, [one.labels > 0 for one in made])


def zoomed(image: Array, zoom: float) -> Array:
    """Cubic, with antialiasing, in the image's own type."""
    if zoom == 1:
        return image
    shape = [round(side * zoom) for side in image.shape[:2]]
    result = resize(image, shape, order=3, preserve_range=True, anti_aliasing=zoom < 1)
    return (result.round() if image.dtype.kind == "u" else result).astype(image.dtype)


def magnification() -> Iterator[list[object]]:
    for name, (images, walls, masks) in tissues():
        for label, settings in (("automatic", se.DetectSettings()), ("1", UNSCALED)):
            row: list[object] = [name, label]
            for zoom in ZOOMS:
                labels = [
                    resize(
                        se.segment(zoomed(image, zoom), "membranes", settings=settings),
                        image.shape,
                        order=0,
                        anti_aliasing=False,
                    )
                    for image in images
                ]
                row.append(se.evaluate_objects(labels, walls, "outlines", masks=masks, settings=MATCHING).f1)
            yield row


def close_cracks() -> Iterator[list[object]]:
    """F at the model's own threshold. The strokes and the tolerance grow with the images."""
    task = load_task("crackforest")

    def grown(drawing: Array, zoom: int) -> Array:
        return drawing.repeat(zoom, 0).repeat(zoom, 1)

    def f(model: se.Model | str, zoom: int) -> float:
        found = [se.detect_edges(zoomed(image, zoom), model) for image in task.images]
        truths = [skeletonize(grown(truth, zoom)) for truth in task.truths]
        matching = se.EvaluateSettings(tolerance_px=3.0 * zoom, thresholds=1)
        return se.evaluate([edges.thin > edges.threshold for edges in found], truths, settings=matching).ods

    for zoom in CRACK_ZOOMS:
        images = [zoomed(image, zoom) for image in task.train_images]
        trained = se.train(images, [grown(strokes, zoom) for strokes in task.strokes])
        yield [f"× {zoom}", f("membranes", zoom), f(trained, zoom)]


def photographs() -> Iterator[list[object]]:
    images, truths = load_bsds("val", PHOTOGRAPHS)
    # The seams of a mosaic are true edges that nobody marked.
    inner = [np.pad(np.ones(np.subtract(image.shape[:2], 2 * SEAM), bool), SEAM) for image in images]
    for model in ("accurate", "fast"):

        def thin(image: Array, model: str = model) -> Array:
            return se.detect_edges(image, model).thin

        plain = [thin(image) for image in images]
        enlarged = [block_reduce(thin(enlarge(image)), ENLARGEMENT, np.max) for image in images]
        cases = plain, enlarged, through_mosaic(images, thin)
        yield [f"`{model}`", *(se.evaluate(maps, truths, masks=inner).ods for maps in cases)]


def enlarge(image: Array) -> Array:
    size = image.shape[1] * ENLARGEMENT, image.shape[0] * ENLARGEMENT
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))


def through_mosaic(images: list[Array], detect: Callable[[Array], Array]) -> list[Array]:
    """Detect in one mosaic of the pictures, all upright, and cut it up again."""
    wide, tall = ([image for image in images if (image.shape[0] < image.shape[1]) == is_wide] for is_wide in (1, 0))
    # Each orientation fills whole rows of its own, repeating pictures as needed, so that there is no empty space.
    width = MOSAIC_COLUMNS * wide[0].shape[1]
    rows, places, top = [], {}, 0
    for group in (wide, tall):
        height, side = group[0].shape[:2]
        for first in range(0, len(group), width // side):
            row = [group[(first + index) % len(group)] for index in range(width // side + 1)]
            for index, image in enumerate(row[:-1]):
                places.setdefault(id(image), np.s_[top : top + height, index * side : (index + 1) * side])
            rows.append(np.hstack(row)[:, :width])
            top += height
    edges = detect(np.vstack(rows))
    return [edges[places[id(image)]] for image in images]


def blemished(image: Array) -> dict[str, Array]:
    """The picture as 1000 levels of a 16-bit camera, and spoilt in turn. Of a stack, the first frame counts."""
    clean = (500 + 1000 * (image - image.min()) / np.ptp(image)).astype(np.uint16)
    rows, columns = np.indices(clean.shape)
    lettering = Image.new("L", clean.shape[::-1])
    ImageDraw.Draw(lettering).text((8, 8), "t = 00:15:30", fill=255, font_size=16)
    return {
        "clean": clean,
        "speck": np.where((rows // 8 == 3) & (columns // 8 == 3), 65535, clean),
        "bar": np.where((rows // 6 == len(clean) // 6 - 2) & (columns // 60 == 1), 65535, clean),
        "text": clean + np.asarray(lettering) / 255 * (4095 - clean),
        "padding": np.pad(clean, 64),
        "turned by 15°": ndi.rotate(clean, 15),
        "flash frame": np.array([clean, np.full_like(clean, 65535), clean]),
        "faded to 15%": np.array([0.15 * clean, clean, clean]).astype(np.uint16),
    }


def count_cells(image: Array, model: str) -> int:
    labels = se.segment(image, model)
    return int(np.count_nonzero(np.unique(labels[0] if labels.ndim == 3 else labels)))


def blemishes(most: int = 4) -> Iterator[list[object]]:
    for name, (images, _, _) in tissues():
        chosen = images[: 3 * most if name == "synthetic" else most]
        counts = [[count_cells(one, "membranes") for one in blemished(image / 1).values()] for image in chosen]
        clean, *others = np.sum(counts, axis=0)
        yield [name, int(clean), *(f"{count / clean - 1:+.0%}" for count in others)]


def empty_fields() -> Iterator[list[object]]:
    rng, (rows, columns) = np.random.default_rng(1), np.mgrid[-256:256, -256:256]
    fields = {
        "vignette, σ 0.7": 200 - 6 * (rows**2 + columns**2) / 256**2 + rng.normal(0, 0.7, rows.shape),
        "noise, σ 5": rng.normal(128, 5, rows.shape),
        "noise, σ 30": rng.normal(128, 30, rows.shape),
        "colour noise, σ 10": rng.normal(128, 10, (*rows.shape, 3)),
        "3 photons a pixel": rng.poisson(3, rows.shape),
        "noise blurred by 1.5 px": 128 + 60 * ndi.gaussian_filter(rng.normal(size=rows.shape), 1.5),
    }
    for name, field in fields.items():
        saved = [as_saved(field.clip(0, 255).astype(np.uint8), quality) for quality in (None, 95, 75, 50)]
        yield [name, *(max(count_cells(image, model) for model in PLAIN_MODELS) for image in saved)]


def as_saved(image: Array, quality: int | None) -> Array:
    if quality is None:
        return image
    Image.fromarray(image).save(file := BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def cost() -> Iterator[list[object]]:
    """All of preparing, in CPU time, against the detection of 512 × 512 pixels that follows it."""
    section, photograph = load_task("isbi2012").images[0], load_bsds("val", 1)[0][0]
    for model in PLAIN_MODELS:
        small = section if model == "membranes" else np.tile(photograph, (2, 2, 1))[:512, :512]
        detection = median_seconds(Detector.prepare(small, model).detect, 7, clock=time.process_time)
        tiled = [np.tile(small, (count, count, 1)[: small.ndim]) for count in (4, 16)]
        seconds = [
            median_seconds(lambda image=image, model=model: Detector.prepare(image, model), 7, clock=time.process_time)
            for image in (small, *tiled, zoomed(small, 4))
        ]
        yield [f"`{model}`", f"{detection * 1000:.0f} ms", *(f"{each / detection:.0%}" for each in seconds)]


PARTS = {
    "magnification": (["Cells, F1", "Scale", *(f"× {zoom}" for zoom in ZOOMS)], magnification),
    "cracks": (["F on cracks", "No painting", "From the rough strokes"], close_cracks),
    "photographs": (["ODS", "As they are", f"Enlarged {ENLARGEMENT}×", "As one mosaic"], photographs),
    "blemishes": (["Count of cells", *blemished(np.eye(64))], blemishes),
    "empty": (["Most regions of any model", "PNG", "JPEG 95", "JPEG 75", "JPEG 50"], empty_fields),
    "cost": (["Preparing", "Detection", "512²", "2048²", "8192²", "512², enlarged 4×"], cost),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    for part in parser.parse_args().only:
        header, rows = PARTS[part]
        print_table(header, rows())
