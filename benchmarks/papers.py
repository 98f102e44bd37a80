"""The comparisons of both papers, trained on BSDS500 `train` and scored on `val`: `python -m benchmarks.papers`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import cyclopts
import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import napari_sketchedges as se
from napari_sketchedges.core.image.intensity import scale_image
from napari_sketchedges.core.progress import silent
from napari_sketchedges.core.threads import in_threads
from napari_sketchedges.core.tiling import whole
from napari_sketchedges.edges.edgels.candidates import Slopes, find_candidates
from napari_sketchedges.edges.edgels.training import train_booster
from napari_sketchedges.edges.examples import Example
from napari_sketchedges.edges.training.folds import fold_forests, paired
from napari_sketchedges.evaluation.plot import draw_curves

from .common import load_bsds, print_table
from .models.photographs import DEEP

PLOT = Path(__file__).parents[1] / "docs/images/comparisons.png"
REPORT = se.ForestSettings(
    patch=15, cells=3, cell=5, tokens=1, off_centre=0, output=1, stride=1, trees=20, alternate=False,
    samples=60_000, features=4000, tries=60, leaf=1, blur=2.0, orientations=1,
)  # fmt: skip
PAPER = se.BoosterSettings(
    directions=100, context="none", passes=1, rounds=200, depth=3, shrinkage=0.5, rows=20_000, tolerance=2.0
)


def score(model: se.Model) -> se.Scores:
    images, truths = load_bsds("val")
    return se.evaluate(list(in_threads(lambda image: se.detect_edges(image, model).thin, images)), truths)


def sketch_tokens() -> Iterator[list[object]]:
    variants = (
        ("Channels alone", {"cells": 0}, ".61"),
        ("With self-similarity", {}, ".68"),
        ("With self-similarity and 10 tokens", {"tokens": 10}, "up to .03 lower"),
    )
    for name, changes, reported in variants:
        recipe = se.Recipe(channels=se.ChannelSettings(shrink=1, normalise=False), forest=replace(REPORT, **changes))
        scores = score(se.train(*load_bsds("train"), "outlines", recipe=recipe))
        yield [name, scores.ods, scores.ois, scores.ap, reported]


def kokkinos() -> Iterator[list[object]]:
    """Every booster gets the same forest and the same candidates."""
    images, truths = load_bsds("train")
    recipe = se.Recipe(forest=replace(DEEP.forest, samples=120_000))
    forest = se.train(images, truths, "outlines", recipe=recipe)
    examples = list(map(as_example, images, truths))
    first, second = paired(examples, fold_forests(examples, recipe, 0, silent), 1, also_grey=False)
    held_out = first + second
    variants = {
        "Descriptors alone, PCA": replace(PAPER, scales=False, projection="pca"),
        "Descriptors alone, SAVE": replace(PAPER, scales=False),
        "The forest's scales alone": replace(PAPER, directions=0),
        "Both, without the cap": replace(PAPER, cap=False),
        "Both": PAPER,
        "Both, and context": replace(PAPER, context="full"),
    }
    curves = {"No booster": score(forest)}
    for name, settings in variants.items():
        boosted = replace(recipe, booster=settings)
        curves[name] = score(replace(forest, recipe=boosted, booster=train_booster(held_out, boosted, 0, silent)))
    yield from ([name, scores.ods, scores.ois, scores.ap] for name, scores in curves.items())
    yield [f"The candidates allow a recall of {candidate_recall(forest):.3f}", "", "", ""]

    figure = Figure((6.5, 6.5), layout="constrained")
    draw_curves(figure.subplots(), curves)
    figure.savefig(PLOT, dpi=100)


def as_example(image: np.ndarray, people: list[np.ndarray]) -> Example:
    pixels = scale_image(image).read(whole(image.shape[:2]), jointly=True)
    return Example(pixels, True, np.array(people), np.ones(image.shape[:2], bool))


def candidate_recall(forest: se.Model) -> float:
    images, truths = load_bsds("val")
    found = (
        find_candidates(
            se.detect_edges(image, forest).probability, Slopes.of(as_example(image, people).image), PAPER.floor
        )
        for image, people in zip(images, truths, strict=True)
    )
    settings = se.EvaluateSettings(thresholds=1)
    return float(
        se.evaluate([edgels.draw(np.ones(len(edgels))) for edgels in found], truths, settings=settings).recall[0]
    )


def main(only: Literal["tokens", "booster"] | None = None) -> None:
    with threadpool_limits(1):
        if only != "booster":
            print_table(["The report's recipe", "ODS", "OIS", "AP", "Reported F"], sketch_tokens())
        if only != "tokens":
            print_table(["Booster", "ODS", "OIS", "AP"], kokkinos())


if __name__ == "__main__":
    cyclopts.run(main)
