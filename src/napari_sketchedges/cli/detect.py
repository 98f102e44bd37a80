"""`sketchedges detect`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..core.settings.batch import BatchSettings
from ..core.settings.detection import DEFAULT_MODEL, DetectSettings
from ..core.settings.grouping import ContourFilter, GroupSettings
from ..core.settings.regions import RegionSettings
from .flags import ChannelAxis, Channels, flags_of
from .terminal import running, say


def detect(
    *inputs: Annotated[str, Parameter(required=True)],
    output: Annotated[Path, Parameter(alias="-o")],
    model: Annotated[str, Parameter(alias="-m")] = DEFAULT_MODEL,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    spacing: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None,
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
    spacing
        The size of a pixel in µm, as X, Y X or Z Y X, in place of what the files say.
    scheduler
        The address of a dask scheduler, to spread the work over its workers.
    """
    from ..batch import run_batch

    with running() as progress:
        report = run_batch(
            inputs,
            output,
            model,
            settings=settings,
            detect=detection,
            group=group,
            contour_filter=contour_filter,
            region=region,
            channel_axis=channel_axis,
            channels=channels,
            spacing=spacing,
            scheduler=scheduler,
            progress=progress,
        )
    for path, reason in report.failed.items():
        say(f"Error: {reason}" if f'"{path.absolute()}"' in reason else f"Error: {path}: {reason}")
    print(report.summary + (f' The results are in "{output}".' if report.done or report.skipped else ""))
    return 1 if report.failed else 0
