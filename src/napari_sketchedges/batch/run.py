"""A batch from start to finish."""

from collections.abc import Iterable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..core.arrays import ImageLike
from ..core.atomic import remove_dead_scratch
from ..core.errors import SketchEdgesError
from ..core.image.measuring import Spacing
from ..core.progress import Progress, part, silent
from ..core.settings.analysis import AnalysisSettings
from ..core.settings.batch import BatchSettings
from ..core.settings.detection import DEFAULT_MODEL, DetectSettings
from ..core.settings.grouping import ContourFilter, GroupSettings
from ..core.settings.regions import RegionSettings
from ..edges.detection.prediction import load_networks
from ..edges.model import Model
from ..edges.model_file import load_model
from ..io.geometry import MICRON
from ..io.images import find_images
from .folders import make_folder, refusal_to_replace
from .identity import is_among
from .local import run_here
from .masks import open_masks
from .plan import Plan, checked_pixel_size
from .processing import Item
from .provenance import identify_model
from .records import is_result, recorded_input
from .report import BatchReport, Outcome
from .sources import distinct_stems, find_sources
from .summary import summarise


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
    threshold: float | None = None,
    channel_axis: int | None = None,
    channels: Sequence[int] | None = None,
    spacing: Spacing | float = None,
    unit: str = MICRON,
    mask: ImageLike | str | Path | None = None,
    invert_mask: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> BatchReport:
    """Make an `Analysis` of each of many images, and save `folder/<stem>_edges.tif` and what `settings` asks for.

    Each file appears whole or not at all, a rerun makes only what is missing, and a bad input does not stop the rest.
    `summary.csv`, `objects.csv` and `report.html` then cover all the results in the folder.

    Parameters
    ----------
    inputs : str, Path, or an iterable of them
        Files, folders and glob patterns. Each series of a file is an image of its own. Masks, and the results of
        earlier batches, are left out.
    folder : str or Path
        Where the results go. It is made if need be.
    model : Model, str or Path, optional
        A model, the name of a bundled one, or a model file.
    settings : BatchSettings, optional
        What to save, and how to read the files.
    detect, group, contour_filter, region : optional
        The `DetectSettings`, `GroupSettings`, `ContourFilter` and `RegionSettings`.
    threshold : float, optional
        The level at which saved analyses show their edges. By default it is the model's own.
    channel_axis, channels : optional
        As for `detect_edges`. By default the axes come from each file.
    spacing : float or sequence of float, optional
        The size of a pixel, as X, as (Y, X) or as (Z, Y, X), in place of what the files say.
    unit : str, optional
        That of `spacing`: a length such as "nm", or "pixel".
    mask : array, str or Path, optional
        0 where the image is left out, in the images' spatial shape or that of one plane. An array or an image file
        serves every image. In a folder, each image needs its namesake, which may end in `_mask`.
    invert_mask : bool, optional
        The mask marks what is left out, and is 0 where the image counts.
    scheduler : str, optional
        The address of a dask scheduler whose workers see the same paths as this process.
    progress : callable, optional
        Called with the share that is done and the step in hand. It may raise `Cancelled`.

    Returns
    -------
    BatchReport
        The images that were `done`, `skipped` as done already, or `failed`, and a `summary`.

    Examples
    --------
    >>> import tifffile
    >>> from napari_sketchedges.synthetic import sample_cells
    >>> tifffile.imwrite("cells.tif", sample_cells().image[:128, :128])
    >>> wanted = BatchSettings(regions=True)
    >>> run_batch("cells.tif", "results", "membranes", settings=wanted, spacing=250, unit="nm").summary
    '1 image: 1 done.'
    >>> sorted(path.name for path in Path("results").iterdir())
    ['cells_edges.tif', 'cells_regions.csv', 'cells_regions.tif', 'cells_sketchedges.json', 'objects.csv',
     'report.html', 'summary.csv']
    """
    passed_over: list[Path] = []
    found = find_images([inputs] if isinstance(inputs, str | Path) else inputs, passed_over=passed_over.append)
    if scheduler and not find_spec("distributed"):
        raise SketchEdgesError('A cluster needs dask.distributed. Install the "cluster" extra of napari-sketchedges.')
    masks, mask_files = open_masks(mask, invert_mask, found)
    files, model = _images_among(found, mask_files), load_model(model)
    model_entry, (sizes, unit) = identify_model(model), checked_pixel_size(spacing, unit)
    plan = Plan(
        model=model_entry["bundled"] or model,
        model_entry=model_entry,
        batch=BatchSettings.or_default(settings),
        settings=AnalysisSettings(
            detect=detect or DetectSettings(),
            group=group or GroupSettings(),
            contour_filter=contour_filter or ContourFilter(),
            region=region or RegionSettings(),
            threshold=threshold,
        ),
        channel_axis=channel_axis,
        channels=None if channels is None else np.atleast_1d(channels).astype(int).tolist() or None,
        spacing=sizes,
        unit=unit,
        masks=masks,
        folder=make_folder(folder),
    )

    sources = find_sources(files, plan.batch.series, part(progress, 0, 0))
    stems = distinct_stems(sources, partial(recorded_input, plan.folder))
    labels = {Item.of(source, stem): source.label for source, stem in stems.items()}
    is_input = is_among([*files, *mask_files])
    refusals = {item: refusal_to_replace(plan.outputs(item.stem), is_input) for item in labels}
    outcomes = {item: Outcome.failure(refusal) for item, refusal in refusals.items() if refusal}
    outcomes |= _run(plan, [item for item in labels if item not in outcomes], scheduler, progress)
    summarise(plan.folder, {item.stem: (item.source.name, outcomes[item]) for item in labels}, plan.batch.overwrite)
    progress(1.0, "Finished")
    return BatchReport.of({label: outcomes[item] for item, label in labels.items()}, passed_over)


def _images_among(found: Sequence[Path], masks: Sequence[Path]) -> list[Path]:
    if not found:
        raise SketchEdgesError("A batch needs at least one image, folder or pattern, but there is none.")
    is_mask = is_among(masks)
    if not (images := [path for path in found if not is_result(path) and not is_mask(path)]):
        what = "a mask" if is_mask(found[0]) else "the result of an earlier batch"
        raise SketchEdgesError(f'"{found[0]}" is {what}. Choose the images themselves.')
    return images


def _run(plan: Plan, items: Sequence[Item], scheduler: str | None, progress: Progress) -> dict[Item, Outcome]:
    progress(0.0, "Starting")
    remove_dead_scratch(plan.folder)
    if scheduler:
        from .cluster import run_on_cluster

        outcomes = run_on_cluster(plan, items, scheduler, progress)
    else:
        load_networks(load_model(plan.model), progress)  # Or each image would fail in turn, for the same reason.
        outcomes = run_here(plan, items, progress)
    remove_dead_scratch(plan.folder)  # A worker may have died meanwhile.
    return outcomes
