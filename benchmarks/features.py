"""Every feature through the API and the command line, small and large, with memory: `python -m benchmarks.features`."""

import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from scipy import ndimage as ndi
from skimage import measure

import napari_sketchedges as se
from napari_sketchedges.edges.model_file import SUFFIX
from napari_sketchedges.synthetic import generate_cells

from .common import DATA, PLAIN_MODELS, bsds_names, median_seconds, print_table
from .large import command

SIDES = (256, 2048)
Job = tuple[Callable[[], object], list[object] | None]
"""The call, and the arguments of the command that does the same, if there is one."""


def jobs(side: int, folder: Path) -> dict[str, Job]:
    image, labels, walls = (np.tile(part, (side // 256,) * 2) for part in generate_cells(6000, style="fluorescence"))
    strokes, distance = np.zeros(walls.shape, np.uint8), ndi.distance_transform_edt(~walls[:128, :128])
    strokes[:128, :128] = np.select([distance <= 1, distance >= 6], [1, 2])
    corner = np.pad(np.ones((128, 128), bool), (0, side - 128))
    annotations = {"strokes": strokes, "outlines": (walls & corner).astype(np.uint8), "regions": labels * corner}
    edges = se.detect_edges(image, "membranes")
    contours = se.group_contours(edges.thin)
    cells = measure.label(labels)
    files = {"images": image, "thin": edges.thin, "walls": walls.astype(np.uint8), "cells": cells.astype(np.uint32)}
    for name, values in (files | annotations).items():
        (folder / name).mkdir()
        tifffile.imwrite(folder / name / "cells.tif", values)

    detect = ["detect", folder / "images", "-o", folder / "out", "--overwrite", "--model"]
    # Only `membranes` suits these cells. The automatic scale would shrink or enlarge them for the others.
    at_own_size = partial(se.detect_edges, image, settings=se.DetectSettings(scale=1))
    found: dict[str, Job] = {
        f"Detect, `{name}`": (partial(at_own_size, name), [*detect, name, "--scale", 1]) for name in PLAIN_MODELS
    }
    found["Thin"] = partial(se.thin_edges, edges.probability), None
    found["Suggest a model"] = partial(se.suggest_model, image), None
    found["Regions"] = partial(se.find_regions, edges.probability), None
    found["Segment"] = partial(se.segment, image, "membranes"), [*detect, "membranes", "--regions"]
    tables = ["measure", folder / "cells", "--images", folder / "images", "-o", folder / "tables", "--overwrite"]
    found["Measure cells"] = partial(se.measure_regions, cells, image), tables
    found["Measure walls"] = partial(se.measure_walls, cells, image), [*tables, "--walls"]
    found["Grain size"] = partial(se.grain_size, cells, spacing=(0.4, 0.4)), None
    found["Measure lines"] = partial(se.measure_lines, contours, image), [*detect, "membranes", "--cracks"]
    work, saved = se.Analysis(image, "membranes"), folder / "cells.sketchanalysis"
    work.remove(tuple(np.argwhere(work.labels)[0]))
    found["Save an analysis"] = partial(work.save, saved), None
    export = ["export", saved, "-o", folder / "exported", "--regions", "--overwrite"]
    found["Open it, to its labels"] = (lambda: se.Analysis.open(saved).labels), export
    found["Group"] = partial(se.group_contours, edges.thin), None
    for flag, suffix in (("svg", "svg"), ("geojson", "geojson"), ("roi", "zip"), ("csv", "csv")):
        write = partial(se.write_contours, folder / f"contours.{suffix}", contours, image.shape)
        found[f"Export, {flag}"] = write, [*detect, "membranes", f"--{flag}"]
    for kind, annotation in annotations.items():
        train = ["train", folder / "images", folder / kind, "--kind", kind, "-o", folder / f"m{SUFFIX}", "--overwrite"]
        found[f"Train, {kind} on 128×128"] = partial(se.train, image, annotation, kind), train
    evaluate = partial(se.evaluate, [edges.thin], [[walls]], settings=se.EvaluateSettings(tolerance_px=3.0))
    found["Evaluate"] = evaluate, ["evaluate", folder / "thin", folder / "walls", "--tolerance-px", 3]
    found["Load `accurate`"] = (
        partial(se.load_model, Path(se.__file__).with_name("edges") / "models" / f"accurate{SUFFIX}"),
        None,
    )
    return found


def timed(job: Job) -> list[str]:
    call, arguments = job
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    api = f"{median_seconds(call, 1, warm=False):.3f} s, {peak / 1e6:.0f} MB"
    run = command(*arguments) if arguments else None
    return [api, f"{run.seconds:.1f} s, {run.peak_bytes / 1e6:.0f} MB" if run else ""]


def start_up(folder: Path) -> Iterator[list[object]]:
    def seconds(*arguments: object, repeats: int = 5, **environment: str) -> float:
        line = [sys.executable, *map(str, arguments)]
        run = partial(subprocess.run, line, check=True, capture_output=True, env=os.environ | environment)
        return median_seconds(run, repeats, warm=False)

    photograph = DATA / f"bsds500/images/val/{bsds_names('val')[0]}.jpg"
    detect = "-m", "napari_sketchedges", "detect", photograph, "-o", folder, "--overwrite"
    yield ["`import napari_sketchedges`", seconds("-c", "import napari_sketchedges")]
    yield ["`sketchedges --help`", seconds("-m", "napari_sketchedges", "--help")]
    yield ["`sketchedges detect`, one photograph", seconds(*detect)]
    yield [
        "The same, the very first time (one run)",
        seconds(*detect, repeats=1, NUMBA_CACHE_DIR=str(folder / "cache")),
    ]


def main() -> None:
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        print_table(["Whole process", "Seconds, median of 5"], start_up(Path(small)))
        sizes = [jobs(side, Path(folder)) for side, folder in zip(SIDES, (small, large), strict=True)]
        header = ["Job, one run", *(f"{door}, {side}×{side}" for side in SIDES for door in ("API", "Command"))]
        print_table(header, ([name, *timed(sizes[0][name]), *timed(sizes[1][name])] for name in sizes[0]))


if __name__ == "__main__":
    main()
