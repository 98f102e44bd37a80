"""The one object behind the docks, a batch and the command line."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from .. import measure
from ..core.areas import checked_area
from ..core.arrays import Array, ImageLike, Table, Window
from ..core.errors import SketchEdgesError, advise
from ..core.image.measuring import Spacing
from ..core.polylines import Polyline
from ..core.progress import Progress, silent
from ..core.settings.analysis import AnalysisSettings
from ..core.settings.detection import DEFAULT_MODEL
from ..core.settings.options import Settings
from ..core.sparse import Sparse
from ..core.tiling import whole
from ..edges.detection.detector import Edges
from ..edges.model import Model
from ..edges.model_file import load_model
from ..grouping.contours import Contour
from ..io.geometry import MICRON
from . import proofreading
from .calibration import pixel_size_from_bar
from .data_bar import bar_to_leave_out
from .drawings import AreaMask, Strokes
from .edits import AddContour, DropContour, Edit
from .edits.brush import region_edits, taken_labels
from .edits.edges import edge_edits
from .exports import export
from .inputs import Inputs
from .intake import first_inputs, read_placed_labels
from .proofreading import Doubt
from .results import Cache, Results


class Analysis:
    """All that a person has decided about one image, and the edges, contours and regions that follow from it.

    Results are computed when they are first asked for, and again after an input that they depend on has changed. Edits
    are inputs too, so they stay in force under other settings and other models.

    Parameters
    ----------
    image : array, path or ImageFile
        An array is taken as by `detect_edges`, and not copied, so do not change it afterwards.
        A file brings its axes and pixel size.
    model : Model, str, Path or None
        A model, the name of a bundled one, or a model file. With None, the image is another tool's edge map.
    settings : AnalysisSettings, or the settings of one step, optional
    spacing : float or sequence of float, optional
        The size of a pixel, as X, as (Y, X) or as (Z, Y, X), in place of what the file says. See `calibrate`.
    unit : str
        That of `spacing`.
    mask : array, optional
        0 where the image is left out. It has the image's spatial shape, or that of one plane.
    channel_axis, channels
        As for `detect_edges`.

    Examples
    --------
    >>> import napari_sketchedges as se
    >>> from napari_sketchedges.synthetic import sample_cells
    >>> work = se.Analysis(sample_cells().image[:128, :128], "membranes", spacing=0.25)
    >>> count = len(work.region_table["label"])
    >>> work.join((5, 5), (120, 120))
    >>> count - len(work.region_table["label"])
    1
    >>> work.save("cells.sketchanalysis")
    >>> bool((se.Analysis.open("cells.sketchanalysis").labels == work.labels).all())
    True
    """

    def __init__(
        self,
        image: Any,
        model: Model | str | Path | None = DEFAULT_MODEL,
        *,
        settings: AnalysisSettings | Settings | None = None,
        spacing: Spacing | float = None,
        unit: str = MICRON,
        mask: ImageLike | None = None,
        channel_axis: int | None = None,
        channels: Sequence[int] | None = None,
    ) -> None:
        self.listeners: list[Callable[[], object]] = []
        """Each is called after any change of the inputs."""
        self._cache: Cache = {}
        if isinstance(image, Results):
            self._inputs, self._cache = image.inputs, image.cache
            return
        self._inputs = first_inputs(image, None if model is None else load_model(model), mask, channel_axis, channels)
        if settings is not None:
            self.settings = settings
        if spacing is not None:
            self.calibrate(spacing, unit)

    # Inputs

    @property
    def inputs(self) -> Inputs:
        return self._inputs

    def update(self, **inputs: Any) -> None:
        """Replace fields of `inputs`, unchecked. The properties and methods below check what they are given."""
        self._inputs = replace(self._inputs, **inputs)
        for listener in tuple(self.listeners):
            listener()

    @property
    def shape(self) -> tuple[int, ...]:
        """The image's shape, less its channels."""
        return self._inputs.image.shape

    @property
    def model(self) -> Model | None:
        return self._inputs.model

    @model.setter
    def model(self, model: Model | str | Path) -> None:
        # A threshold means something else under another model.
        if (model := load_model(model)) is not self.model:
            self.update(model=model, settings=replace(self.settings, threshold=None))

    @property
    def settings(self) -> AnalysisSettings:
        """Assign an `AnalysisSettings`, or the settings of one step to change those alone."""
        return self._inputs.settings

    @settings.setter
    def settings(self, settings: AnalysisSettings | Settings) -> None:
        self.update(settings=self.settings.updated(settings))

    @property
    def mask(self) -> ImageLike | None:
        """False where the image is left out. `numpy.asarray` reads it whole."""
        return self._inputs.mask

    @mask.setter
    def mask(self, mask: ImageLike | None) -> None:
        self.update(mask=None if mask is None else AreaMask.of(mask, self.shape))

    @property
    def area(self) -> Window | None:
        """The part that the results cover, as slices of the last axes, or None for the whole."""
        return self._inputs.area

    @area.setter
    def area(self, area: Window | None) -> None:
        window = None if area is None else checked_area(area, self.shape)
        self.update(area=None if window == whole(self.shape) else window)

    @property
    def strokes(self) -> Array | None:
        """What was painted to train from: 1 on a boundary and 2 off it. In napari, this is the latest such layer."""
        return np.asarray(self._inputs.strokes[-1].pixels) if self._inputs.strokes else None

    @strokes.setter
    def strokes(self, strokes: ImageLike | None) -> None:
        if strokes is not None and np.shape(strokes) != self.shape:
            raise SketchEdgesError(f"Strokes must have their image's shape, {self.shape}, not {np.shape(strokes)}.")
        self.update(strokes=() if strokes is None else (Strokes(pixels=Sparse.of(np.asarray(strokes))),))

    @property
    def spacing(self) -> tuple[float, ...]:
        """The size of a pixel along each axis, in `unit`."""
        return self._inputs.calibration.geometry.spacing

    @property
    def unit(self) -> str:
        """That of lengths, or "" for pixels."""
        return self._inputs.calibration.geometry.unit

    def calibrate(self, spacing: Spacing | float, unit: str = MICRON) -> None:
        """Set the size of a pixel, as X, as (Y, X) or as (Z, Y, X).

        If the image had neither a pixel size nor a mask, a data bar along its bottom becomes the `mask`.
        """
        calibration = self._inputs.calibration.with_pixel_size(spacing, unit)
        if row := bar_to_leave_out(self._inputs, calibration.geometry.unit):
            advise(f"The data bar, from row {row} down, is left out. To choose what counts yourself, give a mask.")
            self.mask = np.broadcast_to(np.arange(self.shape[-2])[:, None] < row, self.shape[-2:])
        self.update(calibration=calibration)

    def calibrate_by_bar(self, start: Sequence[float], end: Sequence[float], length: float, unit: str = MICRON) -> None:
        """Set the size of a pixel from the two ends of a scale bar, as (row, column), and the bar's length."""
        self.calibrate(pixel_size_from_bar(start, end, length), unit)

    # Results

    @property
    def results(self) -> Results:
        """The results of the inputs as they are now, whose methods take `progress` and may run on another thread."""
        return Results(self._inputs, self._cache)

    @property
    def edges(self) -> Edges:
        """Read-only maps. They are dask arrays for a lazy image, until contours or regions have needed them whole."""
        results = self.results
        if not results.is_on_demand:
            return results.edges()
        from ..edges.detection.lazy import lazy_edges

        detector = results.detector()
        return Edges.of(lazy_edges(detector), results.threshold, detector.scale)

    @property
    def contours(self) -> list[Contour]:
        """Those that pass the filter, strongest first, and then those that were drawn."""
        return self.results.contours()

    @property
    def labels(self) -> Array:
        """The regions, as read-only int32. What is background, masked, missing or removed is 0."""
        return self.results.labels()

    @property
    def region_table(self) -> Table:
        """The columns of `measure_regions`, in `unit`."""
        return self.results.region_table()

    @property
    def contour_table(self) -> Table:
        return self.results.contour_table()

    @property
    def walls(self) -> "measure.Walls":
        """Those between the regions, as `measure_walls` gives them, in `unit`."""
        return self.results.walls()

    @property
    def grain_size(self) -> "measure.GrainSize":
        """ASTM E112's G of the regions. It needs a pixel size, and each plane of a stack is a field."""
        return self.results.grain_size()

    @property
    def lines(self) -> "measure.Lines":
        """The contours and the short edges that hang on them, as `measure_lines` measures cracks, in `unit`."""
        return self.results.lines()

    # Edits

    def join(self, a: Sequence[float], b: Sequence[float]) -> None:
        """Make one region of the two at these points, given as (row, column) or (plane, row, column)."""
        self.edit(*proofreading.joining(self.results, [a, b]))

    def join_along(self, path: ImageLike) -> None:
        """Make one region of all that a path through some points crosses."""
        self.edit(*proofreading.joining_along(self.results, path))

    def split(self, a: Sequence[float], b: Sequence[float]) -> None:
        """Part the region that holds both points, along the best wall between them."""
        self.edit(*proofreading.splitting(self.results, a, b))

    def split_along(self, path: ImageLike) -> None:
        """Part a region along the best wall near a rough line, which is a path through some points of one plane."""
        self.edit(*proofreading.splitting_along(self.results, path))

    def remove(self, point: Sequence[float]) -> None:
        """Make background of the region at a point."""
        self.edit(*proofreading.removing(self.results, point))

    def doubts(self) -> Iterator[Doubt]:
        """The walls that may have been kept or merged away by mistake, most doubtful first, less the settled ones."""
        return proofreading.open_doubts(self.results)

    def answer(self, doubt: Doubt, is_wall: bool) -> None:
        """Settle a doubt."""
        self.edit(*proofreading.answering(self.results, doubt, is_wall))

    def learn(self, *others: "Analysis", progress: Progress = silent) -> Model:
        """Train a model on the corrected regions of this and any other analyses, for the next images."""
        from .learning import learn_from_corrections

        return learn_from_corrections([work.results for work in (self, *others)], progress)

    def paint(self, where: ImageLike, label: int) -> None:
        """Give a label to the pixels where a mask of the results' shape is true, as a brush does. 0 erases."""
        if not isinstance(label, int | np.integer) or not 0 <= label < 2**31:
            raise SketchEdgesError(f"A label is a whole number from 0 up, not {label!r}.")
        before = self.labels
        after = np.where(self._like(before, where), np.int32(label), before)
        self.edit(*region_edits(before, after, self.results.origin.tolist(), self.shape))

    def paint_edges(self, where: ImageLike, boundary: bool = True) -> None:
        """Draw edges where a mask of the results' shape is true or, if they are no `boundary`, erase those there."""
        edges = self.results.edges()
        before = edges.thin >= np.float32(edges.threshold)
        where = self._like(before, where)
        # A drawn pixel is certain even where an edge was already shown.
        before, after = (before & ~where, before | where) if boundary else (before, before & ~where)
        self.edit(*edge_edits(before, after, self.results.origin.tolist(), self.shape))

    def drop_contour(self, contour: Contour) -> None:
        """Delete one of `contours`."""
        self.edit(DropContour(Polyline(points=contour.points, closed=contour.closed, plane=contour.plane)))

    def add_contour(self, points: ImageLike, *, closed: bool = False, plane: Sequence[int] = ()) -> None:
        """Add a contour through (n, 2) rows and columns, in one `plane` of a stack."""
        points = np.array(points, float)
        if points.ndim != 2 or points.shape[1] != 2 or len(points) < 2:
            raise SketchEdgesError(f"A contour is two or more (row, column) points, not an array of {points.shape}.")
        for point in points:
            proofreading.pixel_at(self.results, (*plane, *point))
        self.edit(AddContour(Contour.along(Polyline(points=points, closed=closed, plane=tuple(plane)), label=0)))

    def take_labels(self, labels: ImageLike | str | Path, origin: Sequence[int] | None = None) -> None:
        """Take saved labels, or another tool's, as the regions. Later edits apply to them, and `undo` drops them.

        `origin` places labels that cover only a part of the image. A file that this package saved knows its own.
        """
        if isinstance(labels, str | Path):
            labels, saved = read_placed_labels(labels, self._inputs)
            origin = saved if origin is None else origin
        self.edit(taken_labels(labels, origin, self.shape))

    def edit(self, *edits: Edit) -> None:
        """Make some edits as one step, which `undo` takes back together."""
        if edits:
            self.update(steps=(*self._inputs.steps, edits), undone=())

    def undo(self) -> bool:
        """Drop the last step. Return whether there was one."""
        steps, undone = self._inputs.steps, self._inputs.undone
        if steps:
            self.update(steps=steps[:-1], undone=undone + steps[-1:])
        return bool(steps)

    def redo(self) -> bool:
        """Bring back the step that was last undone. Return whether there was one."""
        steps, undone = self._inputs.steps, self._inputs.undone
        if undone:
            self.update(steps=steps + undone[-1:], undone=undone[:-1])
        return bool(undone)

    # Files

    def export(self, product: str, path: str | Path, *, progress: Progress = silent) -> None:
        """Write a result for other programs, in the format that the suffix asks for.

        `product` is "edges", "probability", "regions" or "contours", or the table of "walls", "grains" or "lines".
        """
        export(self.results, product, path, progress)

    def save(self, path: str | Path, *, progress: Progress = silent) -> None:
        """Save all of it to one file. napari opens one that ends in `.sketchanalysis` when it is dropped."""
        from .file import save_analysis

        save_analysis(self.results, path, progress=progress)

    @classmethod
    def open(cls, path: str | Path, image: Any = None) -> Self:
        """Open a saved analysis.

        If its image has moved or changed, this raises `ImageNeeded`; then give the `image`, as a path or an array.
        """
        from .file import open_analysis

        return cls(open_analysis(path, image).results)

    @staticmethod
    def _like(result: Array, where: ImageLike) -> Array:
        if np.shape(where) != result.shape:
            raise SketchEdgesError(f"The pixels to paint need a mask of shape {result.shape}, not {np.shape(where)}.")
        return np.asarray(where) != 0


def segment(
    image: Any,
    model: Model | str | Path | None = DEFAULT_MODEL,
    *,
    settings: AnalysisSettings | Settings | None = None,
    spacing: Spacing | float = None,
    mask: ImageLike | None = None,
    channel_axis: int | None = None,
    channels: Sequence[int] | None = None,
    progress: Progress = silent,
) -> Array:
    """Find the regions of an image, such as its cells or grains, as the Regions dock and `--regions` do.

    Parameters
    ----------
    image, model, settings, spacing, mask, channel_axis, channels
        As for `Analysis`.
    progress : callable, optional
        Called with the share done and the step's name. It may raise `Cancelled`.

    Returns
    -------
    int32 array
        A label from 1 up for each region, and 0 on the background and where the image is masked or missing.

    Examples
    --------
    >>> import napari_sketchedges as se
    >>> from napari_sketchedges.synthetic import sample_cells
    >>> labels = se.segment(sample_cells().image[:128, :128], "membranes")
    >>> labels.shape, bool(labels.max() > 5)
    ((128, 128), True)
    """
    work = Analysis(
        image, model, settings=settings, spacing=spacing, mask=mask, channel_axis=channel_axis, channels=channels
    )
    return work.results.labels(progress).copy()
