"""Contours as GeoJSON annotations for QuPath, whose (x, y) are pixels from the top left corner of the image."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.polylines import first_crossing, signed_area
from ..grouping.contours import Contour, named_measurements


def write_geojson(path: Path, contours: Sequence[Contour], places: Sequence[tuple[int, int] | None], unit: str) -> None:
    """Write a feature for each contour. `places` has each one's slice and frame, counted from 0."""
    features = [
        {
            "type": "Feature",
            "geometry": _geometry(contour) | ({"plane": {"c": -1, "z": place[0], "t": place[1]}} if place else {}),
            "properties": {
                "objectType": "annotation",
                "name": f"Contour {contour.label}",
                "measurements": named_measurements(contour, unit),
            },
        }
        for contour, place in zip(contours, places, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False), encoding="utf-8")


def _geometry(contour: Contour) -> dict[str, Any]:
    # QuPath keeps two decimals.
    path = (contour.path[:, ::-1] + 0.5).round(2)
    # A polygon that crosses itself is invalid, so a figure of eight is a line that ends where it starts.
    if not contour.closed or first_crossing(path)[0] >= 0 or not signed_area(path):
        return {"type": "LineString", "coordinates": path.tolist()}
    # RFC 7946 has outer rings run anticlockwise.
    return {"type": "Polygon", "coordinates": [(path if signed_area(path) > 0 else path[::-1]).tolist()]}
