"""`sketchedges detect`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ..core.settings.batch import BatchSettings
from ..core.settings.detection import DEFAULT_MODEL, DetectSettings
from ..core.settings.grouping import ContourFilter, GroupSettings
from ..core.settings.regions import RegionSettings
from .flags import ChannelAxis, Channels, InvertMask, Mask, PixelSize, Switch, Unit, flags_of, require_partners
from .like import choices_of
from .terminal import running, show_report


def detect(
    *inputs: Annotated[str, Parameter(required=True)],
    output: Annotated[Path, Parameter(alias="-o")],
    model: Annotated[str | None, Parameter(alias="-m", show_default=DEFAULT_MODEL)] = None,
    like: Path | None = None,
    like_spacing: Switch = False,
    like_mask: Switch = False,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    spacing: PixelSize = None,
    unit: Unit = None,
    mask: Mask = None,
    invert_mask: InvertMask = False,
    scheduler: str | None = None,
    settings: Annotated[BatchSettings, flags_of(BatchSettings)] = BatchSettings(),
    detection: Annotated[DetectSettings, flags_of(DetectSettings)] = DetectSettings(),
    group: Annotated[GroupSettings, flags_of(GroupSettings)] = GroupSettings(),
    contour_filter: Annotated[ContourFilter, flags_of(ContourFilter)] = ContourFilter(),
    region: Annotated[RegionSettings, flags_of(RegionSettings)] = RegionSettings(),
) -> int:
    """Find the boundaries in images, and save each thin map as OUTPUT/<stem>_edges.tif.

    Parameters
    ----------
    inputs
        Images, folders of images, or patterns such as "plates/**/*.tif".
    output
        The folder for the results. A rerun makes only what is missing there.
    model
        A name that "sketchedges models" lists, or a model file.
    like
        A saved analysis whose model, settings and channels are used, where no flag says otherwise.
    like_spacing
        Use that analysis's pixel size too.
    like_mask
        Use that analysis's mask too.
    scheduler
        The address of a dask scheduler, to spread the work over its workers.
    """
    require_partners(
        ("--unit", unit, "--spacing", spacing),
        ("--invert-mask", invert_mask, "--mask", mask or like_mask),
        ("--like-spacing", like_spacing, "--like", like),
        ("--like-mask", like_mask, "--like", like),
    )
    from ..batch import run_batch

    given = {"model": model, "channels": channels, "spacing": spacing, "unit": unit, "mask": mask}
    choices: dict[str, Any] = {"model": DEFAULT_MODEL}
    if like:
        choices |= choices_of(like, model=not model, spacing=like_spacing and not spacing, mask=like_mask and not mask)
    choices |= {name: value for name, value in given.items() if value is not None}
    with running() as progress:
        report = run_batch(
            inputs,
            output,
            settings=settings,
            detect=detection,
            group=group,
            contour_filter=contour_filter,
            region=region,
            channel_axis=channel_axis,
            invert_mask=invert_mask,
            scheduler=scheduler,
            progress=progress,
            **choices,
        )
    return show_report(report, output)
