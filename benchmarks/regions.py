"""Regions with and without the learned merge, beside a Sato filter with a watershed: `python -m benchmarks.regions`."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Literal

import cyclopts
import imageio.v3 as iio
import numpy as np
from scipy import ndimage as ndi
from skimage import filters, measure, metrics, morphology, segmentation, transform

import napari_sketchedges as se
from napari_sketchedges.analysis.coverage import Coverage
from napari_sketchedges.analysis.regions import build_hierarchy
from napari_sketchedges.core.arrays import Array
from napari_sketchedges.core.progress import silent
from napari_sketchedges.regions import Doubt

from .common import DATA, SHARED, existing, load_module, median_seconds, print_table
from .figures import mosaic

Part = Literal["bundled", "trained", "doubts", "magnified", "volume", "time", "sato"]
SETS = ("isbi2012", "epicure", "steel")
SIGMAS = (2, 3, 4, 5, 6)
DEPTHS = (0.1, 0.14, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5)
DOUBTS = 20
LEAST_VOXELS = 300
"""Smaller pieces of the ovule's truth are the corners of cells that the crop cuts off."""

scores = load_module(existing(Path(SHARED, "scores.py")))


def read(name: str, folder: str, stems: Sequence[str]) -> list[Array]:
    return [iio.imread(next((DATA / name / folder).glob(f"{stem}.*"))) for stem in stems]


def scored(name: str) -> tuple[list[Array], list[Array]]:
    """A set's scored images, and their true cells."""
    stems = (existing(DATA / name) / "score.txt").read_text().split()
    truths = read(name, "truth", stems)
    if name == "epicure":
        return read(name, "images", stems), [
            t * (roi > 0) for t, roi in zip(truths, read(name, "roi", stems), strict=True)
        ]
    return read(name, "images", stems), [scores.cells_between(band > 0) for band in truths]


def both_merges(model: se.Model) -> dict[str, se.Model]:
    def plain(layer: se.Model) -> se.Model:
        return replace(layer, merge=None, base=layer.base and replace(layer.base, model=plain(layer.base.model)))

    return {"plain": plain(model), "learned": model}


def rand_error(truths: Sequence[Array], regions: Sequence[Array]) -> float:
    """The mean adapted Rand error. As in the ISBI 2012 challenge, the true membranes' own pixels do not count."""
    return float(np.mean([metrics.adapted_rand_error(*pair)[0] for pair in zip(truths, regions, strict=True)]))


def bundled(model: se.Model) -> None:
    sets = [scored(name) for name in SETS]

    def row(merge: str, one: se.Model) -> list[object]:
        found = [[se.segment(image, one) for image in images] for images, _ in sets]
        cells = [scores.f1(truths, labels) for (_, truths), labels in zip(sets, found, strict=True)]
        return [merge, *cells, rand_error(sets[0][1], found[0])]

    print_table(["Merge", *SETS, "isbi2012, adapted Rand error"], (row(*pair) for pair in both_merges(model).items()))


def sato(_: se.Model) -> None:
    """The baseline is tuned on the very images that it is scored on, and is told their polarity."""

    def flood(ridges: Array, depth: float) -> Array:
        filled = morphology.reconstruction(ridges + depth, ridges, method="erosion")
        return segmentation.watershed(ridges, ndi.label(morphology.local_minima(filled, connectivity=1))[0])

    def best(name: str) -> list[object]:
        (images, truths), tried = scored(name), []
        for sigma in SIGMAS:
            ridges = [filters.sato(image.astype(float), [sigma], black_ridges=name != "epicure") for image in images]
            for depth in DEPTHS:
                found = [flood(ridge / np.percentile(ridge, 99), depth) for ridge in ridges]
                tried.append((scores.f1(truths, found), rand_error(truths, found)))
        return [name, max(cells for cells, _ in tried), min(error for _, error in tried)]

    print_table(["Sato, tuned", "Cells", "Adapted Rand error"], map(best, SETS))


