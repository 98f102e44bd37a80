"""The Detect dock."""

from math import prod

from magicgui.widgets import CheckBox
from napari.components import ViewerModel

from ...core.image.planes import is_lazy
from ...core.settings.detection import DetectSettings
from ...edges.detection.pipeline import warm_up
from ..controls.forms import Form
from ..controls.image_picker import ImagePicker
from ..controls.mask_picker import MaskPicker
from ..controls.model_picker import ModelPicker
from ..controls.pixel_size import PixelSize
from ..controls.step import StepPanel
from ..controls.weights import WeightsOffer
from ..layers.areas import UNCHANGED, WHOLE
from ..workspace.view import View
from . import contours, regions

LARGEST_CHAIN = 2**27
"""Contours and regions need their edges in memory. For more pixels of a lazy image than this, they cover the view."""
AFTER_FOUND = "Next, correct them in Regions or Contours, or go on to Measure."


class DetectWidget(StepPanel):
    """Finds the boundaries in a layer, and on request goes on to contours and regions."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose an image and a model, and press Detect.")
        self.image = ImagePicker(self)
        self.pixel_size, self.mask, self.models = PixelSize(self), MaskPicker(self), ModelPicker(self)
        self.add(self.models.box, self.models.description)
        self.weights = WeightsOffer(self, lambda: self.workspace.model.is_pretrained)
        self.add(self.area)
        self.form = self.bind(Form(DetectSettings))
        self.form["volume"].text = "Volume: cells in 3D, not plane by plane"
        for name in DetectSettings.options():
            self.add(self.form[name], advanced=name != "volume")
        self.with_contours = CheckBox(text="Also contours", tooltip="Go on to join the edges into curves, as Shapes.")
        self.with_regions = CheckBox(text="Also regions (cells)", tooltip="Go on to close the edges into regions.")
        self.add_row(self.with_contours, self.with_regions)
        self.run = self.button("Detect", "Find the boundaries.", self._start, main=True)
        self.threshold = self.threshold_slider()
        self.add(self.run, self.threshold)
        self.add_row(self.models.open_button, self.models.save_button, advanced=True)

        self.with_contours.changed.connect(lambda: self.warm_up(contours.warm_up))
        self.with_regions.changed.connect(lambda: self.warm_up(regions.warm_up))
        self.mirror(self._offer_volume)
        self.finish_building(warm_up)

    @property
    def view(self) -> View | None:
        return self.workspace.picture

    def focus(self) -> None:
        if self.view is not None:
            self.workspace.select(self.view)

    def describe(self, view: View) -> str | None:
        found = [step.count(view) for step in (contours, regions) if step.PRODUCT in view.wanted]
        if "edges" not in view.wanted:
            return " ".join([*found, AFTER_FOUND]) if found else None
        if view.edges.tiles is not None:
            advice = "Edges are computed as they come into view. In a large image, zoom in to see them."
        elif found:
            advice = AFTER_FOUND
        else:
            advice = "If these are not your boundaries, teach it in Train. If they are, go on to Regions or Contours."
        size = f"The structure size is {view.edges.scale:.2f}." * (not view.analysis.settings.detect.scale)
        return " ".join(filter(None, [*(found or ["Done."]), size, regions.volume_hint(view), advice]))

    def _offer_volume(self) -> None:
        view = self.view
        is_offered = self.workspace.settings.detect.volume or bool(view and view.analysis.inputs.calibration.has_depth)
        self.show_row(self.form["volume"], is_offered)

    def _start(self) -> None:
        view = self.workspace.require_picture()
        further = ("contours",) * self.with_contours.value + ("regions",) * self.with_regions.value
        is_huge = is_lazy(view.analysis.inputs.image.data) and prod(view.frame.shape) > LARGEST_CHAIN
        area = None
        if is_huge and view.area_choice == WHOLE and further:
            area, view.area_choice = view.edges.first_view(), UNCHANGED
        elif is_huge and view.area_choice == WHOLE:
            view.withdraw("contours", "regions")
        self.run_on(view, "edges", *further, front=further or ("edges",), area=area)
