"""Writing the results of saved analyses, with their edits, as the files that a batch makes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..analysis import Analysis, ImageNeeded
from ..analysis.file import open_analysis
from ..core.errors import SketchEdgesError
from ..core.progress import Progress, part, silent
from ..core.settings.batch import OutputSettings
from .figures import note_figures
from .folders import make_folder, refusal_to_replace
from .identity import file_digest, is_among
from .processing import make
from .products import ANALYSIS, CONTOURS, EDGES, REGIONS, asked_for, output_paths
from .provenance import describe_settings, identify_model
from .records import Record
from .report import BatchReport, Outcome, Status
from .sources import shortened_stems
from .summary import summarise


def export_analyses(
    paths: Sequence[Path],
    folder: Path,
    settings: OutputSettings,
    *,
    image: Path | None = None,
    labels: Path | None = None,
    progress: Progress = silent,
) -> BatchReport:
    """Write each analysis's results. If `settings` ask for no product, those are written that it showed when saved.

    `image` is the new place of an image that has moved, and `labels` are taken up as the regions.
    """
    if len(paths) > 1 and (image or labels):
        raise SketchEdgesError(f"An image or labels belong to one analysis, but there are {len(paths)}. Choose one.")
    folder, ending = make_folder(folder), f"_{ANALYSIS.name}"
    stems, outcomes = shortened_stems(paths, lambda path: path.stem.removesuffix(ending) or path.stem), {}
    for index, (path, stem) in enumerate(stems.items()):
        share = part(progress, index / len(paths), (index + 1) / len(paths))
        outcomes[path] = Outcome.of(partial(_export, path, folder, stem, settings, image, labels, share))
    summarise(folder, {stems[path]: (path.name, outcome) for path, outcome in outcomes.items()}, settings.overwrite)
    return BatchReport.of(outcomes)


def _export(
    path: Path,
    folder: Path,
    stem: str,
    settings: OutputSettings,
    image: Path | None,
    labels: Path | None,
    progress: Progress,
) -> Status:
    progress(0.0, "Reading")
    try:
        opened = open_analysis(path, image)
    except ImageNeeded as error:
        raise SketchEdgesError(f"{error} Name it with --image.") from error
    work = Analysis(opened.results)
    if asked_for(settings) == [EDGES]:
        has_contours = CONTOURS.name in opened.shown
        settings = replace(settings, regions=REGIONS.name in opened.shown, geojson=has_contours, csv=has_contours)
    if labels:
        work.take_labels(labels)
        settings = replace(settings, regions=True)
    inputs, outputs = work.inputs, output_paths(settings, folder, stem)
    read = [each for each in (path, labels, inputs.source and inputs.source.path) if each]
    if refusal := refusal_to_replace(outputs, is_among(read)):
        raise refusal
    given = {name: (each and file_digest(each), None) for name, each in (("image", image), ("labels", labels))}
    shared = {
        "input": {"name": path.name, "digest": file_digest(path)},
        "model": identify_model(inputs.model),
        "exported": {"edits": len(inputs.steps)},
    }
    wanted = {
        output: shared | describe_settings(inputs.settings, product, given) for output, product in outputs.items()
    }
    with Record.claimed(folder, stem, settings.overwrite) as record:
        missing = record.missing(wanted)
        make(record, work.results, outputs, {output: wanted[output] for output in missing}, progress)
        note_figures(record, work.results, outputs, inputs.name or path.name)
    return "done" if missing else "skipped"
