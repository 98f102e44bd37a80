"""How right the measurements are, on steel, on drawn shapes, against ImageJ and on cracks, and how fast."""

import json
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import cyclopts
import imageio.v3 as iio
import numpy as np
from scipy import ndimage as ndi
from scipy.spatial import KDTree
from skimage.morphology import skeletonize
from skimage.segmentation import find_boundaries

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array
from napari_sketchedges.core.polylines import Polyline

from .common import DATA, existing, median_seconds, print_table

Part = Literal["steel", "shapes", "widths", "imagej", "cracks", "speed"]
STEEL_PIXEL, BAR_FROM_ROW = 0.2252, 600
SPACINGS = ((1.0, 1.0), (1.0, 0.5), (0.4, 1.0), (1.0, 0.25))
SIDE, SUBPIXELS = 160, 4
"""The side of a drawing, in units of which the longer side of a pixel is one. Each pixel averages 4 × 4 points."""


def steel() -> None:
    folder = existing(DATA / "steel")
    grains, _ = ndi.label(iio.imread(folder / "truth/steel.png") == 0)
    work = se.Analysis(folder / "with_data_bar.png", "membranes", spacing=STEEL_PIXEL)
    work.mask = np.indices(work.shape)[0] < BAR_FROM_ROW
    sizes = {
        "The true grains": se.grain_size(grains, STEEL_PIXEL),
        "Those of 30 px or more": se.grain_size(grains * (np.bincount(grains.ravel())[grains] >= 30), STEEL_PIXEL),
        "`membranes`, with a masked data bar": work.grain_size,
    }
    print_table(
        ["Steel", "G, planimetric", "G, intercept", "Count"],
        ([name, f"{size.planimetric:.2f}", f"{size.intercept:.2f}", f"{size.count:g}"] for name, size in sizes.items()),
    )


class Drawing:
    """A square field, with true coordinates along and across a direction from a point near its middle."""

    def __init__(self, degrees: float, spacing: tuple[float, float], rng: np.random.Generator) -> None:
        self.degrees, self.spacing, self.middle = degrees, np.array(spacing), SIDE / 2 + rng.uniform(-0.5, 0.5, 2)
        self.axes = np.array([[-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))]] * 2)
        self.axes[1] = self.axes[0, ::-1] * (1, -1)
        self.shape = tuple(round(SIDE / step) for step in spacing)

    def places(self, points: int = 1) -> Array:
        """Along and across, at this many points a side in each pixel."""
        pixels = (np.indices(np.multiply(self.shape, points)) + 0.5) / points - 0.5
        return np.einsum("ad,dyx->ayx", self.axes, pixels * self.spacing[:, None, None] - self.middle[:, None, None])

    def line(self, length: float) -> Polyline:
        ends = self.middle + np.outer([-length / 2, length / 2], self.axes[0])
        return Polyline(points=ends / self.spacing, closed=False)

    def bar(self, width: float) -> Array:
        inside = np.abs(self.places(SUBPIXELS)[1]) < width / 2
        return inside.reshape(self.shape[0], SUBPIXELS, self.shape[1], SUBPIXELS).mean(axis=(1, 3))

    def angle_error(self, degrees: float) -> float:
        return (degrees - self.degrees + 90) % 180 - 90


def drawings(spacing: tuple[float, float], count: int) -> Iterator[Drawing]:
    rng = np.random.default_rng(0)
    return (Drawing(degrees, spacing, rng) for degrees in (0, 45, 90, *rng.uniform(0, 180, count - 3)))


def shape_errors(drawing: Drawing) -> dict[str, float]:
    (along, across), spacing = drawing.places(), drawing.spacing
    radius, ramp = np.hypot(along, across), 1000 + 3 * along + 5 * across
    box = se.measure_regions((abs(along) < 40) & (abs(across) < 20), ramp, spacing=spacing)
    halves = (radius < 50) * (1 + (across > 0))
    wall = se.measure_walls(halves, ramp, spacing=spacing).table
    parted = se.measure_walls(halves * ~(find_boundaries(across > 0) & (halves == 2)), spacing=spacing).table
    line = se.measure_lines([drawing.line(100)], shape=drawing.shape, spacing=spacing).totals
    lengths = {
        "Perimeter of a disc 40 across": se.measure_regions(radius < 20, spacing=spacing)["perimeter"] / (40 * np.pi),
        "Perimeter of a rectangle of 80 × 40": box["perimeter"] / 240,
        "Wall 100 long": wall["length"] / 100,
        "The same as a line of 0": parted["length"] / 100,
        "Wall 20 long": se.measure_walls(halves * (radius < 10), spacing=spacing).table["length"] / 20,
        "Line 100 long": line["length"] / 100,
        "Ring 80 across": se.measure_lines(abs(radius - 40) < 1.5, spacing=spacing).totals["length"] / (80 * np.pi),
    }
    angles = [box["orientation"][0], wall["orientation"][0], line["orientation"]]
    return {f"{name}, %": 100 * (np.sum(value) - 1) for name, value in lengths.items()} | {
        "Direction of the rectangle, wall and line, °": max(abs(drawing.angle_error(each)) for each in angles),
        "Intensity of a ramp in the rectangle and on the wall, %": max(
            abs(table["mean_intensity"][0] / 10 - 100) for table in (box, wall)
        ),
    }


