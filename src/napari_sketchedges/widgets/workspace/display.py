"""Keeping the products that are on show in step with an analysis, off the GUI thread."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from napari.layers import Layer

from ...analysis import Analysis
from ...analysis.results import Results, depends_on
from ...core.errors import SketchEdgesError
from ...core.progress import Progress, part
from ..layers import result_layers
from .jobs import JobRunner, Reporter
from .products import Owner, Product


class Source(Owner, Protocol):
    """The view whose products these are."""

    analysis: Analysis
    changed: Any

    def collect(self, thorough: bool = True) -> None: ...
    def require_mask(self) -> None: ...


class Display:
    """A product is wanted from when its step is run until its layer is deleted."""

    def __init__(self, view: Source, products: Mapping[str, Product], reporter: Reporter) -> None:
        self._view, self._products, self._reporter = view, products, reporter
        self.jobs = JobRunner(reporter)
        self._wanted: set[str] = set()
        self._asked: dict[str, bool] = {}
        """The products whose step has just been run, which are drawn anew, and whether each comes to the front."""
        self._hidden: list[Layer] = []
        """Layers that no longer hold, because the job that would have replaced them was cancelled or failed."""
        self._running: Results | None = None

    @property
    def wanted(self) -> tuple[str, ...]:
        return tuple(name for name in self._products if name in self._wanted)

    @property
    def stale(self) -> list[str]:
        results = self._view.analysis.results
        return [name for name in self.wanted if name in self._asked or not self._products[name].is_current(results)]

    def ask(self, names: Iterable[str], front: Iterable[str] = ()) -> None:
        self._asked |= {name: name in front for name in names}
        self._wanted |= set(self._asked)

    def drop(self, name: str) -> None:
        self._wanted.discard(name)
        self._asked.pop(name, None)
        self._products[name].let_go()

    def spotlight(self, name: str) -> None:
        if name in self._wanted and not self._hidden:
            result_layers.spotlight(self._view.viewer, self._view, self._products[name].role)

    def refresh(self) -> None:
        """Start on whatever is out of date."""
        results, running = self._view.analysis.results, self._running if self.jobs.busy else None
        # A job that needs the same detection runs on, and is then caught up with. So a drag is seen all along.
        if not (running and depends_on("detected", running.inputs) == depends_on("detected", results.inputs)):
            self.jobs.cancel()
            self._running = results
            self._start(results) if self.stale else self._measure(results)
        self._view.changed.emit()

    def stop(self) -> None:
        """Cancel the work in hand. What it would have replaced is hidden until a step is run."""
        self.jobs.cancel()
        self._asked.clear()
        self._wanted = {name for name in self._wanted if self._products[name].shown}
        own = result_layers.layers_of(self._view.viewer, self._view)
        for product in (self._products[name] for name in self.stale):
            for layer in (own.get(role) for role in (product.role, *product.companions)):
                if layer is not None and layer.visible:
                    layer.visible = False
                    self._hidden.append(layer)
        self._view.changed.emit()

    def _start(self, results: Results) -> None:
        products = {name: self._products[name] for name in self.stale}
        try:
            self._view.require_mask()
            works = {name: product.work(results) for name, product in products.items()}
        except SketchEdgesError as error:
            self.stop()
            self._reporter.complain(str(error))
            return

        def compute(progress: Progress) -> dict[str, Any]:
            shares = (part(progress, at / len(works), (at + 1) / len(works)) for at in range(len(works)))
            return {name: work(share) for (name, work), share in zip(works.items(), shares, strict=True)}

        step = "Working" * any(product.is_slow(results) for product in products.values())
        self.jobs.start(step, compute, lambda contents: self._draw(results, contents), failed=self.stop)

    def _draw(self, results: Results, contents: dict[str, Any]) -> None:
        contents = {name: content for name, content in contents.items() if name in self._wanted}
        if any(self._products[name].redraws(content) for name, content in contents.items()):
            self._view.collect()  # Paint that has not been read yet must not be drawn over.
        now = self._view.analysis.inputs
        if now.steps == results.inputs.steps and now.image is results.inputs.image:
            asked = {name: self._asked.pop(name) for name in contents if name in self._asked}
            for name, content in reversed(contents.items()):
                self._products[name].show(results, content, anew=name in asked)
            if front := [self._products[name].role for name, is_front in asked.items() if is_front]:
                self._hidden.clear()
                result_layers.spotlight(self._view.viewer, self._view, *front)
        self.refresh()

    def _measure(self, results: Results) -> None:
        """With every layer up to date, fill in the features that were left for later."""
        while self._hidden:
            self._hidden.pop().visible = True
        for product in (self._products[name] for name in self.wanted):
            if work := product.measuring(results):

                def done(table: Any, product: Product = product) -> None:
                    product.show_measurements(results, table)
                    self.refresh()

                self.jobs.start("", work, done)
                return
