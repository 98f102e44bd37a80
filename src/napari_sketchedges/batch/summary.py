"""What a folder's results add up to: a row for each image, one table of all objects, and a page to check them on.

All of it is made from the records in the folder, so it does not matter which run or which machine made a result.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf
from pathlib import Path

from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError, advise
from ..io.images.finding import natural_order
from ..io.tables import columns_of, join_tables, write_table
from ..measure.summaries import Figures, oddities
from .identity import file_digest
from .page import is_our_page, write_page
from .products import GATHERED, Product, leading, products_among
from .provenance import Entry
from .records import described_entries, locked, recorded_stems
from .report import Outcome

SUMMARY, PAGE = "summary.csv", "report.html"
_FIRST_COLUMNS = ("image", "stem", "status", "note", "model", "scale", "polarity", "unit")


@dataclass(frozen=True)
class _Image:
    row: Figures
    tables: Mapping[Product, tuple[Path, str]] = field(default_factory=dict)
    """Each with the digest that it had when it was written."""


def summarise(folder: Path, outcomes: Mapping[str, tuple[str, Outcome]], overwrite: bool) -> None:
    """Write the summary of all the results in a folder. `outcomes` names the image of each stem of this run."""
    if all(outcome.status == "failed" for _, outcome in outcomes.values()):
        return  # As with a wrong flag, which must leave the folder as it was.
    with locked(folder, PAGE, wait=True):
        images = {stem: image for stem in recorded_stems(folder) if (image := _read(folder, stem))}
        for image, notes in zip(images.values(), oddities([each.row for each in images.values()]), strict=True):
            image.row.update(status="check" if notes else "ok", note="; ".join(notes))
        for stem, (name, outcome) in outcomes.items():
            if outcome.status == "failed":
                image = images.setdefault(stem, _Image({"image": name, "stem": stem}))
                image.row.update(status="failed", note=outcome.message)
        ordered = [images[stem] for stem in sorted(images, key=natural_order)]
        rows = [image.row for image in ordered]
        names = list(dict.fromkeys([*_FIRST_COLUMNS, *(name for row in rows for name in row)]))
        columns = {name: [row.get(name) for row in rows] for name in names}
        _write(folder / SUMMARY, partial(write_table, columns=columns), overwrite or _is_ours(folder / SUMMARY, names))
        for product, name in GATHERED.items():
            _gather(folder / name, product, ordered, overwrite)
        page = partial(write_page, rows=rows, picture_of=partial(_picture, folder))
        _write(folder / PAGE, page, overwrite or is_our_page(folder / PAGE))


def _entries(folder: Path, stem: str) -> tuple[dict[Path, Product], dict[Path, Entry]]:
    entries = described_entries(folder, stem)
    return products_among(entries, stem), entries


def _read(folder: Path, stem: str) -> _Image | None:
    products, entries = _entries(folder, stem)
    if not products:
        return None
    first = entries[leading(products)]
    notes = first["summary"]
    row = {"image": notes["image"], "stem": stem, "unit": notes["unit"]}
    row |= {"model": first["model"].get("bundled") or first["model"].get("title")}
    row |= {"scale": first.get("used", {}).get("scale"), "polarity": notes["polarity"]}
    tables = {}
    for path, product in products.items():
        # A result that an earlier run left, in another unit, has no place in this row.
        if (own := entries[path]["summary"])["unit"] == notes["unit"]:
            row |= own["figures"]
        if product in GATHERED:
            tables[product] = path, own["digest"]
    return _Image(row, tables)


def _picture(folder: Path, stem: str) -> Mapping[str, str] | None:
    products, entries = _entries(folder, stem)
    return entries[leading(products)]["summary"].get("picture") if products else None


def _gather(target: Path, product: Product, images: Sequence[_Image], overwrite: bool) -> None:
    parts = {}
    for image in (each for each in images if product in each.tables):
        path, digest = image.tables[product]
        if file_digest(path, inf) == digest:
            parts[path] = {"image": image.row["image"], "stem": image.row["stem"]}
        else:
            advise(f'"{path.name}" was changed, so "{target.name}" lacks its rows. Move it, and run this again.')
    if any(product in image.tables for image in images):
        names = list(dict.fromkeys(["image", "stem", *(name for path in parts for name in columns_of(path))]))
        _write(target, partial(join_tables, names=names, parts=parts), overwrite or _is_ours(target, names))


def _is_ours(table: Path, names: Sequence[str]) -> bool:
    """A table with other columns is someone's own, or holds their notes."""
    found = columns_of(table) if table.is_file() else []
    return found[:2] == names[:2] and set(found) <= set(names)


def _write(path: Path, write: Callable[[Path], None], may_replace: bool) -> None:
    if path.exists() and not may_replace:
        advise(f'"{path.name}" is not as a batch writes it, so it was not updated. Move it, and run this again.')
        return
    try:
        with atomic_path(path, keep_same=True) as scratch:
            write(scratch)
    except SketchEdgesError as error:  # As when a spreadsheet holds it open. The results themselves are safe.
        advise(f"{error} Run this again to update it.")
