"""The time to detect, beside an earlier commit and the baselines: `python -m benchmarks.speed`.

Everything runs at the defaults. Each version has a process of its own, and they take turns on every image, so that a
change in the machine's load falls on them all. No process sees an image twice.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import cyclopts
import imageio.v3 as iio
import numpy as np

from napari_sketchedges.core.arrays import Array
from napari_sketchedges.core.settings.detection import BUNDLED_MODELS
from napari_sketchedges.synthetic import generate_objects

from .common import DATA, existing, load_bsds, load_peer, median_seconds, print_table
from .detection import Sato

Timer = Callable[[Array], float]
RELEASE = "853766b"
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+sse4.2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
"""Holds numba and NumPy to what most processors have."""
_SERVER = """
import sys, time, numpy, napari_sketchedges as se
model = se.load_model(sys.argv[1])
for line in sys.stdin:
    image, start = numpy.load(line.strip()), time.perf_counter()
    se.detect_edges(image, model)
    print(time.perf_counter() - start, flush=True)
"""
_WARM_UP, _LARGE = 3, 4096


def images_for(model: str) -> list[Array]:
    """Of one size, or its transpose."""
    if model == "membranes":
        return [iio.imread(path) for path in sorted(existing(DATA / "isbi2012/images").iterdir())]
    if model == "objects":
        return [generate_objects(seed, (512, 512), style="nuclei", diameter=22)[0] for seed in range(5000, 5030)]
    return load_bsds("val", 50)[0]


def mosaic_of(images: Sequence[Array], side: int) -> Array:
    step = min(images[0].shape[:2])
    count = -(-side // step)
    blocks = [images[index % len(images)][:step, :step] for index in range(count**2)]
    return np.vstack([np.hstack(blocks[row * count :][:count]) for row in range(count)])[:side, :side].copy()


@contextmanager
def in_a_process(model: str, folder: Path, **environment: str) -> Iterator[Timer]:
    line, pipe = [sys.executable, "-c", _SERVER, model], subprocess.PIPE
    with subprocess.Popen(line, stdin=pipe, stdout=pipe, text=True, env=os.environ | environment) as server:

        def seconds(image: Array) -> float:
            np.save(path := folder / "image.npy", image)
            print(path, file=server.stdin, flush=True)
            return float(server.stdout.readline())

        yield seconds


def in_this_process(detect: Callable[[Array], object]) -> Timer:
    return lambda image: median_seconds(partial(detect, image), 1, warm=False)


def medians(timers: Sequence[Timer], images: Sequence[Array]) -> list[float]:
    def after_a_pause(timer: Timer, image: Array) -> float:
        time.sleep(0.02)  # OpenCV's threads spin for a while after their work.
        return timer(image)

    seconds = [[after_a_pause(timer, image) for timer in timers] for image in images]
    return np.median(seconds[_WARM_UP:], axis=0).tolist()


def against_the_release(folder: Path, commit: str) -> Iterator[list[object]]:
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    opencv = load_peer("structured_edges").load()
    for model, baseline in (("fast", opencv), ("accurate", opencv), ("membranes", Sato(4, 2, True, True).detect)):
        for processor, held in (("native", {}), ("AVX2", AVX2)):
            with ExitStack() as stack:
                versions = held, held | {"PYTHONPATH": str(folder / "src")}
                timers = [stack.enter_context(in_a_process(model, folder, **version)) for version in versions]
                now, before, other = medians([*timers, in_this_process(baseline)], images_for(model))
            times = (f"{1000 * seconds:.1f}" for seconds in (now, before, other))
            yield [f"`{model}`, {processor}", *times, f"{before / now:.2f}×", f"{other / now:.2f}×"]


def by_size(folder: Path, models: Sequence[str]) -> Iterator[list[object]]:
    for model in models:
        images = images_for(model)
        large = mosaic_of(images, _LARGE)
        with in_a_process(model, folder) as two, in_a_process(model, folder, NUMBA_NUM_THREADS="1") as one:
            small, alone = medians([two, one], images)
            whole = statistics.median(map(two, (large, large[::-1], large[:, ::-1])))
        ratio = whole / _LARGE**2 / (small / prod(images[0].shape[:2]))
        size = "×".join(map(str, images[0].shape[:2]))
        yield [f"`{model}`", size, f"{1000 * small:.1f}", f"{1000 * alone:.1f}", f"{whole:.1f}", f"{ratio:.2f}×"]


def main(
    only: Literal["release", "size"] | None = None, commit: str = RELEASE, models: Sequence[str] = BUNDLED_MODELS
) -> None:
    """Print both tables, or only one.

    Parameters
    ----------
    only
        The one table to print.
    commit
        The one to compare with.
    models
        Those to time on a large image.
    """
    with TemporaryDirectory() as folder:
        if only != "size":
            header = ["Model", "ms", f"{commit}, ms", "Baseline, ms", f"Speed against {commit}", "Against the baseline"]
            print_table(header, against_the_release(Path(folder), commit))
        if only != "release":
            header = ["Model", "Small image", "ms", "On one thread", "4096×4096, s", "Time a pixel, against small"]
            print_table(header, by_size(Path(folder), models))


if __name__ == "__main__":
    cyclopts.run(main)
