"""Writing results as files for other programs. The docks, batches and the API all go through here."""

from pathlib import Path

from ..core.errors import SketchEdgesError
from ..core.progress import Progress, part, silent
from ..io.geometry import unit_text
from ..io.images import write_image
from .results import Results

PRODUCTS = ("edges", "probability", "regions", "contours")


def export(results: Results, product: str, path: str | Path, progress: Progress = silent) -> None:
    """Write one of `PRODUCTS`, in the format that the file's suffix asks for."""
    if product not in PRODUCTS:
        raise SketchEdgesError(f"product must be one of {', '.join(PRODUCTS)}, not {product!r}.")
    path, inputs = Path(path), results.inputs
    geometry, computing, writing = inputs.calibration.geometry, part(progress, 0, 0.9), part(progress, 0.9, 1)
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
    elif product == "regions" and path.suffix.lower() == ".csv":
        from ..io.tables import write_table

        table = results.region_table(computing)
        unit = unit_text(geometry.unit, geometry.spacing)
        write_table(path, {**table, "unit": [unit] * len(table["label"])})
    elif product == "regions":
        labels = results.labels(computing)
        write_image(path, labels, inputs.calibration.for_file(inputs.window), labels=True, progress=writing)
    else:
        edges = results.edges(computing)
        values = edges.thin if product == "edges" else edges.probability
        write_image(path, values, inputs.calibration.for_file(inputs.window), progress=writing)