def trained(_: se.Model) -> None:
    def row(name: str, count: int, seed: int) -> list[object]:
        stems = sorted(path.stem for path in (DATA / name / "images").iterdir())[:count]
        steps: list[tuple[str, float]] = []
        start = time.process_time()
        model = se.train(
            read(name, "images", stems),
            [band > 0 for band in read(name, "truth", stems)],
            "outlines",
            settings=se.TrainSettings(complete=True, seed=seed),
            progress=lambda _, step: steps.append((step, time.process_time() - start)),
        )
        before = steps[[step for step, _ in steps].index("Finding walls") - 1][1]
        images, truths = scored(name)
        cells = [scores.f1(truths, [se.segment(image, one) for image in images]) for one in both_merges(model).values()]
        return [f"{name}, first {count}", seed, *cells, f"{steps[-1][1]:.0f}", f"{steps[-1][1] - before:.0f}"]

    cases = product((("isbi2012", 2), ("tbm_grains", 8)), range(2))
    header = ["Trained on", "Seed", "Plain", "Learned", "CPU seconds", "of which the merge"]
    print_table(header, (row(*case, seed) for case, seed in cases))


def doubts(model: se.Model) -> None:
    def is_wrong(doubt: Doubt, truth: Array) -> bool:
        box, sides = doubt.sides
        one, other = (
            np.bincount(truth[box][(sides == side) & (truth[box] > 0)], minlength=1).argmax() for side in (1, 2)
        )
        return bool(one and other and (one == other) != doubt.joined)

    def row(merge: str, one: se.Model) -> list[object]:
        counts = []
        for image, truth in zip(*scored("isbi2012"), strict=True):
            wrong = [is_wrong(doubt, truth) for doubt in se.Analysis(image, one).results.hierarchy().doubts()]
            counts.append((sum(wrong[:DOUBTS]), DOUBTS * np.mean(wrong)))
        return [merge, *(f"{mean:.1f}" for mean in np.mean(counts, axis=0))]

    header = ["Merge", f"Wrong among the first {DOUBTS} doubts", f"among {DOUBTS} at random"]
    print_table(header, (row(*pair) for pair in both_merges(model).items()))


def magnified(model: se.Model) -> None:
    def rows() -> Iterator[list[object]]:
        for name, zoom in product(SETS[:2], (0.4, 3)):
            images, truths = (values[:3] for values in scored(name))
            images = [transform.rescale(image.astype(np.float32), zoom) for image in images]
            back = partial(transform.resize, output_shape=truths[0].shape, order=0, anti_aliasing=False)
            found = ([back(se.segment(image, one)) for image in images] for one in both_merges(model).values())
            yield [f"{name} × {zoom}", *(scores.f1(truths, labels) for labels in found)]

    print_table(["First 3 images", "Plain", "Learned"], rows())


def volume(model: se.Model) -> None:
    import h5py

    with h5py.File(existing(DATA / "formats/sample_ovule.h5")) as file:
        image, truth = file["raw"][:], measure.label(file["label"][:], connectivity=1)
        spacing = tuple(file["raw"].attrs["element_size_um"].tolist())
    truth *= np.bincount(truth.ravel())[truth] > LEAST_VOXELS
    segment = partial(se.segment, image, settings=se.DetectSettings(volume=True), spacing=spacing)
    print_table(
        ["Merge", "Ovule, cells in 3D"],
        ([name, scores.f1([truth], [segment(one)])] for name, one in both_merges(model).items()),
    )


def timed(model: se.Model) -> None:
    def row(side: int) -> list[object]:
        image, jobs = mosaic(images, side), list[Callable[[], object]]()
        for one in both_merges(model).values():
            # The merge is that of the detector's model, so each needs an analysis of its own.
            results = se.Analysis(image, one, settings=se.DetectSettings(scale=1)).results
            inputs = results.inputs
            jobs.append(partial(build_hierarchy, inputs, results.edges(), Coverage(inputs), results.detector, silent))
        hierarchy = results.hierarchy()
        seconds = [median_seconds(job, 5, clock=time.process_time) for job in (*jobs, hierarchy.cut, hierarchy.doubts)]
        return [f"{side}×{side}", f"{hierarchy.cut().max():,}", *seconds]

    images = scored("isbi2012")[0]
    print_table(
        ["CPU seconds, median of 5", "Regions", "Plain", "Learned", "One cut", "Doubts"], map(row, (500, 1000, 2000))
    )


PARTS = {
    "bundled": bundled,
    "trained": trained,
    "doubts": doubts,
    "magnified": magnified,
    "volume": volume,
    "time": timed,
    "sato": sato,
}


def main(*parts: Part, model: str = "membranes") -> None:
    """Score cells as F1 at an IoU of 0.7, at the defaults.

    Parameters
    ----------
    parts
        By default all. `trained` and `sato` take minutes.
    model
        A bundled model's name, or a model file.
    """
    for name in parts or PARTS:
        PARTS[name](se.load_model(model))


if __name__ == "__main__":
    cyclopts.run(main)
