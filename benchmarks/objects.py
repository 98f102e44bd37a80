"""Separate objects, and the choice of a model, all at the defaults: `python -m benchmarks.objects`."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import cyclopts
import imageio.v3 as iio
import numpy as np

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array
from napari_sketchedges.synthetic import generate_objects
from napari_sketchedges.synthetic.objects import STYLES

from .common import DATA, existing, load_bsds, load_nuclei, load_peer, print_table
from .models.objects import HELD_OUT

FIRST_SEED, SYNTHETIC_IMAGES = 5000, 25


def object_sets(held_out: bool) -> Iterator[tuple[str, Sequence[Array], Sequence[Array]]]:
    if held_out:
        yield "nuclei, a fifth of `train`", *(each[HELD_OUT] for each in load_nuclei("train"))
    else:
        yield "nuclei, `val`", *load_nuclei("val")
    seeds = range(FIRST_SEED, FIRST_SEED + SYNTHETIC_IMAGES)
    for style in STYLES:
        yield f"synthetic {style}", *zip(*(generate_objects(seed, style=style) for seed in seeds), strict=True)
    for diameter, side in ((6, 128), (110, 640)):
        made = (generate_objects(seed, (side, side), diameter=diameter) for seed in seeds)
        yield f"synthetic, {diameter} px across", *zip(*made, strict=True)


def scored(method: Callable[[Array], Array], images: Sequence[Array], truths: Sequence[Array]) -> list[object]:
    """F1 at both overlaps, the splits and the merges, and the CPU seconds for a million pixels."""
    method(images[0])
    start = time.process_time()
    found = [method(image) for image in images]
    seconds = (time.process_time() - start) / sum(image.size for image in images) * 1e6
    loose, strict = (se.evaluate_objects(found, truths, settings=se.EvaluateSettings(iou=iou)) for iou in (0.5, 0.7))
    return [loose.true, loose.f1, strict.f1, loose.splits, loose.merges, f"{seconds:.2f}"]


def suggestion_rows() -> Iterator[list[object]]:
    def folder(name: str) -> list[Array]:
        return [iio.imread(path) for path in sorted(existing(DATA / name / "images").iterdir())]

    for name, right, images in (
        ("BSDS500 `val`", "accurate", load_bsds("val")[0]),
        *((name, "membranes", folder(name)) for name in ("isbi2012", "epicure", "steel")),
        ("nuclei, `val`", "objects", load_nuclei("val")[0]),
        ("`blobs.tif`", "objects", [iio.imread(DATA / "formats/blobs.tif")]),
    ):
        se.suggest_model(images[0])
        start = time.process_time()
        count = sum(se.suggest_model(image).model == right for image in images)
        yield [name, f"`{right}`", f"{count} of {len(images)}", (time.process_time() - start) / len(images)]


def training_row() -> list[object]:
    """From every fifth image of the nuclei's `train`, at the defaults for complete regions."""
    (images, truths), start = (each[::5] for each in load_nuclei("train")), time.perf_counter()
    model = se.train(images, truths, "regions", settings=se.TrainSettings(complete=True))
    seconds = time.perf_counter() - start
    return [len(images), f"{seconds:.0f}", *scored(partial(se.segment, model=model), *load_nuclei("val"))[1:3]]


def main(model: str = "objects", *, held_out: bool = False) -> None:
    """Score a model of separate objects against Otsu's threshold with a watershed.

    Parameters
    ----------
    model
        A bundled model's name, or a file.
    held_out
        Score a fifth of the nuclei's `train` and leave `val` unseen, for a model built with `--hold-out-val`.
    """
    methods = {
        "ours": partial(se.segment, model=se.load_model(model)),
        "Otsu and watershed": load_peer("threshold_watershed").segment,
    }
    print_table(
        ["Images", "Method", "Objects", "F1 at 0.5", "F1 at 0.7", "Splits", "Merges", "CPU s a megapixel"],
        (
            [name, title, *scored(method, images, truths)]
            for name, images, truths in object_sets(held_out)
            for title, method in methods.items()
        ),
    )
    if not held_out:
        blobs = iio.imread(existing(DATA / "formats/blobs.tif"))
        counts = [np.max(se.segment(image, model)) for image in (blobs, 255 - blobs)]
        print_table(["`blobs.tif`, 63 blobs", "Inverted"], [counts])
        print_table(["Images", "Right model", "Suggested", "CPU s an image"], suggestion_rows())
        print_table(["Images trained on", "Seconds", "F1 at 0.5 on `val`", "At 0.7"], [training_row()])


if __name__ == "__main__":
    cyclopts.run(main)
