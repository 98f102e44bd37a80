"""The files that are made of one image: what each is called, and how they are written."""

from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from math import prod
from pathlib import Path
from typing import NamedTuple

from ..analysis.exports import export
from ..analysis.file import SUFFIX
from ..analysis.results import Results
from ..analysis.tables import has_own_labels
from ..core.arrays import FloatImage, ImageLike, Window
from ..core.progress import Progress, part
from ..core.settings.batch import OutputSettings, RegionOutputs
from ..core.tiling import fill_by_tiles, whole
from ..edges.detection.detector import Detector
from ..io.geometry import CHUNK
from ..io.images import new_image

MAX_UNSTREAMED_PIXELS = 2**25


class Product(NamedTuple):
    """One kind of result file, `<stem>_<name><suffix>`."""

    name: str
    """As `analysis.exports` knows it."""
    suffix: str
    """Empty for an image, whose suffix follows the format."""
    option: str
    """The field of `OutputSettings` that asks for it. Empty if it is always made."""

    @property
    def step(self) -> str:
        """The result of an analysis that it is made from."""
        return {"walls": "regions", "lines": "contours"}.get(self.name, self.name)

    def path(self, folder: Path, stem: str, image_format: str = "tif") -> Path:
        return folder / self.file_name(stem, image_format)

    def file_name(self, stem: str, image_format: str) -> str:
        return f"{stem}_{self.name}{self.suffix or _IMAGE_SUFFIXES[image_format]}"


_IMAGE_SUFFIXES = {"tif": ".tif", "zarr": ".ome.zarr"}
PRODUCTS = (
    EDGES := Product("edges", "", ""),
    PROBABILITY := Product("probability", "", "probability"),
    REGIONS := Product("regions", "", "regions"),
    REGION_TABLE := Product("regions", ".csv", "regions"),
    WALLS := Product("walls", ".csv", "walls"),
    Product("regions", ".zip", "region_rois"),
    Product("regions", ".geojson", "region_geojson"),
    LINES := Product("lines", ".csv", "cracks"),
    CONTOURS := Product("contours", ".geojson", "geojson"),
    Product("contours", ".zip", "roi"),
    Product("contours", ".svg", "svg"),
    Product("contours", ".csv", "csv"),
    ANALYSIS := Product("analysis", SUFFIX, "analysis"),
)
"""In the order of writing."""
GATHERED = {REGION_TABLE: "objects.csv", WALLS: "walls.csv", LINES: "lines.csv"}
"""The tables that are also joined over all the images of a folder, and the name of the whole."""

Maps = Mapping[Product, ImageLike]
"""The arrays on disk that take `EDGES`, `PROBABILITY` or both."""

Fill = Callable[[Detector, Maps, Progress], None]


def asked_for(settings: OutputSettings) -> list[Product]:
    """Whatever is made of the regions brings their labels and their table."""
    named = [product for product in PRODUCTS if not product.option or getattr(settings, product.option)]
    implied = (REGIONS, REGION_TABLE) if REGIONS.name in steps_of(named) else ()
    return [product for product in PRODUCTS if product in (*named, *implied)]


def tables_asked_for(settings: RegionOutputs) -> list[Product]:
    """What is made of labels that are there already."""
    options = [name for name in RegionOutputs.options() if getattr(settings, name)]
    return [REGION_TABLE, *(product for product in PRODUCTS if product.option in options)]


def output_paths(settings: OutputSettings, folder: Path, stem: str) -> dict[Path, Product]:
    return {product.path(folder, stem, settings.format): product for product in asked_for(settings)}


def products_among(paths: Collection[Path], stem: str) -> dict[Path, Product]:
    """Which product each of a stem's files is, in the order of `PRODUCTS`."""
    named = {product.file_name(stem, each): product for product in PRODUCTS for each in _IMAGE_SUFFIXES}
    found = {path.name: path for path in paths}
    return {found[name]: product for name, product in named.items() if name in found}


def leading(outputs: Mapping[Path, Product]) -> Path:
    """The result that speaks for an image in the summary: its table of regions, or else its contours or its edges."""
    return min(outputs, key=lambda path: (outputs[path] != REGION_TABLE, outputs[path].step != CONTOURS.name))


def steps_of(products: Collection[Product]) -> tuple[str, ...]:
    """Which of regions and contours these need. Both take the whole map in memory."""
    return tuple(step.name for step in (REGIONS, CONTOURS) if any(step.name == product.step for product in products))


def write_products(
    results: Results, outputs: Mapping[Path, Product], progress: Progress, fill: Fill | None = None
) -> None:
    """Write all but the analysis. Large maps are streamed, by this machine's threads unless `fill` does it."""
    exported = {path: product for path, product in outputs.items() if product != ANALYSIS}
    is_large = fill is not None or prod(results.inputs.image.shape) > MAX_UNSTREAMED_PIXELS
    if exported and is_large and _can_stream(results, outputs.values()):
        _stream_maps(results, exported, fill or _fill_here, progress)
    elif exported:
        if has_own_labels(results.inputs) or steps_of(outputs.values()) != (REGIONS.name,):
            results.edges(part(progress, 0, 0.6))
        share = 0.4 / len(exported)
        for index, (path, product) in enumerate(exported.items()):
            export(results, product.name, path, part(progress, 0.6 + index * share, 0.6 + (index + 1) * share))


def compute_for_analysis(results: Results, beside: Collection[Product], progress: Progress) -> tuple[str, ...]:
    """Return what a saved analysis shows, which is what the other products hold, with all of it computed."""
    steps = steps_of(beside)
    if REGIONS.name in steps:
        results.labels(part(progress, 0, 0.4))
    if CONTOURS.name in steps:
        results.grouped(part(progress, 0.4, 0.7))
    if not results.is_on_demand:
        results.edges(part(progress, 0.7, 1))
    return (EDGES.name, *steps)


def block_shape(detector: Detector) -> tuple[int, int]:
    """Whole chunks of a stored map, so that no two blocks write to one chunk."""
    side = max(detector.tile // CHUNK, 1) * CHUNK
    return side, side


def detect_block(detector: Detector, maps: Maps, window: Window) -> list[FloatImage]:
    edges = detector.detect(window)
    return [edges.thin if product == EDGES else edges.probability for product in maps]


def _can_stream(results: Results, products: Collection[Product]) -> bool:
    inputs = results.inputs
    if steps_of(products) or inputs.settings.detect.volume or inputs.area or inputs.model is None:
        return False
    # An analysis keeps the maps of an image that is in memory, and streaming would detect them a second time.
    return results.is_on_demand if ANALYSIS in products else results.known("detected") is None


def _stream_maps(results: Results, outputs: Mapping[Path, Product], fill: Fill, progress: Progress) -> None:
    detector, geometry = results.detector(), results.inputs.calibration.for_file(results.inputs.window)
    with ExitStack() as files:
        maps = {
            product: files.enter_context(new_image(path, detector.shape, geometry, part(progress, 0.9, 1)))
            for path, product in outputs.items()
        }
        fill(detector, maps, part(progress, 0, 0.9))


def _fill_here(detector: Detector, maps: Maps, progress: Progress) -> None:
    window, block = whole(detector.shape), block_shape(detector)
    fill_by_tiles(
        list(maps.values()), lambda tile: detect_block(detector, maps, tile), window, block, progress, "Detecting"
    )
