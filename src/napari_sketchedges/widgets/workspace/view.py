"""One analysis in a viewer: its image, drawings and edits come from layers, and its results go to layers."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Layer
from psygnal import Signal
from superqt.utils import QSignalDebouncer

from ...analysis import Analysis
from ...analysis.results import Results, depends_on
from ...analysis.source import ImageSource
from ...core.errors import SketchEdgesError
from ...core.progress import Progress, part
from ...edges.model import Model
from ..layers import results as layers
from ..layers.areas import WHOLE
from ..layers.calibrating import calibration_of
from ..layers.notes import notes
from ..layers.sources import Source, image_source, map_source
from ..layers.transforms import TRANSFORMS
from .contour_layers import ContourLayers
from .drawn import DrawnLayers
from .edge_layers import EdgeLayers
from .jobs import JobRunner, Reporter, reporting
from .products import Product
from .region_layers import RegionFeatures, RegionLayers

PAUSE_MS = 15
"""napari may report a stroke just before it writes it."""


class View:
    """Whenever the analysis changes, the products that are on show are made again, off the GUI thread.

    Parameters
    ----------
    viewer, layer
    model : Model or None
        None takes the layer as another tool's edge map.
    reporter : Reporter
        Where the progress and any failure are seen.
    analysis : Analysis, optional
        One that has been opened, whose image the layer holds.
    """

    changed = Signal()
    """The inputs have changed, or the layers have caught up with them."""
    forgetting = Signal()
    """Edits are about to be dropped, and this is the last chance to keep them."""

    def __init__(
        self,
        viewer: ViewerModel,
        layer: Layer,
        model: Model | None,
        reporter: Reporter,
        analysis: Analysis | None = None,
    ) -> None:
        self.viewer, self.layer, self.is_map, self._reporter = viewer, layer, model is None, reporter
        self._source = self._read_source(model)
        self.frame = self._source.frame
        self.analysis = analysis or Analysis(self._source.planes, model)
        self.area_choice = WHOLE
        self.is_calibrated_by_hand = False
        self.jobs = JobRunner(reporter)
        self.drawn = DrawnLayers(viewer, self.notice_change)
        self.edges, self.contours = EdgeLayers(self, self.is_map), ContourLayers(self)
        self.regions, self.features = RegionLayers(self), RegionFeatures(self)
        # Contours and regions come first: they bring a lazy image's edges into memory, where they can be painted on.
        self._products: dict[str, Product] = {"regions": self.regions, "contours": self.contours, "edges": self.edges}
        self._wanted: set[str] = set()
        self._asked: set[str] = set()
        """The products to draw anew and bring to the front, because the user has just run their step."""
        self._front: tuple[str, ...] = ()
        self._hidden: list[Layer] = []
        self._running: Results | None = None
        self.is_pending = self._is_collecting = False
        self._pause = QSignalDebouncer()
        self._pause.setTimeout(PAUSE_MS)
        self._pause.triggered.connect(self._on_pause)
        if analysis is None:
            self._take_image()
        else:
            self.drawn.show(self.frame, analysis)
        self.analysis.listeners.append(self._on_inputs)
        self._listen(True)

    @property
    def busy(self) -> bool:
        return self.is_pending or self.jobs.busy

    @property
    def wanted(self) -> tuple[str, ...]:
        """Which of "regions", "contours" and "edges" are on show, or on their way."""
        return tuple(name for name in self._products if name in self._wanted)

    @property
    def is_started(self) -> bool:
        """Whether it has results or edits, which its settings belong to."""
        return bool(self._wanted or self.analysis.inputs.steps)

    @property
    def is_stale(self) -> bool:
        return bool(self._stale(self.analysis.results))

    @property
    def image_layers(self) -> tuple[Layer, ...]:
        return self._source.layers

    def run(self, *products: str, front: tuple[str, ...] | None = None) -> None:
        """Show some products from now on, with all of them or those named in `front` in the spotlight."""
        self.collect()
        self._wanted |= set(products)
        self._asked |= set(products)
        self._front = products if front is None else front
        self._refresh()

    def withdraw(self, *products: str) -> None:
        """Take products off show."""
        for product in (self._products[name] for name in products):
            own = layers.layers_of(self.viewer, self)
            for role in own.keys() & {product.role, *product.companions}:
                self.let_go(own[role])
                layers.remove(self.viewer, own[role])

    def spotlight(self, product: str) -> None:
        if product in self._wanted and not self._hidden:
            layers.spotlight(self.viewer, self, self._products[product].role)

    def collect(self, thorough: bool = True) -> None:
        """Bring the analysis up to date with the layers. Unless it is `thorough`, only with those that said so."""
        if self._is_collecting:
            return
        self._is_collecting, before = True, self.analysis.inputs
        try:
            self._follow_image()
            self.drawn.collect(self.frame, self.analysis, thorough)
            for product in self._products.values():
                if thorough or product.is_touched:
                    product.is_touched = False
                    self.analysis.edit(*product.take_edits())
        finally:
            self._is_collecting = False
            if self.analysis.inputs is not before:
                self._on_inputs()

    def settled(self) -> Results:
        """The results of all that the layers hold now, for a job to save or score."""
        self.collect()
        self.drawn.require_readable("masks")
        return self.analysis.results

    def notice_change(self) -> None:
        self.is_pending = True
        self._pause.throttle()

    def undo(self) -> bool:
        self.collect()
        return self.analysis.undo()

    def redo(self) -> bool:
        self.collect()
        return self.analysis.redo()

    def let_go(self, layer: Layer) -> None:
        """A result layer has been deleted, or is the user's from now on. The edits that were made on it stay."""
        role = layers.role_of(layer)
        for name, product in self._products.items():
            if role == product.role:
                self._wanted.discard(name)
                self._asked.discard(name)
                product.let_go()
        if role == self.features.role:
            self.features.let_go()
        layers.release(layer)
        self.changed.emit()

    def stop(self) -> None:
        """Cancel the work in hand. What it would have replaced no longer holds, and is hidden until a step is run."""
        self.jobs.cancel()
        self._running = None
        self._asked.clear()
        self._wanted = {name for name in self._wanted if self._products[name].shown}
        own = layers.layers_of(self.viewer, self)
        for product in self._stale(self.analysis.results):
            for layer in (own.get(role) for role in (product.role, *product.companions)):
                if layer is not None and layer.visible:
                    layer.visible = False
                    self._hidden.append(layer)

    def close(self) -> None:
        """The image has gone. Its result layers stay, as plain layers."""
        self.jobs.abandon()
        self._pause.cancel()
        self.is_pending = False
        self._wanted.clear()
        self._listen(False)
        self.analysis.listeners.remove(self._on_inputs)
        self.drawn.close()
        for layer in layers.layers_of(self.viewer, self).values():
            self.let_go(layer)

    def _listen(self, connect: bool) -> None:
        events = [(getattr(self.layer.events, name), self._on_transform) for name in TRANSFORMS]
        events += [(layer.events.data, self._on_pixels) for layer in set(self.image_layers)]
        events += [(self.layer.events.name, self._on_name)]
        if self.is_map and hasattr(self.layer.events, "paint"):
            events += [(self.layer.events.paint, self._on_pixels)]
        for event, slot in events:
            (event.connect if connect else event.disconnect)(slot)

    def _read_source(self, model: Model | None) -> Source:
        return map_source(self.layer) if self.is_map else image_source(self.viewer, self.layer, model)

    def _follow_image(self) -> None:
        """The channels that are read depend on the ticks, on the other layers, and on the model."""
        if self.is_map and not self._source.is_outdated:
            return
        source = self._read_source(self.analysis.model)
        if source.identity != self._source.identity or self._source.is_outdated:
            self._listen(False)
            is_reshaped, self._source, self.frame = source.frame.shape != self.frame.shape, source, source.frame
            self._listen(True)
            if is_reshaped:
                self._start_afresh()
            self._take_image()

    def _take_image(self) -> None:
        path, series = notes(self.layer).get("path", self.layer.source.path), notes(self.layer).get("series", "")
        self.analysis.update(
            image=self._source.planes,
            calibration=calibration_of(self.frame),
            name=self.layer.name,
            source=ImageSource(Path(path).absolute(), channel_axis=self.frame.channel_axis, series=series)
            if path
            else self.analysis.inputs.source,
        )

    def _start_afresh(self) -> None:
        """Edits and areas are places, which mean nothing in an image of another shape."""
        self.forgetting.emit()
        self.jobs.cancel()
        wanted = self.wanted
        self.withdraw(*wanted)
        self._wanted, self._asked = set(wanted), set(wanted)
        detect = self.analysis.settings.detect
        self.analysis.settings = replace(detect, volume=detect.volume and len(self.frame.shape) > 2)
        self.analysis.update(steps=(), undone=(), area=None, mask=None, strokes=())

    def _on_transform(self) -> None:
        if (calibration := calibration_of(self.frame)) != self.analysis.inputs.calibration:
            self.analysis.update(calibration=calibration)

    def _on_name(self) -> None:
        self.analysis.update(name=self.layer.name)

    def _on_pixels(self) -> None:
        self._source = replace(self._source, is_outdated=True)
        self.notice_change()

    def _on_pause(self) -> None:
        self.is_pending = False
        reporting(self._reporter, lambda: self.collect(thorough=False))

    def _on_inputs(self) -> None:
        if not self._is_collecting:
            # Another model may read other channels, and paint that has not been read yet must not be drawn over.
            before = self.analysis.inputs
            reporting(self._reporter, lambda: self.collect(thorough=False))
            if self.analysis.inputs is before:
                self._refresh()

    def _stale(self, results: Results) -> list[Product]:
        named = ((name, self._products[name]) for name in self.wanted)
        return [product for name, product in named if name in self._asked or not product.is_current(results)]

    def _refresh(self) -> None:
        results = self.analysis.results
        # A job that needs the same detection runs on, and is then caught up with. So a drag is seen all along.
        running = self._running if self.jobs.busy else None
        if not (running and depends_on("detected", running.inputs) == depends_on("detected", results.inputs)):
            self.jobs.cancel()
            self._start(results)
        self.changed.emit()

    def _start(self, results: Results) -> None:
        stale = self._stale(results)
        if not stale and "regions" in self._wanted and not self.features.is_current(results):
            stale = [self.features]
        if not stale:
            for layer in self._hidden:
                layer.visible = True
            self._hidden.clear()
            return
        try:
            self.drawn.require_readable("masks")
            works = [product.work(results) for product in stale]
        except SketchEdgesError as error:
            self.stop()
            self._reporter.complain(str(error))
            return

        def compute(progress: Progress) -> list[Any] | Exception:
            shares = [part(progress, at / len(works), (at + 1) / len(works)) for at in range(len(works))]
            try:
                return [work(share) for work, share in zip(works, shares, strict=True)]
            except Exception as error:
                return error

        needs = {self.edges: "detector" if results.is_on_demand else "detected", self.contours: "grouped"}
        needs |= {self.regions: "hierarchy"}
        is_slow = any(product in needs and not results.known(needs[product]) for product in stale)
        self._running = results
        self.jobs.start("Working" * is_slow, compute, lambda contents: self._draw(results, stale, contents))

    def _draw(self, results: Results, products: list[Product], contents: list[Any] | Exception) -> None:
        if isinstance(contents, Exception):
            self.stop()
            self.changed.emit()
            raise contents
        names = {product: name for name, product in self._products.items()} | {self.features: "regions"}
        made = [pair for pair in zip(products, contents, strict=True) if names[pair[0]] in self._wanted]
        if any(product.redraws(content) for product, content in made):
            self.collect()
        if self.analysis.inputs.steps == results.inputs.steps and self.analysis.inputs.image is results.inputs.image:
            asked = {names[product] for product, _ in made if product is not self.features} & self._asked
            for product, content in reversed(made):
                product.draw(results, content, anew=names[product] in asked)
            if self.regions in products:
                self.features.shown = None
            self._asked -= asked
            if asked:
                self._hidden.clear()
                layers.spotlight(self.viewer, self, *(self._products[name].role for name in self._front))
        self._refresh()
