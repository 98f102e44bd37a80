"""Making one input's result files."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from math import prod
from pathlib import Path

from ..analysis.exports import export
from ..analysis.results import Results
from ..analysis.stages import require_room
from ..core.arrays import FloatImage, ImageLike, Window
from ..core.progress import Progress, part
from ..core.tiling import fill_by_tiles, whole
from ..edges.detection.detector import Detector
from ..io.geometry import CHUNK
from ..io.images import ImageFile, new_image
from .job import Job

MAX_UNSTREAMED_PIXELS = 2**25

Maps = Mapping[str, ImageLike]
"""Arrays by product: "edges", "probability" or both."""

Fill = Callable[[Detector, Maps, Progress], None]


def make_products(
    job: Job, file: ImageFile, name: str, outputs: Mapping[Path, str], progress: Progress, fill: Fill | None = None
) -> None:
    """Write each product to its path. Maps alone are streamed, by this machine's threads unless `fill` does it."""
    results = job.analyse(file).results
    if not job.needs_whole_image and (fill or prod(results.inputs.image.shape) > MAX_UNSTREAMED_PIXELS):
        _stream_maps(results, outputs, fill or _fill_here, progress)
        return
    for product in {"regions", "contours"} & {*outputs.values()}:
        require_room(results.inputs, product)
    results.edges(part(progress, 0, 0.6))
    for path, product in outputs.items():
        export(results, product, path, part(progress, 0.6, 1))


def block_shape(detector: Detector) -> tuple[int, int]:
    """Whole chunks of a stored map, so that no two blocks write to one chunk."""
    side = max(detector.tile // CHUNK, 1) * CHUNK
    return side, side


def detect_block(detector: Detector, maps: Maps, window: Window) -> list[FloatImage]:
    edges = detector.detect(window)
    return [edges.thin if product == "edges" else edges.probability for product in maps]


def _fill_here(detector: Detector, maps: Maps, progress: Progress) -> None:
    window, block = whole(detector.shape), block_shape(detector)
    fill_by_tiles(
        list(maps.values()), lambda tile: detect_block(detector, maps, tile), window, block, progress, "Detecting"
    )


def _stream_maps(results: Results, outputs: Mapping[Path, str], fill: Fill, progress: Progress) -> None:
    detector, geometry = results.detector(), results.inputs.calibration.for_file(results.inputs.window)
    with ExitStack() as files:
        maps = {
            product: files.enter_context(new_image(path, detector.shape, geometry, part(progress, 0.9, 1)))
            for path, product in outputs.items()
        }
        fill(detector, maps, part(progress, 0, 0.9))
