"""The one CSV writer."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import StringIO
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ..core.arrays import Table
from ..core.atomic import atomic_path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ENCODING = "utf-8-sig"
"""Without the byte-order mark Excel garbles µ."""


def write_table(path: str | Path, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write equally long columns as UTF-8 CSV. NaN becomes an empty cell, and text never becomes a formula."""
    with _writing(path) as file:
        csv.writer(file).writerows(_rows(columns))


def table_text(columns: Mapping[str, Iterable[Any]]) -> str:
    """The same with tabs between the cells, as a spreadsheet takes it from the clipboard."""
    csv.writer(text := StringIO(), delimiter="\t", lineterminator="\n").writerows(_rows(columns))
    return text.getvalue()


def columns_of(path: Path) -> list[str]:
    """The names in the first row of a table that `write_table` wrote."""
    with _reading(path) as file:
        return next(csv.reader(file), [])


def has_rows_of(path: Path, table: Table) -> bool:
    """Whether a file has a table's first column, and plain numbers in whichever of its other numeric columns it has."""
    key, numeric = next(iter(table)), {name for name, column in table.items() if column.dtype.kind in "iuf"}
    try:
        with _reading(path) as file:
            names, *rows = csv.reader(file)
        columns = dict(zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=True))
        found = {name: [float(cell or "nan") for cell in columns[name]] for name in numeric.intersection(names)}
    except (ValueError, csv.Error):
        return False
    return key in found and sorted(found[key]) == sorted(table[key].tolist())


def join_tables(path: Path, names: Sequence[str], parts: Mapping[Path, Mapping[str, Any]]) -> None:
    """Put tables that `write_table` wrote one after another, a row at a time, each with some constant columns added."""
    with _writing(path) as file:
        writer = csv.DictWriter(file, names)
        writer.writeheader()
        for part, constants in parts.items():
            added = {name: _cell(value) for name, value in constants.items()}
            with _reading(part) as rows:
                writer.writerows(added | row for row in csv.DictReader(rows))


def _reading(path: Path) -> TextIO:
    return path.open(newline="", encoding=_ENCODING, errors="replace")


@contextmanager
def _writing(path: str | Path) -> Iterator[TextIO]:
    # A file's name may hold bytes that are no text.
    with atomic_path(path) as scratch, scratch.open("w", newline="", encoding=_ENCODING, errors="replace") as file:
        yield file


def _rows(columns: Mapping[str, Iterable[Any]]) -> Iterator[Iterable[Any]]:
    return (map(_cell, row) for row in chain([columns], zip(*columns.values(), strict=True)))


def _cell(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else value
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return value
