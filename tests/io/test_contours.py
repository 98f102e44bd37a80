"""Each format, read back by a library that knows it."""

import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import roifile
import shapely
import svgelements
from numpy.testing import assert_allclose
from PIL import Image, ImageOps

from napari_sketchedges import Contour, SketchEdgesError
from napari_sketchedges.core.settings.grouping import CONTOUR_SUFFIXES
from napari_sketchedges.io.contours import write_contours
from napari_sketchedges.io.tables import write_table

SHAPE = (20, 50)
# The outer edge of the pixels in rows 2 to 5 and columns 10 to 39.
BOX = Contour(
    points=np.array([(1.5, 9.5), (5.5, 9.5), (5.5, 39.5), (1.5, 39.5)]),
    closed=True,
    cost=0.25,
    length=68.0,
    bridged=0.0,
    area=120.0,
)
LINE = Contour(
    points=np.array([(10, 3), (12.25, 45)]), closed=False, cost=0.5, length=42.0, bridged=0.1, area=np.nan, label=7
)


@pytest.fixture
def write(tmp_path):
    def write(suffix, contours=(BOX, LINE), shape=SHAPE, **options):
        path = tmp_path / f"größe 1{suffix}"
        write_contours(path, contours, shape, **options)
        return path

    return write


def features(path):
    return json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)["features"]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_geojson_has_x_then_y_from_the_corner_of_the_image(write):
    path = write(".geojson", spacing=(0.5, 0.5), unit="µm")
    box, line = shapely.from_geojson(path.read_text()).geoms
    assert box.equals(shapely.box(10, 2, 40, 6)) and box.exterior.is_ccw
    assert list(line.coords) == [(3.5, 10.5), (45.5, 12.75)]
    first, second = (feature["properties"] for feature in features(path))
    assert first["objectType"] == "annotation" and first["measurements"]["area µm^2"] == 120
    assert second["name"] == "Contour 7" and second["measurements"]["length µm"] == 42


def test_a_contour_that_crosses_itself_is_still_valid_geojson(write):
    (eight,) = shapely.from_geojson(
        write(".geojson", [replace(BOX, points=BOX.points[[0, 2, 1, 3]])]).read_text()
    ).geoms
    assert eight.is_valid and eight.is_closed


@pytest.mark.parametrize(
    ("plane", "axes", "z", "t"),
    [((2,), "", 2, 0), ((2,), "T", 0, 2), ((2, 1), "", 1, 2), ((2, 1), "ZT", 2, 1), ((1, 2, 1), "QQQ", 1, 5)],
)
def test_planes_become_slices_and_frames(write, plane, axes, z, t):
    stack = {"contours": [replace(BOX, plane=plane)], "shape": (3,) * len(plane) + SHAPE, "axes": axes}
    assert features(write(".geojson", **stack))[0]["geometry"]["plane"] == {"c": -1, "z": z, "t": t}
    (roi,) = roifile.roiread(write(".zip", **stack))
    expected = (3, 0, 0) if len(plane) == 1 else (0, z + 1, t + 1)
    assert (roi.position, roi.z_position, roi.t_position) == expected


def test_imagej_areas_count_from_corners_and_lines_from_centres(write):
    write(".zip")
    box, line = roifile.roiread(write(".zip"))
    assert (box.roitype, line.roitype) == (roifile.ROI_TYPE.FREEHAND, roifile.ROI_TYPE.FREELINE)
    assert_allclose(box.coordinates(), [(10, 2), (10, 6), (40, 6), (40, 2)])
    assert_allclose(line.coordinates(), [(3, 10), (45, 12.25)])
    assert line.name == "contour-7" and line.properties["length_pixel"] == 42


@pytest.mark.parametrize(("spacing", "stretch"), [(None, 1), ((0.6, 0.2), 3)])
def test_svg_lies_over_the_image_in_its_true_proportions(write, spacing, stretch):
    drawing = svgelements.SVG.parse(str(write(".svg", spacing=spacing)))
    box, line = (element for element in drawing.elements() if isinstance(element, svgelements.Shape))
    assert (drawing.width, drawing.height) == (50, 20 * stretch)
    assert isinstance(box, svgelements.Polygon) and isinstance(line, svgelements.Polyline)
    assert_allclose(box.bbox(), (10, 2 * stretch, 40, 6 * stretch))
    assert_allclose(line.bbox(), (3.5, 10.5 * stretch, 45.5, 12.75 * stretch))


