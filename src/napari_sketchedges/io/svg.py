"""Contours as a drawing that lies exactly over the image."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from ..core.arrays import Array
from ..grouping.contours import Contour, named_measurements


def write_svg(
    path: Path, contours: Sequence[Contour], shape: Sequence[int], pixel_size: Array, unit: str, name: str
) -> None:
    """Write a shape for each contour, in a group for each plane. One unit is one pixel, from the top left corner."""
    height, width = shape[-2:] * pixel_size / pixel_size.min()
    drawing = ElementTree.Element(
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        width=f"{width:.8g}",
        height=f"{height:.8g}",
        viewBox=f"0 0 {shape[-1]} {shape[-2]}",
        preserveAspectRatio="none",
    )
    _add_title(drawing, name or "Contours")
    planes = defaultdict(list)
    for contour in contours:
        planes[contour.plane].append(contour)

    for plane in sorted(planes):
        style = {"fill": "none", "stroke": "black", "stroke-linejoin": "round", "stroke-linecap": "round"}
        group = ElementTree.SubElement(drawing, "g", style, id="-".join(["plane", *map(str, plane)]))
        for contour in planes[plane]:
            points = " ".join(f"{x:.2f},{y:.2f}" for y, x in (contour.points + 0.5).tolist())
            tag = "polygon" if contour.closed else "polyline"
            curve = ElementTree.SubElement(group, tag, id=f"contour-{contour.label}", points=points)
            _add_title(
                curve, ", ".join(f"{key}: {value:.4g}" for key, value in named_measurements(contour, unit).items())
            )
    ElementTree.indent(drawing)
    ElementTree.ElementTree(drawing).write(path, encoding="utf-8", xml_declaration=True)


def _add_title(element: ElementTree.Element, text: str) -> None:
    # XML has no way to write most control characters.
    ElementTree.SubElement(element, "title").text = "".join(letter if letter.isprintable() else " " for letter in text)
