"""`sketchedges measure`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..core.settings.batch import MeasureSettings
from .flags import ChannelAxis, InvertMask, Mask, PixelSize, Unit, flags_of, require_partners
from .terminal import running, show_report


def measure(
    *labels: Annotated[str, Parameter(required=True)],
    output: Annotated[Path, Parameter(alias="-o")],
    images: str | None = None,
    channel_axis: ChannelAxis = None,
    spacing: PixelSize = None,
    unit: Unit = None,
    mask: Mask = None,
    invert_mask: InvertMask = False,
    settings: Annotated[MeasureSettings, flags_of(MeasureSettings)] = MeasureSettings(),
) -> int:
    """Measure label images from any program, and save OUTPUT/<stem>_regions.csv and a summary of them all.

    Parameters
    ----------
    labels
        Label images, folders of them, or patterns. Their cells may touch, or be parted by lines of 0.
    output
        The folder for the tables. A rerun makes only what is missing there.
    images
        An image, a folder or a pattern, for the intensities. They pair with the labels by name.
    """
    require_partners(("--unit", unit, "--spacing", spacing), ("--invert-mask", invert_mask, "--mask", mask))
    from ..batch.measuring import measure_files

    with running() as progress:
        report = measure_files(
            labels,
            output,
            settings,
            images=images,
            channel_axis=channel_axis,
            spacing=spacing,
            unit=unit,
            mask=mask,
            invert_mask=invert_mask,
            progress=progress,
        )
    return show_report(report, output)
