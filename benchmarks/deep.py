"""The `deep` model, and training with its network: `python -m benchmarks.deep`. It downloads the weights."""

import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import cyclopts
import numpy as np
import tifffile
from threadpoolctl import threadpool_limits

import napari_sketchedges as se
from napari_sketchedges.edges.pretrained.network import PATCH, WIDTH, Network

from .common import load_task, median_seconds, print_table, score_task
from .detection import Row, accuracy
from .large import GIB, command
from .speed import images_for, mosaic_of

Part = Literal["accuracy", "runtimes", "large", "strokes"]


def runtimes() -> Iterator[Row]:
    """All 12 layers on a photograph. NumPy is charged for the matrix products alone, so its time is a lower bound."""
    pixels = np.moveaxis(mosaic_of(images_for("deep"), 490)[:322], 2, 0) / np.float32(255)
    tokens, weights = np.ones((pixels[0].size // PATCH**2, WIDTH), np.float32), np.ones((WIDTH, WIDTH), np.float32)

    def products() -> None:
        for _ in range(12):
            for _ in range(12):  # The attention has four such squares of weights, and the perceptron eight.
                tokens @ weights
            for head in np.split(tokens, 6, axis=1):
                (head @ head.copy().T) @ head

    jobs = {"NumPy, the products alone": products}
    for name, quantised in (("floats", False), ("bytes", True)):
        jobs[f"ONNX Runtime, {name}"] = partial(Network(se.fetch_weights(), (12,), quantised).run, pixels)
    with threadpool_limits(1):
        for name, job in jobs.items():
            yield [name, median_seconds(job, 5, clock=time.process_time)]


def large() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        tifffile.imwrite(path := Path(folder, "mosaic.tif"), mosaic_of(images_for("deep"), 4096))
        run = command("detect", path, "-o", Path(folder, "results"), "--model", "deep", "--scale", 1)
    yield ["`deep`", f"{run.seconds:.0f}", f"{run.peak_bytes / GIB:.2f}"]


def strokes(seed: int) -> Iterator[Row]:
    for task in map(load_task, ("crackforest", "isbi2012", "tbm_grains")):
        errors = []
        for quality in ("accurate", "deep"):
            start = time.process_time()
            model = se.train(task.train_images, task.strokes, settings=se.TrainSettings(quality=quality, seed=seed))
            trained = time.process_time()
            maps = [se.detect_edges(image, model).thin for image in task.images]
            times = f"{trained - start:.0f}", f"{(time.process_time() - trained) / len(maps):.2f}"
            errors.append(1 - score_task(maps, task).ods)
            change = f"{errors[-1] / errors[0] - 1:+.0%}"
            yield [task.name, quality, "yes" if model.is_pretrained else "no", 1 - errors[-1], change, *times]


def main(*parts: Part, held_out: Path | None = None, seed: int = 0) -> None:
    """Print each table, or some.

    Parameters
    ----------
    parts
        By default all.
    held_out
        `deep` as `python -m benchmarks.models deep --hold-out-val` builds it.
    seed
        That of training from strokes.
    """
    warnings.simplefilter("ignore", se.SketchEdgesWarning)
    se.fetch_weights()
    models = {"deep": se.load_model(held_out or "deep")}
    tables = {
        "accuracy": (["BSDS500 `val`", "ODS", "OIS", "AP", "Threshold"], accuracy(models)),
        "runtimes": (["The network, one thread", "CPU s, median of 5"], runtimes()),
        "large": (["4096×4096, one run", "Seconds", "Peak GiB"], large()),
        "strokes": (["Task", "Quality", "Network kept", "ODS", "Error", "Train, CPU s", "Detect"], strokes(seed)),
    }
    for name in parts or tables:
        print_table(*tables[name])


if __name__ == "__main__":
    cyclopts.run(main)
