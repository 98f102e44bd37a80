"""Accuracy and speed of the bundled models, beside their baselines: `python -m benchmarks.detection`."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import cyclopts
import numpy as np
from scipy import ndimage as ndi
from skimage import color, filters

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array

from .common import Task, learnt_from_val, load_bsds, load_peer, load_task, median_seconds, print_table, score_task

Row = list[object]
TIMED_IN_A_CHILD = """
import sys, napari_sketchedges as se
from benchmarks.common import median_seconds
from benchmarks.detection import photo_mosaic
image = photo_mosaic(int(sys.argv[2]))
print(median_seconds(lambda: se.detect_edges(image, sys.argv[1]), 7 if len(image) < 1000 else 1))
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
        small = float(np.median([median_seconds(partial(detect, image), 3) for image in photographs]))
        whole = median_seconds(partial(detect, large), 1, warm=False)
        yield [name, f"{1000 * small:.0f}", f"{whole:.1f}", f"{whole / 4096**2 / (small / (481 * 321)):.2f}×"]


def threads() -> Iterator[Row]:
    """One thread and two take turns, so that a change in the machine's load falls on both."""

    def seconds(model: str, side: int, count: int) -> float:
        command = [sys.executable, "-c", TIMED_IN_A_CHILD, model, str(side)]
        return float(subprocess.check_output(command, env=os.environ | {"NUMBA_NUM_THREADS": str(count)}))

    for model, side in product(("fast", "accurate"), (400, 2048)):
        one, two = np.transpose([[seconds(model, side, count) for count in (1, 2)] for _ in range(3)])
        gains = np.sort(one / two)
        spread = f"{gains[1]:.2f}× ({gains[0]:.2f} to {gains[2]:.2f})"
        yield [f"`{model}`, {side}×{side}", float(np.median(one)), float(np.median(two)), spread]


class Sato(NamedTuple):
    """scikit-image's ridge filter at one σ, smoothed and thinned."""

    sigma: float
    smoothing: float
    junctions: bool
    dark: bool

    def ridges(self, image: Array) -> Array:
        return filters.sato(image.astype(float), [self.sigma], black_ridges=self.dark)

    def thin(self, ridges: Array, peak: float) -> Array:
        soft = ndi.gaussian_filter(ridges, self.smoothing) / peak
        return se.thin_edges(soft, se.NmsSettings(sigma=0.0, junctions=self.junctions))

    def detect(self, image: Array) -> Array:
        ridges = self.ridges(image)
        return self.thin(ridges, ridges.max())


def tuned_sato(task: Task, dark: bool) -> tuple[float, Sato]:
    """The best ODS on the task's own scored images, and the settings that give it."""
    results = []
    for sigma in (1, 2, 3, 4):
        variants = [Sato(sigma, *rest, dark) for rest in product((0.5, 1, 2), (False, True))]
        ridges = [variants[0].ridges(image) for image in task.images]
        for sato in variants:
            results.append((score_task([sato.thin(one, np.max(ridges)) for one in ridges], task).ods, sato))
    return max(results)


def membranes() -> Iterator[Row]:
    """Each detector is timed from the image to the thin map, with the settings that it was scored with on isbi2012."""
    isbi, epicure = load_task("isbi2012"), load_task("epicure")

    def seconds(detect: Callable[[Array], object]) -> list[float]:
        job = partial(detect, isbi.images[0])
        return [median_seconds(job, 7, clock=clock) for clock in (time.perf_counter, time.process_time)]

    detect = partial(se.detect_edges, model="membranes")
    ours = [score_task([detect(image).thin for image in task.images], task).ods for task in (isbi, epicure)]
    yield ["`membranes`", *ours, *seconds(detect)]
    (on_isbi, sato), (on_epicure, _) = tuned_sato(isbi, dark=True), tuned_sato(epicure, dark=False)
    yield [f"Sato, tuned (σ = {sato.sigma} on isbi2012)", on_isbi, on_epicure, *seconds(sato.detect)]


def main(
    held_out: Path | None = None, only: Literal["accuracy", "speed", "threads", "membranes"] | None = None
) -> None:
    """Print each table, or only one.

    Parameters
    ----------
    held_out
        `accurate` as `python -m benchmarks.models accurate --hold-out-val` builds it.
    only
        The one table to print.
    """
    models = {"fast": se.load_model("fast"), "accurate": se.load_model(held_out or "accurate")}
    tables = {
        "accuracy": (["BSDS500 `val`", "ODS", "OIS", "AP", "Threshold"], accuracy(models)),
        "speed": (
            ["Detector", "481×321, ms, median of 20", "4096×4096, s, one run", "Time a pixel, large against small"],
            speed(),
        ),
        "threads": (["Image", "One thread, s, median of 3", "Two, s", "Gain (range)"], threads()),
        "membranes": (["Detector", "isbi2012, ODS", "epicure, ODS", "512×512, s, median of 7", "CPU s"], membranes()),
    }
    for name in [only] if only else tables:
        print_table(*tables[name])


if __name__ == "__main__":
    cyclopts.run(main)
