"""`sketchedges export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..core.settings.batch import OutputSettings
from .flags import flags_of
from .terminal import running, show_report


def export(
    *analyses: Annotated[Path, Parameter(required=True)],
    output: Annotated[Path, Parameter(alias="-o")],
    image: Path | None = None,
    labels: Path | None = None,
    settings: Annotated[OutputSettings, flags_of(OutputSettings)] = OutputSettings(),
) -> int:
    """Write the results of saved analyses, with their edits, as "sketchedges detect" would name them.

    Without a flag that names a result, those are written that the analysis showed when it was saved.

    Parameters
    ----------
    analyses
        Analysis files, or folders of them.
    output
        The folder for the results.
    image
        The analysis's image, if it has moved.
    labels
        A label image to take up as the regions, such as one that another program corrected.
    """
    from ..analysis.file import find_analyses
    from ..batch.exporting import export_analyses

    with running() as progress:
        report = export_analyses(
            find_analyses(analyses), output, settings, image=image, labels=labels, progress=progress
        )
    return show_report(report, output)
