"""Regions as a Labels layer, with their measurements as its features."""

from collections.abc import Callable

from ...analysis.edits import Step
from ...analysis.edits.brush import region_edits
from ...analysis.results import Results, depends_on
from ...core.arrays import Array, Table
from ...core.progress import Progress
from ..layers import result_layers
from .products import Owner, PaintedProduct


class RegionLayers(PaintedProduct):
    role = "regions"

    def __init__(self, owner: Owner) -> None:
        super().__init__(owner)
        self.count = 0
        self._measured: Results | None = None

    def depends_on(self, results: Results) -> tuple:
        return depends_on("labels", results.inputs)

    def is_slow(self, results: Results) -> bool:
        return not (results.has_regions or results.known("hierarchy"))

    def work(self, results: Results) -> Callable[[Progress], Array]:
        return lambda progress: result_layers.narrowed(results.labels(progress))

    def redraws(self, content: Array) -> bool:
        return self._differs(content)

    def measuring(self, results: Results) -> Callable[[Progress], Table] | None:
        """Measured after the labels are drawn, so that a slider or an edit is not kept waiting."""
        done = self._measured and depends_on("region_table", self._measured.inputs)
        return None if done == depends_on("region_table", results.inputs) else results.region_table

    def show_measurements(self, results: Results, table: Table) -> None:
        if (layer := self.layer) is not None:
            # napari looks a label's row up in the column "index".
            layer.features = {"index": table["label"], **table}
        self._measured, self.count = results, len(table["label"])

    def _draw(self, results: Results, content: Array, anew: bool) -> None:
        was_volume = self.shown and self.shown.inputs.settings.detect.volume
        self._draw_labels(results, content, anew, opacity=0.45)
        self._measured, layer = None, self.layer
        if (is_volume := results.inputs.settings.detect.volume) != bool(was_volume) and layer.ndim > 2:
            layer.n_edit_dimensions = 3 if is_volume else 2  # Or a fill would take one slice of a cell.

    def _edits(self, before: Array, after: Array, origin: list[int], shape: tuple[int, ...]) -> Step:
        return region_edits(before, after, origin, shape)
