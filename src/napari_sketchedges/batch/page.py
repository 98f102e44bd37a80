"""One HTML file, with no script and nothing to fetch, on which a batch can be checked at a glance."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from html import escape
from pathlib import Path

import numpy as np

from ..measure.summaries import Figures

MOST_PICTURES = 1000
"""Each takes about 80 kB. Those of failures and outliers come first."""
_MARK = (
    '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="napari-sketchedges">\n'
)
_HEAD = """\
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 14px/1.4 system-ui, sans-serif; }
body { margin: 1.5rem; }
h1 { font-size: 1.5rem; margin: 0; }
h2 { font-size: 1.1rem; margin: 1.5rem 0 .6rem; }
h3 { font-size: 1rem; margin: 0; }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(20rem, 1fr)); gap: 1rem; }
article { border: 1px solid #8886; border-radius: 6px; padding: .6rem; overflow-wrap: anywhere; }
article p { margin: .2rem 0; }
img { display: block; width: 100%; aspect-ratio: 4 / 3; object-fit: contain; margin: .4rem 0; background: #8882; }
dl { display: grid; grid-template-columns: 1fr auto; gap: 0 1rem; margin: 0; }
dd { margin: 0; }
dd, td { text-align: right; font-variant-numeric: tabular-nums; }
td, th { padding: 0 1.2rem 0 0; font-weight: normal; }
th { text-align: left; }
small, thead { opacity: .7; }
.failed { border: 2px solid #d33; }
.check { border: 2px solid #d80; }
.failed .note { color: #d33; }
.check .note { color: #b60; }
</style>
<title>Batch results</title>
<h1>Batch results</h1>
"""
_SECTIONS = {"failed": "Failed", "check": "Unlike the others", "ok": "The rest"}
_SHOWN = {
    "region_count": "Regions",
    "median_area": "Median area, {unit}²",
    "median_volume": "Median volume, {unit}³",
    "median_equivalent_diameter": "Median diameter, {unit}",
    "wall_count": "Walls",
    "G_planimetric": "G, planimetric",
    "G_intercept": "G, intercept",
    "contour_count": "Contours",
    "crack_length": "Line length, {unit}",
    "crack_junctions": "Junctions",
    "crack_mean_width": "Mean width, {unit}",
    "crack_max_width": "Largest width, {unit}",
    "edge_share": "Share of edge pixels",
}


def is_our_page(path: Path) -> bool:
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(_MARK)) == _MARK
    return False


def write_page(path: Path, rows: Sequence[Figures], picture_of: Callable[[str], Mapping[str, str] | None]) -> None:
    """Show the rows of `summary.csv`, with failures and outliers first. `picture_of` takes a stem."""
    counts, shown = Counter(row["status"] for row in rows), 0
    with path.open("w", encoding="utf-8", errors="replace") as page:
        page.write(f"{_MARK}{_HEAD}{_overview(rows, counts)}\n")
        for status in (status for status in _SECTIONS if counts[status]):
            heading = "All images" if status == "ok" and len(counts) == 1 else _SECTIONS[status]
            page.write(f"<h2>{heading} ({counts[status]})</h2>\n<section>\n")
            for row in (row for row in rows if row["status"] == status):
                page.write(_card(row, picture_of(row["stem"]) if (shown := shown + 1) <= MOST_PICTURES else None))
            page.write("</section>\n")
        page.write("</html>\n")


def _overview(rows: Sequence[Figures], counts: Counter[str]) -> str:
    sentences = [
        f"{len(rows):,} image{'s' * (len(rows) != 1)}: {counts['failed']} failed, {counts['check']} unlike the others."
    ]
    if len(rows) > MOST_PICTURES:
        sentences.append(f"The first {MOST_PICTURES:,} have a picture.")
    if len(fields := [row for row in rows if row.get("G_planimetric") is not None]) > 1:
        from ..measure import GrainSize

        names = ("grain_count", "field_area_mm2", "mean_intercept_um")
        pooled = GrainSize.of({name: np.array([row[name] for row in fields], float) for name in names})
        sentences.append(f"If the images are fields of one specimen, it has {pooled}")
    if lacking := sum("region_count" in row and "G_planimetric" not in row for row in rows):
        sentences.append(f"A grain size needs the pixel size, which {lacking} of them lack: set it with --spacing.")
    return f"<p>{escape(' '.join(sentences))}</p>\n{_ranges(rows) if len(rows) > 1 else ''}"


def _ranges(rows: Sequence[Figures]) -> str:
    values: dict[str, list[float]] = {}
    for row in rows:
        for label, value in _figures(row).items():
            values.setdefault(label, []).append(value)
    lines = (
        f"<tr><th>{escape(label)}" + "".join(f"<td>{_number(value)}" for value in np.quantile(found, (0, 0.5, 1)))
        for label, found in values.items()
    )
    return f"<table><thead><tr><th><td>Least<td>Median<td>Most<tbody>{''.join(lines)}</table>" if values else ""


def _card(row: Figures, picture: Mapping[str, str] | None) -> str:
    parts = [f"<h3>{escape(row['image'])}</h3>"]
    if row["note"]:
        parts.append(f'<p class="note">{escape(row["note"])}</p>')
    if picture:
        parts.append(f'<img alt="The result" loading="lazy" src="data:image/jpeg;base64,{escape(picture["jpeg"])}">')
    figures = (f"<dt>{escape(label)}<dd>{_number(value)}" for label, value in _figures(row).items())
    details = [
        row.get("model"),
        row.get("scale") and f"scale {row['scale']:.3g}",
        row.get("polarity") and f"{row['polarity']} lines",
        picture and picture["shows"],
        "unit" in row and f"{row['stem']}_*",
    ]
    parts.append(f"<dl>{''.join(figures)}</dl><small>{escape(' · '.join(map(str, filter(None, details))))}</small>")
    return f'<article class="{row["status"]}">{"".join(parts)}</article>\n'


def _figures(row: Figures) -> dict[str, float]:
    unit = {"pixel": "px", "": "unit"}.get(row.get("unit", ""), row.get("unit"))
    names = [name for name in _SHOWN if row.get(name) is not None]
    # The edges matter only where nothing was made of them.
    return {_SHOWN[name].format(unit=unit): row[name] for name in names if name != "edge_share" or len(names) == 1}


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
