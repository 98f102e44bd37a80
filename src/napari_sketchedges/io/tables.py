"""The one CSV writer."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..core.atomic import atomic_path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(path: str | Path, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write equally long columns as UTF-8 CSV. NaN becomes an empty cell, and text never becomes a formula."""
    # Without the byte-order mark Excel garbles µ. A file's name may hold bytes that are no text.
    with atomic_path(path) as scratch, scratch.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))


def _cell(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else value
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return value
