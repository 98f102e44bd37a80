"""Rebuild a bundled model: `python -m benchmarks.models accurate`."""

import resource
import time
from dataclasses import replace
from pathlib import Path
from typing import Literal

import cyclopts
import numpy as np
from rich.progress import Progress
from threadpoolctl import threadpool_limits

import napari_sketchedges as se
from napari_sketchedges.edges.model_file import SUFFIX

from . import membranes, objects, photographs

BUNDLED = Path(se.__file__).with_name("edges") / "models"
BSDS = "BSDS500 {} (Arbeláez, Maire, Fowlkes and Malik, 2011), which is for research use"
CARDS = {
    "accurate": {
        "title": "Objects in photographs",
        "description": "Outlines of things, and steps in colour or texture, as people would draw them.",
        "threshold": 0.36,
    },
    "deep": {
        "title": "Objects in photographs (deep)",
        "description": "The outlines nearest to those that people draw, helped by a pretrained network.",
        "threshold": 0.36,
    },
    "fast": {
        "title": "Objects in photographs (fast)",
        "description": "The same outlines several times sooner, with more clutter. For large images and many.",
        "threshold": 0.34,
    },
    "membranes": {
        "title": "Cell membranes",
        "description": "One line on each bright or dark wall, 1 to 10 pixels wide, in light and electron micrographs.",
        "threshold": 0.38,
    },
    "objects": {
        "title": "Separate objects",
        "description": "Bright or dark things on a background, such as nuclei, particles, pores and droplets.",
        "threshold": 0.5,
    },
}
LOG_ODDS_SHIFT = {"accurate": 0.5, "deep": 0.3, "fast": 0.5, "membranes": -1.5}
"""Brings each model's best threshold near 0.35, so that one default of grouping and of regions suits them all.

The photograph models' target is docked for people who disagree. The synthetic walls go on unseen where their stain
fades, which teaches too high a prior.
"""


def main(
    name: Literal["fast", "accurate", "deep", "membranes", "objects"],
    *,
    hold_out_val: bool = False,
    merge_only: bool = False,
    output: Path | None = None,
) -> None:
    """Train a model and save it over the bundled one.

    Parameters
    ----------
    hold_out_val
        Train `accurate` or `deep` on BSDS500's `train` alone, so that it can be scored on `val`. `fast` always is.
        `objects` never sees its `val`, and with this it leaves out a fifth of its `train` too.
    merge_only
        Keep the forest and the booster of `membranes`, and learn only its merge again.
    output
        Where to save it instead.
    """
    start, path = time.perf_counter(), output or BUNDLED / f"{name}{SUFFIX}"
    if merge_only and name != "membranes":
        raise SystemExit(f"Only membranes has a learned merge, not {name}.")
    model = se.load_model(name) if merge_only else _train(name, hold_out_val)
    se.save_model(membranes.with_merge(model) if name == "membranes" else model, path)
    minutes, peak = (time.perf_counter() - start) / 60, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{path.name}: {path.stat().st_size / 1e6:.1f} MB in {minutes:.1f} minutes, with {peak:.1f} GB at peak")


def _train(name: str, hold_out_val: bool) -> se.Model:
    kind, areas = "outlines", None
    if name == "objects":
        recipe, data, kind = objects.OBJECTS, objects.DATA, "regions"
        images, truths, areas = objects.training_set(hold_out_val)
    elif name == "membranes":
        recipe, data, (images, truths) = membranes.MEMBRANES, "synthetic cells", membranes.training_set()
    else:
        splits = ["train"] if hold_out_val or name == "fast" else ["train", "val"]
        recipe = photographs.RECIPES[name]
        data, (images, truths) = (
            BSDS.format(" and ".join(splits)),
            photographs.training_set(splits, every_zoom=name != "deep"),
        )

    with Progress() as bar:
        task = bar.add_task("", total=1)
        model = se.train(
            images,
            truths,
            kind,
            areas=areas,
            settings=se.TrainSettings(complete=name == "objects", snap=False),
            recipe=recipe,
            progress=lambda share, step: bar.update(task, completed=share, description=step),
        )
    if booster := model.booster:
        shifted = booster.calibration + np.float32([0, LOG_ODDS_SHIFT[name]])
        model = replace(model, booster=replace(booster, calibration=shifted))
    return replace(model, provenance=model.provenance | {"data": data}, **CARDS[name])


if __name__ == "__main__":
    with threadpool_limits(1):
        cyclopts.run(main)
