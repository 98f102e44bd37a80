"""Making one input's result files."""

from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from math import prod
from pathlib import Path

import numpy as np

from ..core.arrays import FloatImage, ImageLike, Window
from ..core.errors import SketchEdgesError
from ..core.image.planes import MAX_PIXELS_IN_MEMORY
from ..core.progress import Progress, part
from ..core.tiling import fill_by_tiles, whole
from ..edges.detection.detector import Detector
from ..io.geometry import CHUNK, unit_text
from ..io.images import ImageFile, new_image, write_image
from .job import Job

MAX_UNSTREAMED_PIXELS = 2**25

Maps = Mapping[str, ImageLike]
"""Arrays by product: "edges", "probability" or both."""

Fill = Callable[[Detector, Maps, Progress], None]


def make_products(
    job: Job, file: ImageFile, name: str, outputs: Mapping[Path, str], progress: Progress, fill: Fill | None = None
) -> None:
    """Write each product to its path. Maps alone are streamed, by this machine's threads unless `fill` does it."""
    shape = file.planes(job.channels or (0,)).shape
    if not job.needs_whole_image and (fill or prod(shape) > MAX_UNSTREAMED_PIXELS):
        _stream_maps(job, file, outputs, fill or _fill_here, progress)
        return
    _require_room(job, shape, outputs.values())
    maps = _detect_whole(job, file, part(progress, 0, 0.6))
    geometry = file.geometry.without_channels()
    for path, product in outputs.items():
        if product in maps:
            write_image(path, maps[product], geometry, progress=part(progress, 0.6, 0.6))
    if paths := [path for path, product in outputs.items() if product == "regions"]:
        _save_regions(job, file, maps["probability"], paths, part(progress, 0.6, 0.8))
    if paths := [path for path, product in outputs.items() if product == "contours"]:
        _save_contours(job, file, name, maps["edges"], paths, part(progress, 0.8, 1))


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


def _detector(job: Job, file: ImageFile) -> Detector:
    try:
        return Detector.prepare(file.planes(job.channels), job.model, job.detect, channels=job.channels)
    except SketchEdgesError as error:
        if "C" not in file.axes or job.channels:
            raise
        raise SketchEdgesError(f"{error} To read the first alone, set --channels 0.") from error


def _require_room(job: Job, shape: tuple[int, ...], products: Collection[str]) -> None:
    """Refuse now what a later step would refuse after the detection."""
    limits = [(shape, MAX_PIXELS_IN_MEMORY)]
    if "regions" in products:
        from ..regions.hierarchy import MAX_BLOCK_PIXELS

        limits.append((shape[-3:] if job.detect.volume else shape[-2:], MAX_BLOCK_PIXELS))
    if "contours" in products:
        from ..grouping.pipeline import MAX_PLANE_PIXELS

        limits.append((shape[-2:], MAX_PLANE_PIXELS))
    for sides, limit in limits:
        if prod(sides) > limit:
            raise SketchEdgesError(
                f"Contours, regions and volumes are made in memory, here of at most {limit:,} pixels, but this is "
                f"{' × '.join(map(str, sides))}. Crop or split it, or ask for the maps alone, plane by plane."
            )


def _stream_maps(job: Job, file: ImageFile, outputs: Mapping[Path, str], fill: Fill, progress: Progress) -> None:
    detector, geometry = _detector(job, file), file.geometry.without_channels()
    with ExitStack() as files:
        maps = {
            product: files.enter_context(new_image(path, detector.shape, geometry, part(progress, 0.9, 1)))
            for path, product in outputs.items()
        }
        fill(detector, maps, part(progress, 0, 0.9))


def _detect_whole(job: Job, file: ImageFile, progress: Progress) -> dict[str, FloatImage]:
    if not job.detect.volume:
        edges = _detector(job, file).detect(progress=progress)
        return {"edges": edges.thin, "probability": edges.probability}
    from ..edges.detection.volumes import detect_volume

    depth, detector = _depth_axis(file), _detector(job, file)
    probability, thin = detect_volume(detector, _voxel_size(file), progress, depth)
    return {"edges": thin, "probability": probability}


def _depth_axis(file: ImageFile) -> int:
    axes = file.geometry.without_channels().axes
    if (depth := axes.find("Z") if "Z" in axes else axes.rfind("Q")) < 0:
        raise SketchEdgesError(f"A volume needs a Z axis, but the axes are {file.axes}. Drop --volume, or set --axes.")
    return depth


def _voxel_size(file: ImageFile) -> tuple[float, ...]:
    return (file.spacing[_depth_axis(file)], *file.spacing[-2:])


def _save_regions(job: Job, file: ImageFile, probability: FloatImage, paths: list[Path], progress: Progress) -> None:
    from ..io.tables import write_table
    from ..regions import find_regions, measure_regions

    volume = job.detect.volume
    depth, last, spacing = (_depth_axis(file), -3, _voxel_size(file)) if volume else (0, 0, file.spacing)
    walls = np.moveaxis(probability, depth, last)
    labels = find_regions(walls, settings=job.region, volume=volume, spacing=spacing, progress=progress)
    for path in paths:
        if path.suffix == ".csv":
            table = measure_regions(labels, spacing=spacing, volume=volume)
            write_table(path, {**table, "unit": [unit_text(file.unit, spacing)] * len(table["label"])})
        else:
            write_image(path, np.moveaxis(labels, last, depth), file.geometry.without_channels(), labels=True)


def _save_contours(
    job: Job, file: ImageFile, name: str, thin: FloatImage, paths: list[Path], progress: Progress
) -> None:
    from ..grouping import group_contours, select_contours
    from ..io.contours import write_contours

    contours = group_contours(thin, settings=job.group, spacing=file.spacing, progress=progress)
    kept, stack = select_contours(contours, job.contour_filter), file.geometry.without_channels().axes[:-2]
    for path in paths:
        write_contours(path, kept, thin.shape, spacing=file.spacing, unit=file.unit, name=name, axes=stack)
