"""The part of an image that a step works on."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Shapes

from ...core.arrays import Window
from ...core.errors import SketchEdgesError
from .following import pin_shapes
from .frames import Frame
from .notes import notes
from .result_layers import role_of

WHOLE, PLANE, VIEW, RECTANGLE = AREAS = ("Whole image, all planes", "This plane", "Current view", "Drawn rectangle")
UNCHANGED = "The part that is shown"
"""For an area that none of `AREAS` would give again, such as that of a saved analysis."""


def area_of(viewer: ViewerModel, frame: Frame, area: str) -> Window:
    """Narrow a frame to one of `AREAS`."""
    if area == WHOLE:
        return frame.window
    if area == RECTANGLE:
        return frame.box(viewer, _rectangle(viewer, frame), "The rectangle")
    return frame.shown_plane(viewer) if area == PLANE else frame.visible(viewer)


def _rectangle(viewer: ViewerModel, frame: Frame) -> np.ndarray:
    """The selected rectangle, or else the last. It belongs to the image from now on, and follows it."""
    for layer in (viewer.layers.selection.active, *reversed(viewer.layers)):
        if (
            not isinstance(layer, Shapes)
            or role_of(layer)
            or notes(layer).get("annotates")
            or notes(layer).get("masks")
        ):
            continue
        if drawn := [index for index, kind in enumerate(layer.shape_type) if kind == "rectangle"]:
            index = max(set(layer.selected_data).intersection(drawn) or drawn)
            pin_shapes(layer, frame)
            return frame.points_from(layer, layer.data[index]).round(3)
    raise SketchEdgesError("There is no rectangle to work in. Add a Shapes layer and draw one, or choose another Area.")
