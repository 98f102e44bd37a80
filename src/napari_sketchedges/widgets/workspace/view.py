"""One analysis in a viewer: its image, drawings and edits come from layers, and its results go to layers."""

from dataclasses import replace

from napari.components import ViewerModel
from napari.layers import Layer
from psygnal import Signal
from superqt.utils import QSignalDebouncer

from ...analysis import Analysis
from ...analysis.results import Results
from ...core.errors import SketchEdgesError
from ...edges.model import Model
from ..layers import result_layers
from ..layers.annotating import data_bar_layer
from ..layers.areas import UNCHANGED, WHOLE
from ..layers.calibrating import calibration_of
from ..layers.notes import remember
from ..layers.sources import Source, file_of, image_source, map_source
from ..layers.transforms import TRANSFORMS
from .contour_layers import ContourLayers
from .display import Display
from .drawn import DrawnLayers
from .edge_layers import EdgeLayers
from .jobs import Reporter, reporting
from .products import Product
from .region_layers import RegionLayers

PAUSE_MS = 15
"""napari may report a stroke just before it writes it."""


class View:
    """It reads the layers into the analysis, and its `Display` draws the results whenever that changes.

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
        self.area_choice, self.was_opened = UNCHANGED if self.analysis.area else WHOLE, analysis is not None
        self.drawn = DrawnLayers(viewer, self.notice_change)
        self.edges, self.contours, self.regions = EdgeLayers(self, self.is_map), ContourLayers(self), RegionLayers(self)
        # Contours and regions come first: they bring a lazy image's edges into memory, where they can be painted on.
        self._products: dict[str, Product] = {"regions": self.regions, "contours": self.contours, "edges": self.edges}
        self.display = Display(self, self._products, reporter)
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
        return self.is_pending or self.display.jobs.busy

    @property
    def wanted(self) -> tuple[str, ...]:
        """Which of "regions", "contours" and "edges" are on show, or on their way."""
        return self.display.wanted

    @property
    def is_started(self) -> bool:
        """Whether it has results or edits, or was saved, so that its settings are its own."""
        return bool(self.was_opened or self.wanted or self.analysis.inputs.steps)

    @property
    def is_stale(self) -> bool:
        return bool(self.display.stale)

    @property
    def image_layers(self) -> tuple[Layer, ...]:
        return self._source.layers

    def run(self, *products: str, front: tuple[str, ...] | None = None) -> None:
        """Show some products from now on, with all of them or those named in `front` in the spotlight."""
        self.collect()
        self.display.ask(products, products if front is None else front)
        self.display.refresh()

    def withdraw(self, *products: str) -> None:
        """Take products off show."""
        for product in (self._products[name] for name in products):
            own = result_layers.layers_of(self.viewer, self)
            for role in own.keys() & {product.role, *product.companions}:
                self.let_go(own[role])
                result_layers.remove(self.viewer, own[role])

    def collect(self, thorough: bool = True) -> None:
        """Bring the analysis up to date with the layers. Unless it is `thorough`, only with those that said so."""
        if self._read_layers(thorough):
            self.display.refresh()

    def settled(self) -> Results:
        """The results of all that the layers hold now, for a job to save or score."""
        self.collect()
        self.require_mask()
        return self.analysis.results

    def require_mask(self) -> None:
        """A mask that cannot be read must stop the work, not be passed over."""
        self.drawn.require_readable("masks")

    def mask_data_bar(self, first_row: int, is_from_file: bool = False) -> bool:
        """Leave it out, unless there is a mask. As a layer it can be seen, and more can be added to it."""
        if self.drawn.mask_layer is not None or self.analysis.mask is not None:
            return False
        result_layers.add_quietly(self.viewer, layer := data_bar_layer(self.frame, first_row))
        remember(layer, is_from_file=is_from_file)
        self.collect()
        return True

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
        for name, product in self._products.items():
            if result_layers.role_of(layer) == product.role:
                self.display.drop(name)
        result_layers.release(layer)
        self.changed.emit()

    def close(self) -> None:
        """The image has gone. Its result layers stay, as plain layers."""
        self.display.jobs.abandon()
        self._pause.cancel()
        self.is_pending = False
        self._listen(False)
        self.analysis.listeners.remove(self._on_inputs)
        self.drawn.close()
        for layer in result_layers.layers_of(self.viewer, self).values():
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

    def _read_layers(self, thorough: bool) -> bool:
        """Return whether the inputs have changed. Meanwhile their changes start no job."""
        self._is_collecting, before = True, self.analysis.inputs
        try:
            self._follow_image()
            self.drawn.collect(self.frame, self.analysis, thorough)
            for product in self._products.values():
                if thorough or product.is_touched:
                    self.analysis.edit(*product.take_edits())
        finally:
            self._is_collecting = False
        return self.analysis.inputs is not before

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
        source = self.analysis.inputs.source
        if file := file_of(self.layer):
            source = replace(file, channel_axis=self.frame.channel_axis)
        self.analysis.update(
            image=self._source.planes,
            calibration=replace(calibration_of(self.frame), by_hand=self.analysis.inputs.calibration.by_hand),
            name=self.layer.name,
            source=source,
        )

    def _start_afresh(self) -> None:
        """Edits and areas are places, which mean nothing in an image of another shape."""
        self.forgetting.emit()
        self.display.jobs.cancel()
        wanted = self.wanted
        self.withdraw(*wanted)
        self.display.ask(wanted, wanted[:1])
        detect = self.analysis.settings.detect
        self.analysis.settings = replace(detect, volume=detect.volume and len(self.frame.shape) > 2)
        self.analysis.update(steps=(), undone=(), area=None, mask=None, strokes=())

    def _on_transform(self) -> None:
        old, new = self.analysis.inputs.calibration, calibration_of(self.frame)
        is_resized = (old.geometry.spacing, old.geometry.unit) != (new.geometry.spacing, new.geometry.unit)
        if (new := replace(new, by_hand=old.by_hand or is_resized)) != old:
            self.analysis.update(calibration=new)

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
            # Another model may read other channels.
            try:
                self._read_layers(thorough=False)
            except SketchEdgesError as error:
                self._reporter.complain(str(error))
            self.display.refresh()
