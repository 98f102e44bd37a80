"""Making what is missing of one image's results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..analysis.file import save_analysis
from ..analysis.results import Results
from ..analysis.stages import require_room
from ..core.atomic import without_sweeping
from ..core.errors import SketchEdgesError
from ..core.progress import Progress, part, silent
from ..core.tiling import tiles, whole
from ..edges.training.fingerprints import was_trained_on
from ..io.images import MAX_EAGER_BYTES, ImageFile
from .figures import note_figures
from .plan import Plan
from .products import ANALYSIS, REGIONS, Fill, Product, compute_for_analysis, steps_of, write_products
from .provenance import Entry
from .records import Record
from .report import Outcome, Status
from .sources import Source

SMALL_BYTES = 2**23


@dataclass(frozen=True)
class Item:
    """An image, and the stem of its results."""

    source: Source
    stem: str

    @classmethod
    def of(cls, source: Source, stem: str) -> "Item":
        """With an absolute path, which means the same to a worker."""
        return cls(replace(source, path=source.path.absolute()), stem)


def process(
    plan: Plan,
    item: Item,
    progress: Progress = silent,
    *,
    lazy_above: int = MAX_EAGER_BYTES,
    postpone: Callable[[ImageFile], bool] | None = None,
    fill: Fill | None = None,
) -> Outcome:
    """Give one image of a batch its turn. Only cancelling raises."""

    def work() -> Status:
        with Record.claimed(plan.folder, item.stem, plan.batch.overwrite) as record:
            mask = plan.mask_of(item.source, item.stem)
            wanted = plan.entries(item.source, item.stem, mask)
            missing, outputs = record.missing(wanted), plan.outputs(item.stem)
            if not missing and not record.undescribed(outputs):
                return "skipped"
            progress(0.0, "Reading")
            file = plan.read(item.source, lazy_above)
            if postpone and postpone(file):
                return "postponed"
            analysis = plan.analysis(file, mask)
            labels = REGIONS.path(plan.folder, item.stem, plan.batch.format)
            if labels in outputs and labels not in missing and record.is_beyond_repeating(labels):
                analysis.take_labels(labels)  # The tables must be those of the labels that stay.
            results = analysis.results
            for step in steps_of([outputs[path] for path in missing]):
                require_room(results.inputs, step)
            if missing:
                _require_readable_channels(results, "C" in file.axes and not plan.channels)
                make(record, results, outputs, {path: wanted[path] for path in missing}, progress, fill)
            if any(outputs[path] == ANALYSIS for path in missing):
                record.note_unedited_analysis()
            note_figures(record, results, outputs, item.source.name)
            return "done" if missing else "skipped"

    with without_sweeping():  # The batch sweeps its folder as it starts and as it ends.
        return Outcome.of(work)


def make(
    record: Record,
    results: Results,
    outputs: Mapping[Path, Product],
    missing: Mapping[Path, Entry],
    progress: Progress,
    fill: Fill | None = None,
) -> None:
    """Write those of the outputs that are missing, and enter them in the record."""
    found = _found_out(results) if any(entry["model"] for entry in missing.values()) else {}
    entries = {path: entry | found for path, entry in missing.items()}
    analysis = next((path for path in missing if outputs[path] == ANALYSIS), None)
    share = 0.9 if analysis else 1.0
    if exported := {path: entry for path, entry in entries.items() if path != analysis}:
        with record.making(exported):
            write_products(results, {path: outputs[path] for path in missing}, part(progress, 0, share), fill)
    if analysis:
        shown = compute_for_analysis(results, outputs.values(), part(progress, share, 0.95))
        record.require_unedited_analysis()  # A person may have saved it during the detection.
        with record.making({analysis: entries[analysis]}):
            save_analysis(results, analysis, shown, part(progress, 0.95, 1))


def step_of(progress: Progress, item: Item, done: int, total: int) -> Progress:
    """Report one image's progress as its share of the batch."""
    return lambda share, step: progress((done + share) / total, f"{step} {item.source.name}")


def _require_readable_channels(results: Results, has_choice: bool) -> None:
    try:
        results.detector()
    except SketchEdgesError as error:
        if not has_choice:
            raise
        raise SketchEdgesError(f"{error} To read the first alone, set --channels 0.") from error


def _found_out(results: Results) -> Entry:
    """What was left automatic and, for whoever scores the results, whether the model learnt from this image."""
    image, model = results.inputs.image, results.inputs.model
    if model is None:
        return {}
    if edges := results.known("detected"):  # A saved analysis keeps its maps, and their scale.
        found: Entry = {"used": {"scale": edges.scale}}
    else:
        detector = results.detector()
        found = {"used": {"scale": detector.scale, "lines": detector.settings.lines}}
    if was_trained_on(model, image, tiles(whole(image.shape), image.shape[-2:])):
        found["training"] = {"used_input": True}
    return found
