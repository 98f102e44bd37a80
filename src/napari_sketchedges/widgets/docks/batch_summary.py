"""A batch's summary as the table of the Batch dock."""

import csv
from pathlib import Path

import numpy as np

from ...core.arrays import Array, Table

FIRST = ("image", "status", "region_count", "wall_count", "crack_length")
"""What most jobs are after, which a narrow dock must show without scrolling."""
LAST = ("unit", "note")
LEFT_OUT = ("stem", "model", "scale", "polarity", "edge_share")


def read_summary(path: Path) -> Table:
    """It is empty if there is no such file, or if someone's own is in its place."""
    if not path.is_file():
        return {}
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        rows = list(reader := csv.DictReader(file, restval=""))
        names = list(reader.fieldnames or ())
    if names[:3] != ["image", "stem", "status"]:
        return {}
    ordered = dict.fromkeys([*FIRST, *(name for name in names if name not in LAST + LEFT_OUT), *LAST])
    return {name: _column(name, [row[name] for row in rows]) for name in ordered if name in names}


def _column(name: str, cells: list[str]) -> Array:
    """Numbers where they all are, so that they sort as such. An image may be named like one."""
    try:
        return np.array(cells if name == "image" else [float(cell or "nan") for cell in cells])
    except ValueError:
        return np.array(cells)
