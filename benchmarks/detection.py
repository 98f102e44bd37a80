"""Accuracy and speed of the bundled models, beside their baselines: `python -m benchmarks.detection`."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import cyclopts
import numpy as np
from scipy import ndimage as ndi
from skimage import color, filters

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array

from .common import learnt_from_val, load_bsds, load_peer, load_task, measure, print_table, score_task

Row = list[object]
TIMED_IN_A_CHILD = """
import sys, napari_sketchedges as se
from benchmarks.common import measure
from benchmarks.detection import photo_mosaic
image = photo_mosaic(int(sys.argv[2]))
print(measure(lambda: se.detect_edges(image, sys.argv[1]), 3).best)
"""


def photo_mosaic(side: int) -> Array:
    blocks = [image[:320, :320] for image in load_bsds("val", 49)[0]]
    count = -(-side // 320)
    rows = [np.hstack([blocks[(row * count + column) % 49] for column in range(count)]) for row in range(count)]
    return np.vstack(rows)[:side, :side].copy()


def accuracy(models: dict[str, se.Model]) -> Iterator[Row]:
    images, truths = load_bsds("val")
    for name, model in models.items():
        if learnt_from_val(model):
            yield [f"`{name}` learnt from `val`: give --held-out", "", "", "", ""]
            continue
        for label, inputs in (("colour", images), ("grey", [color.rgb2gray(image) for image in images])):
            scores = se.evaluate([se.detect_edges(image, model).thin for image in inputs], truths)
            yield [f"`{name}`, {label}", scores.ods, scores.ois, scores.ap, scores.threshold]


def speed() -> Iterator[Row]:
    photographs, large = load_bsds("val", 20)[0], photo_mosaic(4096)
    detectors = {"OpenCV's Structured Edges": load_peer("structured_edges").load()}
    detectors |= {f"`{name}`": partial(se.detect_edges, model=name) for name in ("fast", "accurate")}
    for name, detect in detectors.items():
        small = float(np.median([measure(partial(detect, image), 3).best for image in photographs]))
        whole = measure(partial(detect, large), 1, warm=False).best
        yield [name, f"{1000 * small:.0f}", f"{whole:.1f}", f"{whole / 4096**2 / (small / (481 * 321)):.2f}×"]


def threads() -> Iterator[Row]:
    def seconds(model: str, side: int, count: int) -> float:
        command = [sys.executable, "-c", TIMED_IN_A_CHILD, model, str(side)]
        return float(subprocess.check_output(command, env=os.environ | {"NUMBA_NUM_THREADS": str(count)}))

    for model, side in (("fast", 400), ("fast", 2048), ("accurate", 400), ("accurate", 2048)):
        one, two = seconds(model, side, 1), seconds(model, side, 2)
        yield [f"`{model}`, {side}×{side}", one, two, f"{one / two:.2f}×"]


def membranes() -> Iterator[Row]:
    tasks = {"dark": load_task("isbi2012"), "bright": load_task("epicure")}
    ours = [
        score_task([se.detect_edges(image, "membranes").thin for image in task.images], task) for task in tasks.values()
    ]
    image = tasks["dark"].images[0]
    yield ["`membranes`", *(scores.ods for scores in ours), measure(lambda: se.detect_edges(image, "membranes")).median]

    def best_sato(lines: str) -> float:
        task, scores = tasks[lines], []
        for sigma in (1, 2, 3, 4):
            ridges = [filters.sato(one.astype(float), [sigma], black_ridges=lines == "dark") for one in task.images]
            for smoothing, junctions in product((0.5, 1, 2), (False, True)):
                nms = se.NmsSettings(sigma=0.0, junctions=junctions)
                soft = [ndi.gaussian_filter(ridge, smoothing) / np.max(ridges) for ridge in ridges]
                scores.append(score_task([se.thin_edges(one, nms) for one in soft], task).ods)
        return max(scores)

    yield ["Sato, best σ and polarity", *map(best_sato, tasks), measure(lambda: filters.sato(image), 3).median]


def main(held_out: Path | None = None) -> None:
    """`held_out` is `accurate` as `python -m benchmarks.models accurate --hold-out-val` builds it."""
    models = {"fast": se.load_model("fast"), "accurate": se.load_model(held_out or "accurate")}
    print_table(["BSDS500 `val`", "ODS", "OIS", "AP", "Threshold"], accuracy(models))
    print_table(["Detector", "481×321, ms", "4096×4096, s", "Time a pixel, large against small"], speed())
    print_table(["Image", "One thread, s", "Two, s", "Gain"], threads())
    print_table(["Detector", "isbi2012, ODS", "epicure, ODS", "512×512, s"], membranes())


if __name__ == "__main__":
    cyclopts.run(main)
