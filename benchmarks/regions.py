"""Regions from a membrane model, beside the Sato filter with a watershed: `python -m benchmarks.regions`."""

import argparse
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import ndimage as ndi
from skimage import filters, metrics, morphology, segmentation

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array, Mask
from napari_sketchedges.regions import region_hierarchy

from .common import Task, load_task, median_seconds, print_table
from .figures import mosaic

LEAST_IOU = 0.7
SIGMAS = (2, 3, 4, 5, 6)
DEPTHS = (0.1, 0.14, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5)


def cells_found(labels: Array, truth: Array, roi: Mask) -> tuple[int, int]:
    """How many true cells in the roi have a region with IoU 0.7 or more, and how many there are.

    Overlap is counted within the roi. Its junction pixels belong to no true cell, so they count against a region.
    """
    overlap = metrics.contingency_table(truth[roi].astype(int), labels[roi]).toarray()
    union = overlap.sum(axis=1, keepdims=True) + overlap.sum(axis=0) - overlap
    is_cell = overlap[1:].sum(axis=1) > 0
    best = (overlap / np.maximum(union, 1))[1:].max(axis=1)
    return int((best[is_cell] >= LEAST_IOU).sum()), int(is_cell.sum())


def share_found(regions: Sequence[Array], task: Task) -> float:
    found, cells = np.sum([cells_found(*case) for case in zip(regions, task.raw_truths, task.masks, strict=True)], 0)
    return float(found / cells)


def rand_error(regions: Sequence[Array], task: Task) -> float:
    """The mean adapted Rand error. As in the ISBI 2012 challenge, the true membranes' own pixels do not count."""
    cells = [ndi.label(band == 0)[0] for band in task.raw_truths]
    return float(np.mean([metrics.adapted_rand_error(*pair)[0] for pair in zip(cells, regions, strict=True)]))


def flood(ridges: Array, depth: float) -> Array:
    """A watershed from the minima that are at least `depth` deep."""
    filled = morphology.reconstruction(ridges + depth, ridges, method="erosion")
    return segmentation.watershed(ridges, ndi.label(morphology.local_minima(filled, connectivity=1))[0])


def sato_scores(task: Task, score, dark: bool) -> dict[str, float]:
    """The baseline's score for each σ and depth. It is tuned on the very images that it is scored on."""
    scores = {}
    for sigma in SIGMAS:
        ridges = [filters.sato(image.astype(float), [sigma], black_ridges=dark) for image in task.images]
        ridges = [ridge / np.percentile(ridge, 99) for ridge in ridges]
        for depth in DEPTHS:
            scores[f"σ {sigma}, depth {depth}"] = score([flood(ridge, depth) for ridge in ridges], task)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="membranes", help="a bundled model's name, or a model file")
    parser.add_argument("--no-baseline", action="store_true", help="skip tuning the baseline, which takes minutes")
    parser.add_argument("--sweep", action="store_true", help="also score other settings than the defaults")
    arguments = parser.parse_args()
    model = se.load_model(arguments.model)

    epicure, isbi = load_task("epicure"), load_task("isbi2012")
    maps = {task.name: [se.detect_edges(image, model) for image in task.images] for task in (epicure, isbi)}
    hierarchies = {
        name: [region_hierarchy(edges.probability, scale=edges.scale) for edges in found]
        for name, found in maps.items()
    }

    def scores(settings: se.RegionSettings) -> list[float]:
        cuts = {name: [hierarchy.cut(settings) for hierarchy in found] for name, found in hierarchies.items()}
        return [share_found(cuts["epicure"], epicure), rand_error(cuts["isbi2012"], isbi)]

    def rows():
        yield [f"`{arguments.model}`, defaults", *scores(se.RegionSettings())]
        if arguments.sweep:
            for merge, min_size in product((0.3, 0.4, 0.5, 0.55, 0.6, 0.7), (25, 50)):
                yield [
                    f"merge {merge}, least size {min_size}",
                    *scores(se.RegionSettings(merge=merge, min_size=min_size)),
                ]
        if not arguments.no_baseline:
            found, errors = sato_scores(epicure, share_found, dark=False), sato_scores(isbi, rand_error, dark=True)
            most, least = max(found, key=found.get), min(errors, key=errors.get)
            yield ["Sato, tuned watershed", f"{found[most]:.3f} ({most})", f"{errors[least]:.3f} ({least})"]
            yield ["Target", "≥ 0.950", f"≤ {0.75 * errors[least]:.3f}"]

    print_table(["Regions", "epicure: cells found at IoU 0.7", "isbi2012: adapted Rand error"], rows())

    large = mosaic([edges.probability for edges in maps["isbi2012"]], 2048)
    hierarchy = region_hierarchy(large)
    labels = hierarchy.cut()
    jobs = {
        "Hierarchy": lambda: region_hierarchy(large),
        "One cut": hierarchy.cut,
        f"Measuring {labels.max():,} regions": lambda: se.measure_regions(labels),
    }
    print_table(["2048×2048", "Seconds, median of 3"], ([step, median_seconds(job, 3)] for step, job in jobs.items()))


if __name__ == "__main__":
    main()
