"""Regions as a Labels layer, with their measurements as its features."""

from collections.abc import Callable

import numpy as np
from napari.layers import Labels

from ...analysis.edits import Step
from ...analysis.edits.brush import region_edits
from ...analysis.results import Results, Table, depends_on
from ...core.arrays import Array
from ...core.progress import Progress
from ..layers import results as layers
from .products import Owner, Product


class RegionLayers(Product):
    role = "regions"

    def __init__(self, owner: Owner) -> None:
        super().__init__(owner)
        self._drawn: Array | None = None

    def depends_on(self, results: Results) -> tuple:
        return depends_on("labels", results.inputs)

    def work(self, results: Results) -> Callable[[Progress], Array]:
        return lambda progress: layers.narrowed(results.labels(progress))

    def redraws(self, content: Array) -> bool:
        return self._drawn is None or not np.array_equal(self._drawn, content)

    def draw(self, results: Results, content: Array, anew: bool) -> None:
        if anew or self.redraws(content) or not self.shown or self.shown.inputs.window != results.inputs.window:
            self._drawn = content.copy()
            result = self._result(results, self.role)
            self._watch(layers.show(self._owner.viewer, result, Labels, content, opacity=0.45))
        self.shown = results

    def take_edits(self) -> Step:
        if self._drawn is None or self.shown is None or (layer := self.layer) is None:
            return ()
        painted = np.asarray(self._owner.frame.from_layer(layer.data))
        if painted.shape != self._drawn.shape or np.array_equal(painted, self._drawn):
            return ()
        before, self._drawn = self._drawn, painted.copy()
        return region_edits(before, self._drawn, self.shown.origin.tolist(), self.shown.inputs.image.shape)


class RegionFeatures(Product):
    """Measured after the labels are drawn, so that a slider is not kept waiting."""

    role = "regions"

    def __init__(self, owner: Owner) -> None:
        super().__init__(owner)
        self.count = 0

    def depends_on(self, results: Results) -> tuple:
        return depends_on("region_table", results.inputs)

    def work(self, results: Results) -> Callable[[Progress], Table]:
        return results.region_table

    def redraws(self, content: Table) -> bool:
        return False

    def draw(self, results: Results, content: Table, anew: bool) -> None:
        if (layer := self.layer) is not None:
            # napari looks a label's row up in the column "index".
            layer.features = {"index": content["label"], **content}
        self.shown, self.count = results, len(content["label"])

    def take_edits(self) -> Step:
        return ()
