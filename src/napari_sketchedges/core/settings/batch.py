"""Options of running a model over many files."""

from dataclasses import dataclass
from typing import Literal

from .options import Settings, option

_AXES = "A letter for each axis, such as ZCYX, where the files name none or wrong ones."


@dataclass(frozen=True, kw_only=True)
class RegionOutputs(Settings):
    """What is saved of the regions, beside their table."""

    walls: bool = option(False, "Save a table of the walls between the regions.")
    region_rois: bool = option(False, "Save regions as a zip of ROIs, for ImageJ.")
    region_geojson: bool = option(False, "Save regions as GeoJSON, for QuPath.")
    overwrite: bool = option(False, "Replace results that exist. Otherwise finished files are skipped.")


@dataclass(frozen=True, kw_only=True)
class OutputSettings(RegionOutputs):
    """What is saved beside each thin edge map."""

    probability: bool = option(False, "Save the probability map too.")
    regions: bool = option(False, "Save regions as labels, with a table of their measurements.")
    geojson: bool = option(False, "Save contours as GeoJSON, for QuPath.")
    roi: bool = option(False, "Save contours as a zip of ROIs, for ImageJ.")
    svg: bool = option(False, "Save contours as SVG.")
    csv: bool = option(False, "Save a table of the contours' measurements.")
    cracks: bool = option(False, "Measure the contours as cracks or fibres, and save a table of their branches.")
    analysis: bool = option(False, "Save the analysis too, to proofread it in napari.")
    format: Literal["tif", "zarr"] = option(
        "tif",
        "Save images as TIFF, or as OME-Zarr pyramids, which suit very large ones.",
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class BatchSettings(OutputSettings):
    """What a batch saves beside each thin edge map, and how it reads its files."""

    axes: str = option("", _AXES, advanced=True)
    series: str = option(
        "", "Which of each file's images to read, by its name or its number from 0. By default, all.", advanced=True
    )


@dataclass(frozen=True, kw_only=True)
class MeasureSettings(RegionOutputs):
    """What is saved beside each table of regions, and how the labels are read."""

    volume: bool = option(False, "Measure the regions of a Z stack in 3D, and not plane by plane.")
    binary: Literal["ask", "white", "black"] = option(
        "ask", "The colour of the objects in a black and white image. Unless it is given, such a file is refused."
    )
    axes: str = option("", _AXES, advanced=True)
    series: str = option(
        "", "Which of each file's images holds the labels, by name or by number from 0.", advanced=True
    )
    image_series: str = option("", "Which of each file's images holds the intensities.", advanced=True)
