"""Contours and regions as GeoJSON for QuPath, whose (x, y) are pixels from the top left corner of the image."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..core.polylines import first_crossing, signed_area
from ..grouping.contours import Contour, named_measurements
from .outlines import Outline, Place

Json = dict[str, Any]


def write_contour_features(path: Path, contours: Sequence[Contour], places: Sequence[Place], unit: str) -> None:
    features = (
        _feature(_line(contour), place, "annotation", f"Contour {contour.label}", named_measurements(contour, unit))
        for contour, place in zip(contours, places, strict=True)
    )
    _write(path, features)


def write_region_features(path: Path, outlines: Iterable[Outline]) -> None:
    """Regions are detections, of which QuPath can hold millions. It slows down with thousands of annotations."""
    features = (
        _feature(_area(outline), outline.place, "detection", f"Region {outline.label}", outline.measurements)
        for outline in outlines
    )
    _write(path, features)


def _write(path: Path, features: Iterable[Json]) -> None:
    collection = {"type": "FeatureCollection", "features": list(features)}
    path.write_text(json.dumps(collection, allow_nan=False), encoding="utf-8")


def _feature(geometry: Json, place: Place, kind: str, name: str, measurements: dict[str, float]) -> Json:
    return {
        "type": "Feature",
        "geometry": geometry | ({"plane": {"c": -1, "z": place[0], "t": place[1]}} if place else {}),
        "properties": {"objectType": kind, "name": name, "measurements": measurements},
    }


def _area(outline: Outline) -> Json:
    polygons = [[[*(xy := ring[:, ::-1].tolist()), xy[0]] for ring in polygon] for polygon in outline.polygons]
    if len(polygons) == 1:
        return {"type": "Polygon", "coordinates": polygons[0]}
    return {"type": "MultiPolygon", "coordinates": polygons}


def _line(contour: Contour) -> Json:
    # QuPath keeps two decimals.
    path = (contour.path[:, ::-1] + 0.5).round(2)
    # A polygon that crosses itself is invalid, so a figure of eight is a line that ends where it starts.
    if not contour.closed or first_crossing(path)[0] >= 0 or not signed_area(path):
        return {"type": "LineString", "coordinates": path.tolist()}
    # RFC 7946 has outer rings run anticlockwise.
    return {"type": "Polygon", "coordinates": [(path if signed_area(path) > 0 else path[::-1]).tolist()]}
