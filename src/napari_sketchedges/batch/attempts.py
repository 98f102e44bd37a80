"""One input's turn in a batch, and how it ended."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..core.errors import SketchEdgesError
from ..core.progress import Cancelled, Progress, silent
from ..core.tiling import tiles, whole
from ..edges.training.fingerprints import was_trained_on
from ..io.images import MAX_EAGER_BYTES, ImageFile
from .job import Job
from .products import Fill, make_products
from .records import Record

SMALL_BYTES = 2**23


@dataclass(frozen=True)
class Item:
    """An input, and the stem of its results."""

    source: Path
    stem: str


@dataclass(frozen=True)
class Outcome:
    item: Item
    status: Literal["done", "skipped", "failed", "postponed"]
    """Small images are done side by side. A large one is postponed, and then has every core or worker to itself."""
    message: str = ""


def attempt(
    job: Job,
    item: Item,
    progress: Progress = silent,
    *,
    lazy_above: int = MAX_EAGER_BYTES,
    postpone: Callable[[ImageFile], bool] | None = None,
    fill: Fill | None = None,
) -> Outcome:
    """Make what is missing of an input's results. Only cancelling raises."""
    try:
        record = Record(job, item.source, item.stem)
        if not (missing := record.missing()):
            return Outcome(item, "skipped")
        progress(0.0, "Reading")
        file = job.read(item.source, lazy_above)
        if postpone and postpone(file):
            return Outcome(item, "postponed")
        planes = file.planes(job.channels)
        if was_trained_on(job.model.provenance, planes, tiles(whole(planes.shape), planes.shape[-2:])):
            record.mark_trained_on()
        outputs = {path: product for path, product in job.outputs(item.stem).items() if path in missing}
        with record.making(missing):
            make_products(job, file, item.source.name, outputs, progress, fill)
    except Cancelled:
        raise
    except Exception as error:  # One bad file must not stop the rest, whatever is wrong with it.
        return failure(item, error)
    return Outcome(item, "done")


def failure(item: Item, error: BaseException) -> Outcome:
    return Outcome(
        item, "failed", str(error) if isinstance(error, SketchEdgesError) else f"{type(error).__name__}: {error}"
    )


def step_of(progress: Progress, item: Item, done: int, total: int) -> Progress:
    """Report one input's progress as its share of the batch."""
    return lambda share, step: progress((done + share) / total, f"{step} {item.source.name}")