def test_svg_has_a_group_for_each_plane_and_keeps_markup_as_text(write):
    contours = [replace(BOX, plane=(2,)), replace(LINE, plane=(0,))]
    root = ElementTree.parse(write(".svg", contours, (3, *SHAPE), name="<b>a&b</b>\x00", unit="<i>")).getroot()
    assert root.findtext("{*}title") == "<b>a&b</b> "
    assert [(group.get("id"), group[0].get("id")) for group in root.findall("{*}g")] == [
        ("plane-0", "contour-7"),
        ("plane-2", "contour-1"),
    ]


def test_csv_has_a_row_of_measurements_for_each_contour(write):
    box, line = rows(write(".CSV", spacing=(2, 2), unit="µm", name="=1+1"))
    assert (box["label"], box["closed"], float(box["area"]), box["unit"]) == ("1", "True", 120, "µm")
    assert float(line["score"]) == pytest.approx(np.exp(-0.5))
    assert (line["area"], line["image"]) == ("", "'=1+1")


def test_tables_keep_numbers_as_numbers_and_text_as_text(tmp_path):
    write_table(tmp_path / "t.csv", {"@x": np.array([-1.5, 2], np.float32), "name": np.array(["-a", 'b,"\n'])})
    assert rows(tmp_path / "t.csv") == [{"'@x": "-1.5", "name": "'-a"}, {"'@x": "2.0", "name": 'b,"\n'}]


def test_no_contours_give_files_that_open(write):
    geojson, rois, svg, table = (write(suffix, []) for suffix in CONTOUR_SUFFIXES)
    assert features(geojson) == roifile.roiread(rois) == rows(table) == []
    assert svgelements.SVG.parse(str(svg)).width == 50


def test_a_refused_write_leaves_nothing(write, tmp_path):
    with pytest.raises(SketchEdgesError, match=r"\.geojson, \.zip"):
        write(".txt")
    with pytest.raises(SketchEdgesError, match="within the image"):
        write(".svg", shape=SHAPE[::-1])
    assert not list(tmp_path.iterdir())


def test_excel_is_told_the_encoding_and_a_name_that_is_no_text_is_written(write):
    path = write(".csv", unit="µm", name="caf\udce9")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert (rows(path)[0]["unit"], rows(path)[0]["image"]) == ("µm", "caf?")


@pytest.mark.parametrize(("spacing", "unit"), [(None, "pixel"), ((5, 1, 1), "pixel"), ((0.2, 0.2), "")])
def test_only_pixels_are_called_pixels(write, spacing, unit):
    assert rows(write(".csv", spacing=spacing))[0]["unit"] == unit


@pytest.mark.parametrize("orientation", range(1, 9))
def test_svg_lies_on_a_photograph_as_it_is_shown(write, tmp_path, orientation):
    pixels, exif = np.zeros(SHAPE, np.uint8), Image.Exif()
    pixels[2:6, 5:35], exif[0x0112] = 255, orientation
    Image.fromarray(pixels).save(photograph := tmp_path / "a.jpg", exif=exif, quality=95)
    shown = ImageOps.exif_transpose(Image.open(photograph)).point(lambda value: value > 127)
    contours = [replace(BOX, points=BOX.points - (0, 5))]
    drawing = svgelements.SVG.parse(str(write(".svg", contours, image_path=photograph)))
    (box,) = (element for element in drawing.elements() if isinstance(element, svgelements.Shape))
    assert (drawing.width, drawing.height) == shown.size
    assert_allclose(box.bbox(), shown.getbbox())


def test_a_large_drawing_has_visible_lines_and_few_vertices_close_to_the_contour(write):
    angles = np.linspace(0, 2 * np.pi, 6000, endpoint=False)
    circle = replace(BOX, points=1500 + 1000 * np.column_stack([np.sin(angles), np.cos(angles)]))
    group = ElementTree.parse(write(".svg", [circle], (3000, 4000))).find("{*}g")
    drawn = shapely.LinearRing([tuple(map(float, pair.split(","))) for pair in group[0].get("points").split()])
    assert float(group.get("stroke-width")) * 1000 / 4000 >= 1, "a pixel wide in a window of 1000"
    assert len(drawn.coords) < 300
    assert shapely.distance(drawn, shapely.points(circle.points[:, ::-1] + 0.5)).max() < 0.26
