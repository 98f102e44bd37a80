"""What painting gives at the defaults, beside no painting and a pixel classifier: `python -m benchmarks.strokes`."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Literal, NamedTuple

import cyclopts
import numpy as np
from scipy import ndimage as ndi

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array

from .common import (
    DATA,
    SHARED,
    TASKS,
    Task,
    learnt_from_val,
    load_bsds,
    load_module,
    load_peer,
    load_task,
    print_table,
    score_task,
)

Part = Literal["defaults", "few", "photograph", "time"]
COUNTS, DRAWS = (1, 3, 10), 3
PHOTOGRAPHS = 20

scores = load_module(SHARED / "scores.py")


class Result(NamedTuple):
    f: float
    best_f: float
    cells: float | None
    length_error: float | None

    def row(self) -> list[object]:
        error = "" if self.length_error is None else f"{self.length_error:.0%}"
        return [self.f, self.best_f, "" if self.cells is None else self.cells, error]


def score(model: se.Model | str, task: Task) -> Result:
    """Boundary F at the model's own threshold and at the best, and then cells or the median error of the length."""
    analyses = [se.Analysis(image, model) for image in task.images]
    curve = score_task([work.edges.thin for work in analyses], task)
    f = scores.boundary_f(curve, analyses[0].edges.threshold)
    if task.name == "crackforest":
        true = np.array([se.measure_lines(each).totals["length"] for each in task.truths])
        found = np.array([work.lines.totals["length"] for work in analyses])
        return Result(f, curve.ods, None, float(np.median(np.abs(found / true - 1))))
    if task.masks:
        cells = [labels * mask for labels, mask in zip(task.raw_truths, task.masks, strict=True)]
    else:
        cells = [scores.cells_between(band > 0) for band in task.raw_truths]
    return Result(f, curve.ods, scores.f1(cells, [work.labels for work in analyses]), None)


def built_on(model: se.Model) -> str:
    return f"{model.base.model.title}, {model.base.weight:.0%}" if model.base else "nothing"


def defaults(names: Sequence[str], seed: int, _: str) -> None:
    def rows(name: str) -> Iterator[list[object]]:
        yield [name, "none", *score("membranes", load_task(name)).row(), "", ""]
        for label, folder, quality in (
            ("rough", "rough_strokes", "accurate"),
            ("neat", "strokes", "accurate"),
            ("rough, preview", "rough_strokes", "preview"),
        ):
            if (DATA / name / folder).is_dir():
                task, settings = load_task(name, folder), se.TrainSettings(quality=quality, seed=seed)
                model = se.train(task.train_images, task.strokes, settings=settings)
                yield [name, label, *score(model, task).row(), model.provenance["held_out"]["f"], built_on(model)]
        yield [name, "rough, pixel classifier", "", pixel_classifier(load_task(name)), "", "", "", ""]

    header = ["Task", "Strokes", "F", "Best F", "Cells", "Length error", "Its own estimate of F", "Built on"]
    print_table(header, (row for name in names for row in rows(name)))


def pixel_classifier(task: Task) -> float:
    """Its F at the best smoothing and threshold in hindsight."""
    maps = list(map(load_peer("pixel_classifier").train(task.train_images, task.strokes), task.images))
    thinnings = product((0.5, 1, 2, 3), (se.NmsSettings(sigma=0.0), se.NmsSettings(sigma=0.0, junctions=True)))
    return max(
        score_task([se.thin_edges(ndi.gaussian_filter(soft, sigma), nms) for soft in maps], task).ods
        for sigma, nms in thinnings
    )


def some_strokes(strokes: Sequence[Array], count: int, seed: int) -> list[Array]:
    """A random `count` of the boundary strokes, and as many of the others."""
    rng, stack = np.random.default_rng(seed), np.array(strokes)
    kept = np.zeros_like(stack)
    for label in (1, 2):
        pieces, total = ndi.label(stack == label, np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0))))
        kept[np.isin(pieces, 1 + rng.permutation(total)[:count])] = label
    return list(kept)


def few(names: Sequence[str], seed: int, _: str) -> None:
    def row(name: str) -> list[object]:
        task = load_task(name)
        before, changes = score("membranes", task), []
        for count in COUNTS:
            draws = (some_strokes(task.strokes, count, seed + draw) for draw in range(DRAWS))
            after = [score(se.train(task.train_images, strokes), task) for strokes in draws]
            worst = [min(each.f for each in after) - before.f]
            worst += [min(each.cells for each in after) - before.cells] if before.cells is not None else []
            changes.append("; ".join(f"{change:+.3f}" for change in worst))
        return [name, *changes]

    print_table([f"Worst change in F; in cells, of {DRAWS} draws", *map(str, COUNTS)], map(row, names))


def photograph(_: Sequence[str], seed: int, accurate: str) -> None:
    base = se.load_model(accurate)
    if learnt_from_val(base):
        raise SystemExit("This needs a build of `accurate` that has not seen val. Name it with --accurate.")
    images, truths = load_bsds("val", PHOTOGRAPHS + DRAWS)

    def ods(model: se.Model) -> float:
        return se.evaluate([se.detect_edges(image, model).thin for image in images[DRAWS:]], truths[DRAWS:]).ods

    def rows() -> Iterator[list[object]]:
        yield ["none", ods(base), ""]
        for index, (people, complete) in product(range(DRAWS), ((slice(None), True), (slice(1), False))):
            settings = se.TrainSettings(complete=complete, seed=seed)
            model = se.train([images[index]], [truths[index][people]], "outlines", base=base, settings=settings)
            yield [f"{index + 1}, {'every person' if complete else 'one person'}", ods(model), built_on(model)]

    print_table(["Outlined photograph", f"ODS on {PHOTOGRAPHS} others", "Built on"], rows())


def timed(names: Sequence[str], seed: int, _: str) -> None:
    def seconds(fit: Callable[[], Callable[[Array], Any]], task: Task) -> list[float]:
        """To train, and the median to detect."""
        start = time.perf_counter()
        predict, times = fit(), [time.perf_counter()]
        for image in task.images:
            predict(image)
            times.append(time.perf_counter())
        return [times[0] - start, float(np.median(np.diff(times)))]

    def row(task: Task) -> list[object]:
        def ours(quality: str) -> Callable[[Array], Any]:
            model = se.train(task.train_images, task.strokes, settings=replace(settings, quality=quality))
            return lambda image: se.detect_edges(image, model)

        peer = seconds(lambda: load_peer("pixel_classifier").train(task.train_images, task.strokes), task)
        return [task.name, *seconds(lambda: ours("accurate"), task), *seconds(lambda: ours("fast"), task), *peer]

    settings = se.TrainSettings(seed=seed)
    row(load_task("epicure"))
    header = ["Seconds", "Train", "Detect", "Train, fast", "Detect", "Train, pixel classifier", "Detect"]
    print_table(header, (row(load_task(name)) for name in names))


PARTS = {"defaults": defaults, "few": few, "photograph": photograph, "time": timed}


def main(*parts: Part, tasks: tuple[str, ...] = TASKS, seed: int = 0, accurate: str = "accurate") -> None:
    """Train from strokes, and score other images.

    Parameters
    ----------
    parts
        By default all but `photograph`.
    tasks
        The data sets.
    seed
        That of training, and of the draws of a few strokes.
    accurate
        For `photograph`, the file of an `accurate` that learnt from `train` alone.
    """
    warnings.simplefilter("ignore", se.SketchEdgesWarning)
    for name in parts or ("defaults", "few", "time"):
        PARTS[name](tasks, seed, accurate)


if __name__ == "__main__":
    cyclopts.run(main)
