"""Speed, closure and re-scoring of contour grouping: `python -m benchmarks.grouping`."""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from skimage import data, draw, filters, morphology, segmentation
from skimage import measure as regions

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array

from .common import learnt_from_val, load_bsds, median_seconds, print_table
from .figures import broken_circle, honeycomb, mosaic

SIDES = (512, 1024, 2048)
RECALLS = (0.1, 0.2, 0.3, 0.4)


def peak_megabytes(edges: Array) -> float:
    """The most memory that a new process holds while it groups a map, imports included. Linux only."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_group_and_report, (edges,))


def _group_and_report(edges: Array) -> float:
    se.group_contours(edges)
    # `getrusage` would start from the parent's peak.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def closes_circle(edges: Array) -> bool:
    """Whether a closed contour stays within 3 px of the circle all the way round."""
    return any(
        contour.closed and contour.area > 10_000 and np.abs(np.hypot(*(contour.points - 128).T) - 60).max() <= 3
        for contour in se.group_contours(edges)
    )


def coin_masks() -> list[Array]:
    """The 24 coins, by a watershed of the gradient from dark and bright markers. It uses none of our edges."""
    coins = data.coins()
    markers = np.select([coins < 30, coins > 150], [1, 2])
    bright = segmentation.watershed(filters.sobel(coins), markers) == 2
    labels = regions.label(morphology.remove_small_holes(bright, max_size=500))
    return [labels == region.label for region in regions.regionprops(labels) if region.area > 500]


def coins_closed(model: se.Model) -> str:
    contours = se.group_contours(se.detect_edges(data.coins(), model).thin)
    insides = [draw.polygon2mask(data.coins().shape, contour.points) for contour in contours if contour.closed]
    coins = coin_masks()
    found = sum(any((coin & inside).sum() >= 0.8 * (coin | inside).sum() for inside in insides) for coin in coins)
    return f"{found} of {len(coins)}"


def precision_at(scores: se.Scores, recalls: Sequence[float]) -> list[float]:
    reached = scores.recall > 0
    return np.interp(recalls, scores.recall[reached][::-1], scores.precision[reached][::-1], left=np.nan).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="accurate", help="a bundled model's name, or a model file")
    parser.add_argument("--count", type=int, help="use only this many of the photographs")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    model = se.load_model(arguments.model)

    images, truths = load_bsds("val", arguments.count)
    maps = [se.detect_edges(image, model).thin for image in images]
    contours = [se.group_contours(thin) for thin in maps]
    seconds = [median_seconds(partial(se.group_contours, thin), 1, warm=False, clock=clock) for thin in maps]
    circles = sum(closes_circle(broken_circle(seed)) for seed in range(20))
    print_table(
        [f"Grouping, `{arguments.model}`", "Measured", "Target"],
        [
            [f"Seconds on {len(maps)} `val` maps, median", statistics.median(seconds), "≤ 0.1"],
            ["The same, worst", max(seconds), "≤ 0.5"],
            ["Contours an image, median", round(statistics.median(map(len, contours))), ""],
            ["Broken circles in clutter that close", f"{circles} of 20", "≥ 18"],
            ["Coins that close, at IoU 0.8", coins_closed(model), "≥ 22"],
        ],
    )

    def large_rows() -> Iterator[list[object]]:
        figures = {
            "Mosaic of `val` maps": partial(mosaic, maps),
            "Honeycomb": honeycomb,
            "Honeycomb of equal walls": partial(honeycomb, variation=0),
        }
        for name, figure in figures.items():
            planes = [figure(side) for side in SIDES]
            times = [median_seconds(partial(se.group_contours, plane), 3, warm=False, clock=clock) for plane in planes]
            yield [name, *times, round(peak_megabytes(planes[-1]))]
        yield ["Target", "", "", "≤ 3", "≤ 1000"]

    print_table(
        ["Map, median of 3 runs", *(f"Seconds at {side}²" for side in SIDES), f"Peak MB at {SIDES[-1]}²"], large_rows()
    )

    if learnt_from_val(model):
        print("Re-scoring is not scored, since this model learnt from `val`. Give --model one that did not.")
        return
    rescored = list(map(se.rescore_edges, maps, contours))
    results = {"Plain": se.evaluate(maps, truths), "Re-scored": se.evaluate(rescored, truths)}
    print_table(
        ["Edges on `val`", "ODS", "AP", *(f"Precision at recall {recall}" for recall in RECALLS)],
        ([name, scores.ods, scores.ap, *precision_at(scores, RECALLS)] for name, scores in results.items()),
    )


if __name__ == "__main__":
    main()
