"""Our Berkeley benchmark beside the original's published output, and its speed."""

import time
from pathlib import Path

import imageio.v3 as iio

from napari_sketchedges.core.settings.evaluation import EvaluateSettings
from napari_sketchedges.evaluation import Scores, evaluate

from .common import DATA, existing, print_table, read_people

GPB_ON_VAL = (0.711, 0.739, 0.732)


def score_folder(maps: Path, truths: Path, thresholds: int) -> tuple[Scores, float, float]:
    """The scores, and the seconds and CPU seconds that they took once the files were read."""
    paths = sorted(existing(maps).glob("*.png"))
    edges, people = [iio.imread(path) for path in paths], [read_people(truths / f"{path.stem}.mat") for path in paths]
    settings = EvaluateSettings(thresholds=thresholds)
    evaluate(edges[:1], people[:1], settings=settings)  # Compiles the kernels.
    start, cpu_start = time.perf_counter(), time.process_time()
    scores = evaluate(edges, people, settings=settings)
    return scores, time.perf_counter() - start, time.process_time() - cpu_start


def main() -> None:
    bench = existing(DATA / "bsds_bench")
    expected = [float(value) for value in (bench / "expected/eval_bdry.txt").read_text().split()]
    cases = (
        ("Five maps, 5 thresholds", bench / "maps", bench / "groundTruth", 5, (expected[3], *expected[6:])),
        ("gPb on `val`, 99 thresholds", bench / "gpb_val", DATA / "bsds500/groundTruth/val", 99, GPB_ON_VAL),
    )
    rows = []
    for name, maps, truths, thresholds, published in cases:
        scores, seconds, cpu_seconds = score_folder(maps, truths, thresholds)
        ours = (scores.ods, scores.ois, scores.ap)
        figures = [f"{value:.4f} ({theirs:.4g})" for value, theirs in zip(ours, published, strict=True)]
        rows.append([name, *figures, f"{seconds:.1f}", f"{cpu_seconds:.1f}"])
    print_table(["Maps", "ODS (Berkeley's)", "OIS", "AP", "Seconds, one run", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
