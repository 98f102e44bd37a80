"""What the benchmarks share: the data sets, the baselines, a timer and a table.

The folder that holds `data/` and `peers/` is `../shared`, or the one that `SKETCHEDGES_SHARED` names.
"""

import importlib.util
import os
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import imageio.v3 as iio
from skimage.morphology import skeletonize

from napari_sketchedges.core.arrays import Array, Mask
from napari_sketchedges.core.settings.detection import BUNDLED_MODELS
from napari_sketchedges.core.settings.evaluation import EvaluateSettings
from napari_sketchedges.edges.model import Model
from napari_sketchedges.evaluation import Scores, evaluate
from napari_sketchedges.io.datasets import read_annotation

SHARED = Path(os.environ.get("SKETCHEDGES_SHARED", Path(__file__).resolve().parents[2] / "shared"))
DATA = SHARED / "data"
PLAIN_MODELS = tuple(name for name in BUNDLED_MODELS if name != "deep")
"""Those with no network. `deep` has a benchmark of its own, since it is quicker on an image that it has seen."""
TASKS = ("isbi2012", "epicure", "steel", "tbm_grains", "crackforest")


def existing(path: Path) -> Path:
    if not path.exists():
        raise SystemExit(f"{path} is missing. Set SKETCHEDGES_SHARED to the folder that holds data/ and peers/.")
    return path


def read_people(path: Path) -> list[Mask]:
    """Each person's boundaries in a BSDS file."""
    return list(read_annotation(path))


def bsds_names(split: str) -> list[str]:
    return sorted(path.stem for path in existing(DATA / "bsds500/images" / split).glob("*.jpg"))


def load_bsds(split: str, count: int | None = None) -> tuple[list[Array], list[list[Mask]]]:
    """The photographs of a split, or its first `count`, and each person's boundaries for each."""
    names = bsds_names(split)[:count]
    return (
        [iio.imread(DATA / f"bsds500/images/{split}/{name}.jpg") for name in names],
        [read_people(DATA / f"bsds500/groundTruth/{split}/{name}.mat") for name in names],
    )


def load_nuclei(split: str) -> tuple[list[Array], list[Array]]:
    """The images of a split, and their labels."""
    folder = existing(DATA / "nuclei" / split)
    images, labels = ([iio.imread(path) for path in sorted((folder / part).iterdir())] for part in ("images", "truth"))
    return images, labels


def learnt_from_val(model: Model) -> bool:
    return "and val" in model.provenance.get("data", "")


@dataclass(frozen=True)
class Task:
    """A paint-and-train task: what to train on, and what to score."""

    name: str
    train_images: list[Array]
    strokes: list[Array]
    images: list[Array]
    truths: list[Mask]
    """The skeleton of each scored image's truth."""
    masks: list[Mask] | None
    raw_truths: list[Array]
    """The truth as stored: boundary bands, or cell labels where there are masks."""


def load_task(name: str, strokes: str = "rough_strokes") -> Task:
    folder = existing(DATA / name)

    def read(part: str, stems: list[str]) -> list[Array]:
        return [iio.imread(next((folder / part).glob(f"{stem}.*"))) for stem in stems]

    painted = sorted(path.stem for path in (folder / strokes).glob("*.png"))
    scored = (folder / "score.txt").read_text().split()
    raw = read("truth", scored)
    if (folder / "roi").is_dir():
        masks = [roi > 0 for roi in read("roi", scored)]
        bands = [(labels == 0) & mask for labels, mask in zip(raw, masks, strict=True)]
    else:
        masks, bands = None, [band > 0 for band in raw]
    truths = [skeletonize(band) for band in bands]
    return Task(name, read("images", painted), read(strokes, painted), read("images", scored), truths, masks, raw)


def score_task(thin_maps: Sequence[Array], task: Task) -> Scores:
    """Score one thin map for each of `task.images`, matched within 3 px."""
    return evaluate(list(thin_maps), task.truths, masks=task.masks, settings=EvaluateSettings(tolerance_px=3.0))


def load_peer(name: str) -> ModuleType:
    """Import a baseline: "pixel_classifier" or "structured_edges"."""
    return load_module(SHARED / "peers" / f"{name}.py")


def load_module(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(path.stem, existing(path))
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def median_seconds(
    job: Callable[[], object], runs: int = 3, *, warm: bool = True, clock: Callable[[], float] = time.perf_counter
) -> float:
    """Time a job, after one call that is not counted if `warm`. Every benchmark reports a median, and of how many."""
    if warm:
        job()
    seconds = []
    for _ in range(runs):
        start = clock()
        job()
        seconds.append(clock() - start)
    return statistics.median(seconds)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known. Floats get three decimals."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
