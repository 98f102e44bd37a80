"""What can be measured, and the report that each gives: a table, a few sentences, and where its rows lie."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ... import measure
from ...analysis.results import Results
from ...analysis.tables import require_pixel_size
from ...core.arrays import Table
from ...core.errors import SketchEdgesError
from ...core.polylines import Polyline
from ...core.progress import Progress


@dataclass(frozen=True, eq=False)
class Report:
    results: Results
    table: Table
    summary: str
    polylines: Sequence[Polyline] | None = None
    """One for each row, or None if the rows are regions. The walls of a volume have none."""
    totals: Table = field(default_factory=dict)
    """The figures of the summary, to save."""
    needs_pixel_size: bool = False

    @property
    def row_count(self) -> int:
        return len(self.table["centroid_x"])

    @property
    def numeric_columns(self) -> list[str]:
        return [name for name, column in self.table.items() if column.dtype.kind in "biuf"]


@dataclass(frozen=True)
class Topic:
    title: str
    tooltip: str
    product: str
    """What it is measured in: "regions" or "contours"."""
    stage: str
    """That of `Results` which says when it is out of date."""
    export: str
    """The name of its table for `export`."""
    role: str
    """That of the layer which shows a column."""
    columns: tuple[str, ...]
    """The first of these that its table has is the one shown at first."""
    report: Callable[[Sequence[Results], Progress], Report]
    """From the results of the chosen image, followed by those of any that are pooled with it."""


def _cells(images: Sequence[Results], progress: Progress) -> Report:
    table = images[0].region_table(progress)
    cut = np.count_nonzero(table["touches_border"])
    count = _counted(len(table["label"]), "cell") + _in_planes(table)
    return Report(images[0], table, f"{count}{f', {cut:,} of them cut by the border' * bool(cut)}.")


def _walls(images: Sequence[Results], progress: Progress) -> Report:
    walls = images[0].walls(progress)
    summary = f"{_counted(len(walls.table['label_a']), 'wall')} between two cells{_in_planes(walls.table)}."
    return Report(images[0], walls.table, summary, walls.polylines)


def _grains(images: Sequence[Results], progress: Progress) -> Report:
    own, table = images[0], images[0].region_table(progress)
    for results in images:
        try:
            require_pixel_size(results.inputs)
        except SketchEdgesError as missing:
            who = "" if results is own else f'"{results.inputs.name}" cannot be pooled. '
            return Report(own, table, f"{who}{missing}", needs_pixel_size=results is own)
    sizes = [results.grain_size(progress) for results in images]
    names = [name for name in sizes[0].table if all(name in size.table for size in sizes)]
    fields = {name: np.concatenate([size.table[name] for size in sizes]) for name in names}
    pooled = measure.GrainSize.of(fields)
    origins = np.repeat([results.inputs.name for results in images], [len(size.table[names[0]]) for size in sizes])
    return Report(own, table, str(pooled), totals=_with_pooled_row({"image": origins, **fields}, pooled))


def _with_pooled_row(fields: Table, size: "measure.GrainSize") -> Table:
    """Several fields are followed by a row for all of them, with the intervals."""
    if len(fields["image"]) == 1:
        return fields
    last = {"image": "all fields", "grain_count": size.count, "field_area_mm2": fields["field_area_mm2"].sum()}
    last["mean_intercept_um"] = size.mean_intercept
    for method in ("planimetric", "intercept"):
        low, high = getattr(size, f"{method}_interval") or (np.nan, np.nan)
        last |= {f"G_{method}": getattr(size, method), f"G_{method}_low": low, f"G_{method}_high": high}
    blank = [np.nan] * len(fields["image"])
    return {name: np.array([*fields.get(name, blank), last.get(name, np.nan)], object) for name in fields | last}


def _lines(images: Sequence[Results], progress: Progress) -> Report:
    lines, calibration = images[0].lines(progress), images[0].inputs.calibration
    totals, unit = lines.totals, calibration.geometry.unit or "px"
    summary = "There are no lines."
    if totals["branches"]:
        summary = (
            f"{totals['length']:,.5g} {unit} in all, or {totals['length_per_area']:.3g} for each {unit}², with "
            f"{_counted(totals['branches'], 'branch', 'es')} and {_counted(totals['junctions'], 'junction')}. "
            f"Direction {totals['orientation']:.0f}°, alignment {totals['alignment']:.2f}."
        )
    if np.isfinite(totals["mean_width"]):
        summary += f" Width {totals['mean_width']:.3g} {unit}, at most {totals['max_width']:.3g}."
    row = {"image": images[0].inputs.name, **totals, "unit": calibration.unit_text}
    return Report(images[0], lines.table, summary, lines.polylines, {name: np.array([row[name]]) for name in row})


def _in_planes(table: Table) -> str:
    """A movie's count is of all its frames together, though only one is on show."""
    planes = [column for name, column in table.items() if name.startswith("plane")]
    count = np.unique(planes, axis=1).shape[1] if planes else 1
    return f" in {count:,} planes" * (count > 1)


def _counted(count: float, thing: str, ending: str = "s") -> str:
    return f"{count:,.0f} {thing}{ending * (count != 1)}"


CELLS = Topic(
    title="Cells",
    tooltip="The size, shape, neighbours and intensities of each region.",
    product="regions",
    stage="region_table",
    export="regions",
    role="values",
    columns=("area", "volume"),
    report=_cells,
)
WALLS = Topic(
    title="Walls",
    tooltip="The length, direction and intensity of each wall between two cells.",
    product="regions",
    stage="walls",
    export="walls",
    role="walls",
    columns=("length", "area"),
    report=_walls,
)
GRAINS = Topic(
    title="Grain size",
    tooltip="The grain size number G of ASTM E112, and the size of each grain.",
    product="regions",
    stage="grain_size",
    export="regions",
    role="values",
    columns=("equivalent_diameter", "volume"),
    report=_grains,
)
LINES = Topic(
    title="Cracks, fibres",
    tooltip="The length, branching, direction and width of the contours.",
    product="contours",
    stage="lines",
    export="lines",
    role="branches",
    columns=("length",),
    report=_lines,
)
TOPICS = (CELLS, WALLS, GRAINS, LINES)
