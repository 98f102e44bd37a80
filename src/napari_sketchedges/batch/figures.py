"""Noting in an image's record the figures and the picture of its results, from which a folder's summary is made."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf, isfinite, prod
from pathlib import Path

import numpy as np

from ..analysis.results import Results
from ..analysis.tables import has_pixel_size
from ..core.arrays import ImageLike, Mask
from ..core.tiling import shape_of, within
from ..edges.detection.detector import Edges
from ..grouping.contours import draw_contours
from ..io.images import read_image
from ..io.tables import has_rows_of
from ..measure import summaries
from . import products
from .identity import file_digest
from .overlay import overlay, region_outlines, shown_window
from .products import CONTOURS, EDGES, GATHERED, REGION_TABLE, REGIONS, WALLS, Product
from .provenance import Entry
from .records import Record


def note_figures(record: Record, results: Results, outputs: Mapping[Path, Product], name: str) -> None:
    """Describe those of the outputs that are not described yet. `name` is what the summary calls the image."""
    saved, model = _Saved(record, results, outputs), results.inputs.model
    has_polarity = model is not None and any(layer.recipe.either_polarity for layer in model.layers)
    notes: dict[Path, Entry] = {}
    for path in record.undescribed(outputs):
        figures = saved.figures(outputs[path])
        notes[path] = {
            "image": name,
            "unit": results.inputs.calibration.unit_text,
            "polarity": record.used(path).get("lines") if has_polarity else None,
            "figures": {key: value if isfinite(value) else None for key, value in figures.items()},
        }
        if outputs[path] in GATHERED:
            # A table of another version has no digest yet, and a spreadsheet may have saved it since.
            is_old = outputs[path] == REGION_TABLE and record.is_beyond_repeating(path)
            is_sound = not is_old or has_rows_of(path, results.region_table())
            notes[path]["digest"] = file_digest(path, inf) if is_sound else ""
        if path == products.leading(outputs):
            notes[path]["picture"] = overlay(results.inputs, saved.lines_to_show())
    if notes:
        record.describe(notes)


@dataclass(frozen=True)
class _Saved:
    """An image's results as its files have them. An earlier run may have saved them, and today's edges may differ."""

    record: Record
    results: Results
    outputs: Mapping[Path, Product]

    @property
    def edges_path(self) -> Path:
        return next(path for path, product in self.outputs.items() if product == EDGES)

    @cached_property
    def thin(self) -> ImageLike:
        if self.results.known("detected"):
            return self.results.edges().thin
        return read_image(self.edges_path, guess=True, lazy_above=0).data

    @cached_property
    def for_contours(self) -> Results:
        if self.results.known("detected"):
            return self.results
        inputs, thin = self.results.inputs, np.asarray(self.thin)
        edges = Edges(thin, thin, self.results.threshold, self.record.used(self.edges_path).get("scale", 1.0))
        return Results(inputs, {"detected": (inputs, edges)})

    def figures(self, product: Product) -> summaries.Figures:
        results = self.results
        if product == REGION_TABLE:
            grains = summaries.grain_figures(results.grain_size()) if has_pixel_size(results.inputs) else {}
            return summaries.region_figures(results.region_table()) | grains
        if product == WALLS:
            return summaries.wall_figures(results.walls().table)
        if product.step == CONTOURS.name:
            cracks = summaries.crack_figures(self.for_contours.lines().totals) if product.suffix == ".csv" else {}
            return {"contour_count": len(self.for_contours.contours())} | cracks
        if product == EDGES and (size := prod(self.thin.shape)) <= products.MAX_UNSTREAMED_PIXELS:
            return {"edge_share": int(np.count_nonzero(np.asarray(self.thin) >= results.threshold)) / size}
        return {}

    def lines_to_show(self) -> list[Mask]:
        window, steps = shown_window(self.results.inputs), products.steps_of(self.outputs.values())
        part, size, lines = within(window, self.results.inputs.window), shape_of(window)[-2:], []
        if REGIONS.name in steps:
            lines.append(region_outlines(self.results.labels()[part].reshape(size)))
        if CONTOURS.name in steps:
            start = np.array([span.start for span in window])
            shown = [each.moved(-start) for each in self.for_contours.contours() if each.plane == tuple(start[:-2])]
            lines.append(draw_contours(shown, shape_of(window)).reshape(size) != 0)
        return lines or [np.asarray(self.thin[part]).reshape(size) >= self.results.threshold]