def shapes() -> None:
    worst = defaultdict(list)
    for spacing in SPACINGS:
        errors = [shape_errors(drawing) for drawing in drawings(spacing, 24)]
        for name in errors[0]:
            worst[name].append(f"{max(abs(each[name]) for each in errors):.1f}")
    header = ["Largest error of 24 directions", *(f"Pixels of {y:g} × {x:g}" for y, x in SPACINGS)]
    print_table(header, ([name, *row] for name, row in worst.items()))


def widths() -> None:
    """Dark bars with a contrast of 20 times the noise, measured along their true middle and along what is detected."""
    sizes, rng = (2, 3, 5, 8, 12), np.random.default_rng(0)

    def error(drawing: Drawing, width: float, blur: float, detect: bool, name: str) -> float:
        image = 200 - 100 * ndi.gaussian_filter(drawing.bar(width), blur) + rng.normal(0, 5, drawing.shape)
        if detect:
            return se.Analysis(image, "membranes", spacing=drawing.spacing).lines.totals[name] - width
        return se.measure_lines([drawing.line(100)], image, spacing=drawing.spacing).totals[name] - width

    cases = {
        "Mean width": (SPACINGS[0], 0, False, "mean_width"),
        "Largest width": (SPACINGS[0], 0, False, "max_width"),
        "Mean, pixels of 1 × 0.5": (SPACINGS[1], 0, False, "mean_width"),
        "Mean, pixels of 0.4 × 1": (SPACINGS[2], 0, False, "mean_width"),
        "Mean, on the contours of `membranes`": (SPACINGS[0], 0, True, "mean_width"),
        "Mean, blurred by σ = 1 px": (SPACINGS[0], 1, False, "mean_width"),
    }
    print_table(
        ["Largest error of 8 directions, px", *(f"{size} px wide" for size in sizes)],
        (
            [title, *(f"{np.abs([error(d, size, *case) for d in drawings(spacing, 8)]).max():.2f}" for size in sizes)]
            for title, (spacing, *case) in cases.items()
        ),
    )


def imagej() -> None:
    program = Path(__file__).resolve().parents[1] / "tests/io/OpenInImageJ.java"
    jar = existing(Path(os.environ.get("IMAGEJ_JAR", "/usr/share/java/ij.jar")))
    rows = []
    for name, model in (("013_crop.tif", "membranes"), ("blobs.tif", "objects")):
        work = se.Analysis(image := existing(DATA / "formats" / name), model)
        with tempfile.TemporaryDirectory() as folder:
            work.export("regions", rois := Path(folder, "regions.zip"))
            printed = subprocess.check_output(["java", "-Djava.awt.headless=true", "-cp", jar, program, image, rois])
        theirs, ours = [json.loads(line)["measured"] for line in printed.splitlines()[1:]], work.region_table
        pairs = (("area", "area"), ("mean", "mean_intensity"))
        errors = [np.abs([each[key] for each in theirs] / ours[column] - 1).max() for key, column in pairs]
        rows.append([name, len(theirs), *(f"{100 * error:.4f}%" for error in errors)])
    print_table(["Against ImageJ", "ROIs", "Largest difference in area", "In mean intensity"], rows)


def cracks() -> None:
    folder = existing(DATA / "crackforest")
    scored, totals = (folder / "score.txt").read_text().split(), {}
    for path in sorted((folder / "truth").iterdir()):
        image = iio.imread(next((folder / "images").glob(f"{path.stem}.*")))
        truth = se.measure_lines(skeletonize(iio.imread(path) > 0), image)
        totals[path.stem] = truth.totals, se.Analysis(image, "membranes").lines.totals

    def row(title: str, stems: list[str]) -> list[object]:
        length, width, junctions = (
            np.array([[each[name] for each in totals[stem]] for stem in stems]).T
            for name in ("length", "mean_width", "junctions")
        )
        errors = (f"{np.nanmedian(np.abs(ours / truth - 1)):.1%}" for truth, ours in (length, width))
        return [
            title,
            len(stems),
            *errors,
            f"{np.abs(np.diff(junctions, axis=0)).mean():.1f} of {junctions[0].mean():.1f}",
        ]

    print_table(
        ["CrackForest", "Images", "Median error of total length", "Of mean width", "Mean error of junctions"],
        [row("Those that the strokes are scored on", scored), row("All", list(totals))],
    )


def speed() -> None:
    def row(side: int, parted: bool) -> list[object]:
        rng, count = np.random.default_rng(0), 10_000 * (side // 2048) ** 2
        pixels = np.moveaxis(np.indices((side, side), np.float32), 0, -1)
        labels = 1 + KDTree(rng.uniform(0, side, (count, 2))).query(pixels)[1].astype(np.int32)
        labels *= ~(parted & find_boundaries(labels))
        image, strengths = rng.integers(0, 4096, (3, side, side), np.uint16), rng.random((side, side), np.float32)
        jobs = (
            lambda: se.measure_regions(labels, image, spacing=(0.5, 0.5)),
            lambda: se.measure_walls(labels, image, probability=strengths, spacing=(0.5, 0.5)),
            lambda: se.grain_size(labels, 0.5),
        )
        seconds = [median_seconds(job, clock=time.process_time) for job in jobs]
        return [f"{count:,} in {side}×{side}, {'parted' if parted else 'touching'}", *seconds, sum(seconds)]

    print_table(
        ["CPU seconds, 3 channels", "Cells", "Walls", "Grain size", "All"],
        (row(side, parted) for side in (2048, 4096) for parted in (False, True)),
    )


def main(only: list[Part] | None = None) -> None:
    for part in (steel, shapes, widths, imagej, cracks, speed):
        if not only or part.__name__ in only:
            part()


if __name__ == "__main__":
    cyclopts.run(main)
