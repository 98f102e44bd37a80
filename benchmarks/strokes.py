"""Training from strokes, beside the pixel classifier: `python -m benchmarks.strokes`."""

import time
from collections.abc import Callable, Iterator

import cyclopts
import numpy as np
from scipy import ndimage as ndi

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array

from .common import TASKS, Task, load_peer, load_task, print_table, score_task


def timed(fit: Callable[[], Callable[[Array], Array]], task: Task) -> tuple[list[Array], float, float]:
    """The map of each scored image, the seconds to train, and the median seconds to detect in an image."""
    start = time.perf_counter()
    predict = fit()
    maps, times = [], [time.perf_counter()]
    for image in task.images:
        maps.append(predict(image))
        times.append(time.perf_counter())
    return maps, times[0] - start, float(np.median(np.diff(times)))


def rows(task: Task, seed: int) -> Iterator[list[object]]:
    maps, *seconds = timed(lambda: load_peer("pixel_classifier").train(task.train_images, task.strokes), task)
    baseline = max(
        score_task([se.thin_edges(ndi.gaussian_filter(soft, sigma), nms) for soft in maps], task).ods
        for sigma in (0.5, 1, 2, 3)
        for nms in (se.NmsSettings(sigma=0.0), se.NmsSettings(sigma=0.0, junctions=True))
    )
    yield [task.name, "pixel classifier", baseline, "", *seconds]
    for quality in ("accurate", "fast", "preview"):

        def fit(quality: str = quality) -> Callable[[Array], Array]:
            model = se.train(task.train_images, task.strokes, settings=se.TrainSettings(quality=quality, seed=seed))
            return lambda image: se.detect_edges(image, model).thin

        maps, *seconds = timed(fit, task)
        ods = score_task(maps, task).ods
        yield [task.name, quality, ods, f"{(baseline - ods) / (1 - baseline):+.0%}", *seconds]


def main(seed: int = 0) -> None:
    """`seed` is that of our training."""
    tasks = [load_task(name) for name in TASKS]
    se.detect_edges(tasks[-1].images[0], se.train(tasks[-1].train_images, tasks[-1].strokes))
    header = ["Task", "Method", "ODS", "Error against the baseline's", "Train, s, one run", "Detect, s, median"]
    print_table(header, (row for task in tasks for row in rows(task, seed)))


if __name__ == "__main__":
    cyclopts.run(main)
