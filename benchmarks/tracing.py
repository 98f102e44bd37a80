"""How near the live-wire comes to the truth with few clicks: `python -m benchmarks.tracing`.

The clicks are simulated: points of the truth, moved by Gaussian noise. The baseline joins them by straight lines.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage as ndi
from scipy.spatial import KDTree
from skimage.graph import MCP_Geometric
from skimage.measure import find_contours, grid_points_in_poly, regionprops

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array, Mask
from napari_sketchedges.core.polylines import Polyline

from .common import load_task, print_table

IMAGES, STRETCHES_AN_IMAGE = 12, 20
HAND_ERROR = 1.5
"""The standard deviation of a click along each axis, in pixels."""
SMALLEST_CELL = 200

Join = Callable[[Array, Array, bool], Array]
METHODS: dict[str, Join] = {
    "straight": lambda _, clicks, closed: Polyline(points=clicks, closed=closed).samples(),
    "traced": lambda probability, clicks, closed: se.trace_boundary(probability, clicks, closed=closed),
}


def clicked(points: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    return np.clip(points + rng.normal(0, HAND_ERROR, points.shape), 0, np.subtract(shape, 1))


def stretches(truth: Mask, length: int, rng: np.random.Generator) -> Iterator[Array]:
    """Runs along the truth's skeleton, each the shortest between its ends."""
    for start in rng.choice(np.argwhere(truth), STRETCHES_AN_IMAGE):
        search = MCP_Geometric(np.where(truth, 1.0, np.inf))
        if len(ends := np.argwhere(np.abs(search.find_costs([start])[0] - length) < 1)):
            yield np.array(search.traceback(rng.choice(ends)))


def line_row(maps: list[Array], truths: list[Mask], length: int) -> list[object]:
    rng, distances = np.random.default_rng(0), {name: [] for name in METHODS}
    for probability, truth in zip(maps, truths, strict=True):
        for run in stretches(truth, length, rng):
            clicks = clicked(run[[0, -1]], truth.shape, rng)
            for name, join in METHODS.items():
                line = join(probability, clicks, False)
                distances[name].append(np.r_[KDTree(run).query(line)[0], KDTree(line).query(run)[0]])
    pooled = [np.concatenate(each) for each in distances.values()]
    figures = (figure for each in pooled for figure in (f"{each.mean():.1f}", f"{(each <= 2).mean():.0%}"))
    return [length, len(distances["traced"]), *figures]


def cell_row(maps: list[Array], truths: list[Mask], count: int) -> list[object]:
    rng, overlaps = np.random.default_rng(0), {name: [] for name in METHODS}
    for probability, truth in zip(maps, truths, strict=True):
        labels = ndi.label(~truth)[0]
        for cell in regionprops(labels):
            if cell.area < SMALLEST_CELL or not np.all((cell.coords > 0) & (cell.coords < np.subtract(truth.shape, 1))):
                continue
            inside = labels == cell.label
            rim = max(find_contours(inside, 0.5), key=len)
            clicks = clicked(rim[np.arange(count) * len(rim) // count], truth.shape, rng)
            for name, join in METHODS.items():
                found = grid_points_in_poly(truth.shape, join(probability, clicks, True)) & ~truth
                overlaps[name].append((found & inside).sum() / (found | inside).sum())
    figures = (
        f for each in overlaps.values() for f in (f"{np.median(each):.2f}", f"{np.mean(np.array(each) > 0.8):.0%}")
    )
    return [count, len(overlaps["traced"]), *figures]


def main() -> None:
    lines, cells = [], []
    for name in ("isbi2012", "crackforest"):
        task = load_task(name)
        images, truths = task.images[:IMAGES], task.truths[:IMAGES]
        for model in dict.fromkeys([se.suggest_model(images[0]).model, "membranes"]):
            maps = [se.detect_edges(image, model).probability for image in images]
            lines += [[name, f"`{model}`", *line_row(maps, truths, length)] for length in (50, 100)]
            if name == "isbi2012":
                cells += [cell_row(maps[:3], truths[:3], count) for count in (2, 4, 6)]
    figures = [f"{name}: {figure}" for name in METHODS for figure in ("mean distance, px", "within 2 px")]
    print_table(["Data", "Model", "Pixels between clicks", "Stretches", *figures], lines)
    figures = [f"{name}: {figure}" for name in METHODS for figure in ("median IoU", "IoU over 0.8")]
    print_table(["Clicks round a cell", "Cells", *figures], cells)


if __name__ == "__main__":
    main()
