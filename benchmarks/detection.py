"""Accuracy of the bundled models, beside their baselines: `python -m benchmarks.detection`."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import cyclopts
import numpy as np
from scipy import ndimage as ndi
from skimage import color, filters

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array

from .common import Task, learnt_from_val, load_bsds, load_task, print_table, score_task

Row = list[object]


def accuracy(models: dict[str, se.Model]) -> Iterator[Row]:
    images, truths = load_bsds("val")
    for name, model in models.items():
        if learnt_from_val(model):
            yield [f"`{name}` learnt from `val`: give --held-out", "", "", "", ""]
            continue
        for label, inputs in (("colour", images), ("grey", [color.rgb2gray(image) for image in images])):
            scores = se.evaluate([se.detect_edges(image, model).thin for image in inputs], truths)
            yield [f"`{name}`, {label}", scores.ods, scores.ois, scores.ap, scores.threshold]


def on_test() -> Iterator[Row]:
    """For a release alone, since nothing may be chosen by it."""
    images, truths = load_bsds("test")
    for name in ("deep", "accurate", "fast", "membranes", "objects"):
        scores = se.evaluate([se.detect_edges(image, name).thin for image in images], truths)
        own = np.abs(scores.thresholds - se.load_model(name).threshold).argmin()
        yield [f"`{name}`", scores.ods, scores.ois, scores.ap, float(scores.f[own])]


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
    tasks = load_task("isbi2012"), load_task("epicure")
    thin = [[se.detect_edges(image, "membranes").thin for image in task.images] for task in tasks]
    yield ["`membranes`", *(score_task(maps, task).ods for maps, task in zip(thin, tasks, strict=True))]
    (on_isbi, sato), (on_epicure, _) = tuned_sato(tasks[0], dark=True), tuned_sato(tasks[1], dark=False)
    yield [f"Tuned; on isbi2012, {sato}", on_isbi, on_epicure]


def main(held_out: Path | None = None, only: Literal["accuracy", "membranes", "test"] | None = None) -> None:
    """Print each table, or only one.

    Parameters
    ----------
    held_out
        `accurate` as `python -m benchmarks.models accurate --hold-out-val` builds it.
    only
        The one table to print. That of `test` is printed only so.
    """
    models = {"fast": se.load_model("fast"), "accurate": se.load_model(held_out or "accurate")}
    tables = {
        "accuracy": (["BSDS500 `val`", "ODS", "OIS", "AP", "Threshold"], accuracy(models)),
        "membranes": (["Detector", "isbi2012, ODS", "epicure, ODS"], membranes()),
        "test": (["BSDS500 `test`", "ODS", "OIS", "AP", "F at its own threshold"], on_test()),
    }
    for name in [only] if only else ["accuracy", "membranes"]:
        print_table(*tables[name])


if __name__ == "__main__":
    cyclopts.run(main)
