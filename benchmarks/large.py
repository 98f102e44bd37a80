"""Memory and time on large images and on many files, through the command line.

`--quick` uses small sizes, to try the script. Peak memory needs Linux or macOS.
"""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import dask.array as da
import numpy as np
import tifffile
import zarr
from distributed import LocalCluster
from skimage import color, data

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array
from napari_sketchedges.io.images import read_image

from .common import DATA, bsds_names, median_seconds, print_table

MODEL = "fast"
GIB = 2**30
# A child's peak counts what it inherits, so a small process starts the command and reports on it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

Row = tuple[str, str, str]


class Run(NamedTuple):
    seconds: float
    peak_bytes: int


def command(*arguments: object) -> Run:
    line = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "napari_sketchedges", *map(str, arguments)]
    seconds, peak = subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout.split()
    return Run(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024))


def detect(*arguments: object, into: Path, repeats: int = 1) -> Run:
    """The run of median time."""
    line = "detect", *arguments, "-o", into, "--model", MODEL, "--overwrite"
    return statistics.median_low(command(*line) for _ in range(repeats))


def mosaic(side: int) -> da.Array:
    """Grey photographs, repeated to fill a square."""
    astronaut = (255 * color.rgb2gray(data.astronaut())).astype(np.uint8)
    block = np.block([[data.camera(), data.brick()], [data.grass(), astronaut]])
    return da.tile(da.from_array(block, chunks=-1), (-(-side // len(block)),) * 2)[:side, :side]


def as_zarr(folder: Path, side: int) -> Path:
    path = folder / f"mosaic{side}.zarr"
    if not path.exists():
        da.store(mosaic(side), zarr.create_array(path, shape=(side, side), dtype="u1", chunks=(1024, 1024)), lock=False)
    return path


def large_tiff(folder: Path, side: int) -> list[Row]:
    tifffile.imwrite(source := folder / "mosaic.tif", mosaic(side).compute())
    run = detect(source, into=folder / "tiff")
    return [(f"{side}×{side} TIFF, peak memory", f"{run.peak_bytes / GIB:.2f} GiB in {run.seconds:.1f} s", "≤ 1.5 GiB")]


def large_zarr(folder: Path, side: int) -> list[Row]:
    """The start-up is taken off both times, since it would flatter the ratio."""
    start_up, small, large = (
        detect(as_zarr(folder, size), "--format", "zarr", into=folder / "zarr", repeats=repeats)
        for size, repeats in ((64, 3), (2048, 3), (side, 1))
    )
    before, after = (1e9 * (run.seconds - start_up.seconds) / size**2 for run, size in ((small, 2048), (large, side)))
    name = f"{side}×{side} Zarr to Zarr"
    return [
        (f"{name}, peak memory", f"{large.peak_bytes / GIB:.2f} GiB in {large.seconds:.1f} s", "≤ 2 GiB"),
        (
            f"{name}, time a pixel against 2048×2048",
            f"{after / before:.2f}× ({after:.0f} ns, {before:.0f} ns)",
            "≤ 1.3×",
        ),
    ]


def many_photographs(folder: Path, count: int) -> list[Row]:
    paths = [DATA / f"bsds500/images/val/{name}.jpg" for name in bsds_names("val")[:count]]
    images, model = [read_image(path).data for path in paths], se.load_model(MODEL)
    calls = median_seconds(lambda: [se.detect_edges(image, model).thin.shape for image in images], 3)
    one, all_ = (detect(*chosen, into=folder / "photographs", repeats=3).seconds for chosen in (paths[:1], paths))
    start_up = one - calls / count
    figures = f"{all_ / (calls + start_up):.2f}× ({all_:.2f} s against {calls:.2f} + {start_up:.2f} s)"
    return [(f"{count} photographs, against API calls and one start-up", figures, "≤ 1.3×")]


def agreement(folder: Path, side: int) -> list[Row]:
    """The side must be over 2896, or the cluster gives the file to a single worker."""
    source = as_zarr(folder, side)
    image: Array = zarr.open_array(source)[...]
    whole = se.detect_edges(image, MODEL, settings=se.DetectSettings(tile=4096)).thin
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        detect(source, "--scheduler", cluster.scheduler_address, into=folder / "cluster")
    others = (
        se.detect_edges(image, MODEL, settings=se.DetectSettings(tile=700)).thin,
        se.detect_edges(da.from_zarr(source), MODEL).thin.compute(),
        tifffile.imread(folder / "cluster" / f"{source.stem}_edges.tif"),
    )
    differences = ", ".join(f"{np.abs(other - whole).max():.1g}" for other in others)
    return [("Tiled, dask and cluster against whole, largest difference", differences, "≤ 1e-5")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    sizes = (2048, 3072, 10, 3000) if parser.parse_args().quick else (8192, 32768, 100, 3000)
    se.detect_edges(data.camera(), MODEL)  # Fills the kernels' cache.
    with TemporaryDirectory() as folder:
        parts = zip((large_tiff, large_zarr, many_photographs, agreement), sizes, strict=True)
        print_table(
            ("Job", "Median of 3, or one run for a large image", "Target"),
            (row for part, size in parts for row in part(Path(folder), size)),
        )


if __name__ == "__main__":
    main()
