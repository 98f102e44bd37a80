"""Contours as a drawing that lies exactly over the image."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ..core.arrays import Array
from ..core.polylines import find_corners
from ..grouping.contours import Contour, named_measurements

TOLERANCE = 0.25
"""How far, in pixels, a drawn line may stray from its contour."""
LINES_PER_SIDE = 800
"""A line is this many times thinner than the drawing is long, so it stays visible when that is fitted to a screen."""

# For each EXIF orientation: whether x and y swap, and then whether x and y are mirrored.
_TURNS = {2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1), 5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1)}


def write_svg(
    path: Path,
    contours: Sequence[Contour],
    shape: Sequence[int],
    pixel_size: Array,
    unit: str,
    name: str,
    orientation: int,
) -> None:
    """Write a shape for each contour, in a group for each plane. One unit is one pixel, from the top left corner."""
    swaps, *mirrors = _TURNS.get(orientation, (0, 0, 0))
    xy = [0, 1] if swaps else [1, 0]
    sides = np.array(shape[-2:])[xy]
    width, height = sides * pixel_size[xy] / pixel_size.min()
    drawing = ElementTree.Element(
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        width=f"{width:.8g}",
        height=f"{height:.8g}",
        viewBox=f"0 0 {sides[0]} {sides[1]}",
        preserveAspectRatio="none",
    )
    _add_title(drawing, name or "Contours")
    planes = defaultdict(list)
    for contour in contours:
        planes[contour.plane].append(contour)

    style = {"fill": "none", "stroke": "black", "stroke-linejoin": "round", "stroke-linecap": "round"}
    style["stroke-width"] = f"{max(1, sides.max() / LINES_PER_SIDE):.3g}"
    for plane in sorted(planes):
        group = ElementTree.SubElement(drawing, "g", style, id="-".join(["plane", *map(str, plane)]))
        for contour in planes[plane]:
            vertices = _simplified(contour)[:, xy] + 0.5
            points = " ".join(f"{x:.2f},{y:.2f}" for x, y in np.where(mirrors, sides - vertices, vertices).tolist())
            tag = "polygon" if contour.closed else "polyline"
            curve = ElementTree.SubElement(group, tag, id=f"contour-{contour.label}", points=points)
            _add_title(
                curve, ", ".join(f"{key}: {value:.4g}" for key, value in named_measurements(contour, unit).items())
            )
    ElementTree.indent(drawing)
    ElementTree.ElementTree(drawing).write(path, encoding="utf-8", xml_declaration=True)


def _simplified(contour: Contour) -> Array:
    path = np.ascontiguousarray(contour.path, float)
    vertices = path[find_corners(path, np.arange(len(path)) == len(path) - 1, TOLERANCE)]
    return vertices[:-1] if contour.closed else vertices


def _add_title(element: ElementTree.Element, text: str) -> None:
    # XML has no way to write most control characters.
    ElementTree.SubElement(element, "title").text = "".join(letter if letter.isprintable() else " " for letter in text)
