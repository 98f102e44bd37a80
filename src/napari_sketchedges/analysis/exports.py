"""Writing results as files for other programs. The docks, batches and the API all go through here."""

from pathlib import Path

from ..core.arrays import Table
from ..core.errors import SketchEdgesError
from ..core.progress import Progress, part, silent
from ..io.images import write_image
from ..io.tables import write_table
from .results import Results

TABLES = {
    "regions": Results.region_table,
    "walls": lambda results, progress: results.walls(progress).table,
    "grains": lambda results, progress: results.grain_size(progress).table,
    "lines": lambda results, progress: results.lines(progress).table,
}
PRODUCTS = ("edges", "probability", "contours", *TABLES)


def export(results: Results, product: str, path: str | Path, progress: Progress = silent) -> None:
    """Write one of `PRODUCTS`, in the format that the file's suffix asks for."""
    if product not in PRODUCTS:
        raise SketchEdgesError(f"product must be one of {', '.join(PRODUCTS)}, not {product!r}.")
    path, inputs = Path(path).expanduser(), results.inputs
    geometry, computing, writing = inputs.calibration.geometry, part(progress, 0, 0.9), part(progress, 0.9, 1)
    suffix, unit = path.suffix.lower(), inputs.calibration.unit_text
    inputs.require_not_image(path)
    if product == "contours":
        from ..io.contours import write_contours

        write_contours(
            path,
            results.contours(computing),
            inputs.image.shape,
            spacing=geometry.spacing,
            unit=geometry.unit,
            name=inputs.name,
            axes=geometry.axes[:-2],
            image_path=inputs.source.path if inputs.source else None,
        )
    elif product in TABLES and suffix == ".csv":
        table: Table = TABLES[product](results, computing)
        # The columns of grains name their own units.
        write_table(path, table if product == "grains" else {**table, "unit": [unit] * len(table["centroid_x"])})
    elif product == "regions" and suffix in (".zip", ".geojson"):
        from ..io.regions import write_outlines

        labels, depth = (
            results.labels(computing),
            inputs.calibration.depth_axis if inputs.settings.detect.volume else None,
        )
        write_outlines(
            path, labels, results.region_table(), inputs.window, inputs.image.shape, geometry.axes, depth, unit
        )
    elif product == "regions":
        labels = results.labels(computing)
        write_image(path, labels, inputs.calibration.for_file(inputs.window), labels=True, progress=writing)
    elif product in TABLES:
        raise SketchEdgesError(f'The table of {product} is saved as .csv, but the name is "{path.name}".')
    else:
        edges = results.edges(computing)
        values = edges.thin if product == "edges" else edges.probability
        write_image(path, values, inputs.calibration.for_file(inputs.window), progress=writing)
