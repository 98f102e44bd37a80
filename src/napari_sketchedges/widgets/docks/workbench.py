"""One dock with every step as a tab."""

from inspect import unwrap
from typing import Any

from magicgui.widgets import Container
from napari.components import ViewerModel
from qtpy.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from ..controls.panel import Panel
from .batch import BatchWidget
from .contours import ContoursWidget
from .detect import DetectWidget
from .evaluate import EvaluateWidget
from .measure import MeasureWidget
from .regions import RegionsWidget
from .thin import ThinWidget
from .train import TrainWidget

STEPS: dict[str, Any] = {
    "Detect": DetectWidget,
    "Train": TrainWidget,
    "Regions": RegionsWidget,
    "Contours": ContoursWidget,
    "Measure": MeasureWidget,
    "Batch": BatchWidget,
    "Evaluate": EvaluateWidget,
    "Thin": ThinWidget,
}
"""In the order of the work. The last two are tools that few jobs need."""


class Workbench(Container):
    """A tab is built when it is first opened, so that only the kernels in use are compiled."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(labels=False)
        self._viewer = unwrap(napari_viewer)
        self._panels: dict[str, Panel] = {}
        self._pages: dict[str, QVBoxLayout] = {}
        self.tabs = QTabWidget()
        self.tabs.setStyleSheet("QTabBar::tab { padding: 4px 3px; min-width: 0; }")
        self.tabs.setUsesScrollButtons(False)
        for name, widget in STEPS.items():
            page = QWidget()
            self._pages[name] = QVBoxLayout(page)
            self._pages[name].setContentsMargins(0, 0, 0, 0)
            self.tabs.setTabToolTip(self.tabs.addTab(page, name), widget.__doc__)
        self.margins = (0, 0, 0, 0)
        self.native.layout().addWidget(self.tabs)
        self.tabs.currentChanged.connect(self._build)
        self.native_parent_changed.connect(self._on_new_parent)
        self._build(0)

    def open(self, name: str) -> Any:
        """Bring a tab to the front, and return its widget."""
        self.tabs.setCurrentIndex(list(STEPS).index(name))
        return self._panels[name]

    def _build(self, index: int) -> None:
        name = list(STEPS)[index]
        if name not in self._panels:
            self._panels[name] = STEPS[name](self._viewer)
            self._pages[name].addWidget(self._panels[name].native)

    def _on_new_parent(self, parent: QWidget | None) -> None:
        if parent is None:
            for panel in self._panels.values():
                panel.stop()
