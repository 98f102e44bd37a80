"""A batch from start to finish."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from ..core.arrays import ImageLike
from ..core.atomic import remove_dead_scratch
from ..core.errors import SketchEdgesError
from ..core.progress import Progress, silent
from ..core.settings.batch import BatchSettings
from ..core.settings.detection import DEFAULT_MODEL, DetectSettings
from ..core.settings.grouping import ContourFilter, GroupSettings
from ..core.settings.regions import RegionSettings
from ..edges.model import Model
from ..edges.model_file import load_model
from ..io.geometry import MICRON
from ..io.images import find_images
from .attempts import Item, Outcome
from .job import Job
from .local import run_here
from .masks import open_masks
from .naming import distinct_stems
from .records import is_result


@dataclass(frozen=True)
class BatchReport:
    """How each input fared."""

    done: list[Path]
    skipped: list[Path]
    """Their results were there already, from the same input, model and settings."""
    failed: dict[Path, str]
    """The reason for each."""

    @property
    def summary(self) -> str:
        counts = {"done": len(self.done), "already done": len(self.skipped), "failed": len(self.failed)}
        total = sum(counts.values())
        parts = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
        return f"{total} image{'s' * (total != 1)}: {parts}."


def run_batch(
    inputs: Iterable[str | Path] | str | Path,
    folder: str | Path,
    model: Model | str | Path = DEFAULT_MODEL,
    *,
    settings: BatchSettings | None = None,
    detect: DetectSettings | None = None,
    group: GroupSettings | None = None,
    contour_filter: ContourFilter | None = None,
    region: RegionSettings | None = None,
    channel_axis: int | None = None,
    channels: Sequence[int] | None = None,
    spacing: Sequence[float] | None = None,
    unit: str = MICRON,
    mask: ImageLike | str | Path | None = None,
    invert_mask: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> BatchReport:
    """Detect edges in many files, and save `folder/<stem>_edges.tif` and whatever else `settings` asks for.

    Each file appears whole or not at all, a rerun makes only what is missing, and a bad input does not stop the rest.

    Parameters
    ----------
    inputs
        Files, folders and glob patterns. The results of earlier batches among them are left out.
    folder, model
    settings, detect, group, contour_filter, region
        What to save, and the options of each step.
    channel_axis, channels
        As for `detect_edges`. By default the axes come from each file.
    spacing
        The size of a pixel in µm, as (X,), (Y, X) or (Z, Y, X), in place of what the files say.
    scheduler
        The address of a dask scheduler whose workers see the same paths as this process.

    Returns
    -------
    BatchReport
    """
    sources = _sources(inputs)
    if scheduler and not find_spec("distributed"):
        raise SketchEdgesError('A cluster needs dask.distributed. Install the "cluster" extra of napari-sketchedges.')
    job = Job(
        Path(folder).expanduser().absolute(),
        load_model(model),
        settings or BatchSettings(),
        detect or DetectSettings(),
        group or GroupSettings(),
        contour_filter or ContourFilter(),
        region or RegionSettings(),
        channel_axis,
        None if channels is None else tuple(map(int, channels)) or None,
        None if spacing is None else tuple(map(float, spacing)) or None,
        unit,
        None if mask is None else open_masks(mask, invert_mask),
    )
    try:
        job.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SketchEdgesError(f'Could not make the folder "{folder}": {error.strerror}.') from error

    given = {Item(path.absolute(), stem): path for path, stem in distinct_stems(sources).items()}
    refused = _replacing_inputs(job, list(given))
    items = [item for item in given if item not in refused]
    outcomes = refused | {outcome.item: outcome for outcome in _run(job, items, scheduler, progress)}
    return BatchReport(
        done=[path for item, path in given.items() if outcomes[item].status == "done"],
        skipped=[path for item, path in given.items() if outcomes[item].status == "skipped"],
        failed={path: outcomes[item].message for item, path in given.items() if outcomes[item].status == "failed"},
    )


def _sources(inputs: Iterable[str | Path] | str | Path) -> list[Path]:
    found = find_images([inputs] if isinstance(inputs, str | Path) else inputs)
    if not found:
        raise SketchEdgesError("A batch needs at least one image, folder or pattern, but there is none.")
    if not (sources := [path for path in found if not is_result(path)]):
        raise SketchEdgesError(f'"{found[0]}" is the result of an earlier batch. Choose the images themselves.')
    return sources


def _replacing_inputs(job: Job, items: Sequence[Item]) -> dict[Item, Outcome]:
    """Not even `overwrite` replaces an input."""
    # By inode, since links and file systems that ignore case give one file many names.
    sources = {_inode(item.source) for item in items if item.source.exists()}
    return {
        item: Outcome(item, "failed", f'Its result would replace the input "{path.name}". Choose another folder.')
        for item in items
        for path in job.outputs(item.stem)
        if path.exists() and _inode(path) in sources
    }


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _run(job: Job, items: Sequence[Item], scheduler: str | None, progress: Progress) -> list[Outcome]:
    progress(0.0, "Starting")
    if scheduler:
        from .cluster import run_on_cluster

        outcomes = run_on_cluster(job, items, scheduler, progress)
    else:
        outcomes = run_here(job, items, progress)
    remove_dead_scratch(job.folder)  # A worker may have died after the last write.
    progress(1.0, "Finished")
    return outcomes
