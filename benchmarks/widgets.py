"""The docks in a real window: the time from a press to the result on screen, and the longest stall meanwhile.

It needs a display: `xvfb-run -a -s "-screen 0 1400x900x24" python -m benchmarks.widgets [PART...]`.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
import tifffile
import zarr
from qtpy.QtCore import QEvent, QEventLoop, QPoint, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from skimage import data
from skimage.segmentation import expand_labels

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array
from napari_sketchedges.synthetic import generate_cells
from napari_sketchedges.widgets.launch import PLUGIN, open_viewer
from napari_sketchedges.widgets.layers.canvas import canvas_of

from .common import load_peer, load_task, median_seconds, print_table

Row = tuple[str, str, float, float | str, str]
SIDES = (512, 2048)


class Window:
    """napari with the plugin's dock, and a heartbeat that notices when the GUI thread is held up."""

    def __init__(self) -> None:
        self.viewer, self.workbench = open_viewer()
        self.viewer.window.resize(1366, 768)
        # An automatic scale would shrink some inputs, and flatter their times.
        self.workbench.open("Detect").workspace.adjust(se.DetectSettings(scale=1))

    def tab(self, name: str) -> Any:
        """Open a tab, and let its kernels compile."""
        panel = self.workbench.open(name)
        self.run(lambda: None, lambda: panel.busy or panel.status.notice.visible)
        QTest.qWait(150)
        self.run(lambda: None, lambda: panel.status.notice.visible)
        QTest.qWait(250)
        return panel

    def clear(self) -> None:
        # napari frees a layer's textures in whichever OpenGL context is current, which can crash Mesa.
        canvas_of(self.viewer).makeCurrent()
        self.viewer.layers.clear()

    def show(self, image: Array) -> None:
        self.clear()
        self.viewer.add_image(image, name="image")

    def flip_image(self) -> None:
        layer = self.viewer.layers["image"]
        layer.data = layer.data[::-1]

    def run(self, action: Callable[[], object], busy: Callable[[], bool]) -> tuple[float, float, int]:
        """Return the seconds until the canvas has been redrawn, the longest stall, and the most memory in use."""
        QApplication.processEvents()
        loop, timer, process = QEventLoop(), QTimer(), psutil.Process()
        beats, memory = [time.perf_counter()], [process.memory_info().rss]

        def beat() -> None:
            beats.append(time.perf_counter())
            if len(beats) % 10 == 0:
                memory.append(process.memory_info().rss)
            if not busy():
                loop.quit()

        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(beat)
        timer.start(4)
        action()
        loop.exec()
        timer.stop()
        QApplication.processEvents()  # This paints the canvas.
        beats.append(time.perf_counter())
        return beats[-1] - beats[0], float(np.diff(beats).max()), max(memory)

    def row(self, job: str, size: str, panel: Any, action: Callable[[], object] | None = None, repeats: int = 3) -> Row:
        runs = [self.run(action or panel.run.native.click, lambda: panel.busy) for _ in range(repeats)]
        if panel.status.failed:
            raise SystemExit(f"{job}: {panel.status.text}")
        seconds, stalls, memory = zip(*runs, strict=True)
        return job, size, statistics.median(seconds), max(stalls), f"{max(memory) / 2**20:,.0f}"


def photographs(side: int) -> Array:
    """A mosaic of scikit-image's photographs."""
    pieces = [image[:256, :256] for image in (data.astronaut(), data.coffee()[100:, 150:], data.chelsea()[:, 100:])]
    count = side // 256
    return np.vstack([np.hstack([pieces[(row + column) % 3] for column in range(count)]) for row in range(count)])


def detect(window: Window) -> Iterator[Row]:
    dock = window.tab("Detect")
    for model, side in [("fast", 1024), *((model, side) for model in ("fast", "accurate") for side in SIDES)]:
        window.show(photographs(side))
        dock.models.box.value, size = model, f"{side}×{side}"
        yield window.row(f"Detect, `{model}`, adding its layers", size, dock, repeats=1)
        yield window.row(f"Detect, `{model}`, on new pixels", size, dock, window.flip_image)
        if model == "accurate":
            yield window.row("Threshold slider", size, dock, lambda: nudge(dock.threshold))


def nudge(slider: Any) -> None:
    slider.value += 0.02


def steps(window: Window) -> Iterator[Row]:
    for side in SIDES:
        size, (image, labels, _) = f"{side}×{side}", generate_cells(7, (side, side), style="fluorescence")
        window.show(image)
        window.viewer.add_labels(labels.astype(np.uint16), visible=False)
        dock = window.tab("Detect")
        dock.models.box.value = "membranes"
        yield window.row("Detect, `membranes`", size, dock, repeats=1)
        yield window.row("Find regions", size, dock := window.tab("Regions"), repeats=1)
        yield window.row("Merge slider, with measurements", size, dock, lambda dock=dock: nudge(dock.form["merge"]))
        yield from edits(window, dock, size)
        yield window.row("Group contours", size, window.tab("Contours"), repeats=1)
        dock = window.tab("Evaluate")
        dock.kind.value, dock.form["tolerance_px"].value = "regions", 3
        yield window.row("Evaluate", size, dock)
        yield window.row("Thin edges", size, window.tab("Thin"), repeats=1)


def edits(window: Window, dock: Any, size: str) -> Iterator[Row]:
    """Each ends when the layer is redrawn. The measurements follow."""
    view, tools, work = dock.view, dock.proofreader, dock.view.analysis
    # Walls that share no cell, so that each edit can be made whatever the others did.
    pairs, cells = [], set()
    for doubt in work.doubts():
        sides = {work.labels[point] for point in doubt.points}
        if not doubt.joined and not sides & cells:
            pairs.append(np.array(doubt.points, float))
            cells |= sides
        if len(pairs) == 5:
            break

    def row(job: str, actions: list[Callable[[], object]]) -> Row:
        runs = []
        for action in actions:
            runs.append(window.run(action, lambda: view.is_stale or view.is_pending))
            window.run(lambda: None, lambda: dock.busy)
        if dock.status.failed:
            raise SystemExit(f"{job}: {dock.status.text}")
        seconds, stalls, memory = zip(*runs, strict=True)
        return job, size, statistics.median(seconds), max(stalls), f"{max(memory) / 2**20:,.0f}"

    def clicks(*points: Array) -> None:
        for point in points:
            tools.use(point[None], is_click=True)

    for tool, count in (("Join", 2), ("Split", 2), ("Remove", 1)):
        tools.take(tool)
        window.run(lambda: None, lambda: dock.busy)
        yield row(f"{tool}, to the redrawn layer", [partial(clicks, *pair[:count]) for pair in pairs])
    yield row("Undo", [view.undo] * len(pairs))
    tools.take(None)
    layer = view.regions.layer
    yield row("A brush stroke, taken in", [partial(layer.paint, pair[0], 1) for pair in pairs])
    yield window.row("Next doubt", size, dock, tools.next.native.click)
    window.viewer.reset_view()
    with TemporaryDirectory() as folder:
        yield window.row("Save analysis", size, dock, partial(dock.bar.save, Path(folder, "a.sketchanalysis")))


def measure(window: Window) -> Iterator[Row]:
    """Another tool's labels, so that the count of cells can be chosen."""
    for side, count in ((512, 300), (2048, 10_000), (4096, 100_000)):
        seeds = np.zeros(side * side, np.int32)
        seeds[np.random.default_rng(0).choice(seeds.size, count, replace=False)] = np.arange(1, count + 1)
        window.show(photographs(side))
        window.viewer.add_labels(expand_labels(seeds.reshape(side, side), side))
        dock, size = window.tab("Measure"), f"{count:,} cells in {side}×{side}"
        table, (cells, walls, *_) = dock.table, (button.native for button in dock.topics.values())
        yield window.row("Measure cells", size, dock, repeats=1)
        yield window.row("Sort the table", size, dock, partial(table.sort_by, "area"))
        rows = iter(np.arange(3)[:, None])
        yield window.row("A row to its cell", size, dock, lambda table=table, rows=rows: table.select(next(rows)))
        yield window.row("Select all rows", size, dock, table.selectAll, repeats=1)
        yield window.row("Copy the table", size, dock, dock.copy_button.native.click, repeats=1)
        yield window.row("Colour the cells", size, dock, dock.colour.native.click, repeats=1)
        yield window.row("Measure and show walls", size, dock, walls.click, repeats=1)
        cells.click()
        dock.colour.value = False
    window.clear()


def train(window: Window) -> Iterator[Row]:
    task = load_task("isbi2012")
    image, strokes, peer = task.train_images[0], task.strokes[0], load_peer("pixel_classifier")
    size = "×".join(map(str, image.shape))
    window.show(image)
    dock = window.tab("Train")
    dock.painter.boundary.native.click()
    window.run(lambda: None, lambda: dock.busy)
    layer = window.viewer.layers.selection.active
    pixels = np.argwhere(strokes == 2)

    def first_strokes() -> None:
        layer.data = strokes.copy()

    yield window.row("First strokes to preview", size, dock, first_strokes, repeats=1)
    places = iter(pixels[:: len(pixels) // 8])
    dock.painter.not_boundary.native.click()
    yield window.row("Stroke to redrawn preview", size, dock, lambda: layer.paint(next(places), 2), repeats=5)
    yield "Baseline: train and predict", size, median_seconds(lambda: peer.train([image], [strokes])(image), 3), "", ""
    yield window.row("Train", size, dock, repeats=2)
    yield window.row("Where to paint next", size, dock, dock.guide.button.native.click)
    window.clear()


def trace(window: Window) -> Iterator[Row]:
    """Real moves of the mouse. Each ends when the line has been painted."""
    image = np.tile(load_task("isbi2012").train_images[0], (4, 4))
    size, viewer = "×".join(map(str, image.shape)), window.viewer
    window.show(image)
    dock = window.tab("Train")
    dock.models.box.value, dock.live.enabled.value = "membranes", False
    viewer.scene.camera.zoom = 1
    yield window.row("Trace, until it is ready", size, dock, dock.painter.tracer.button.native.click, repeats=1)
    canvas = canvas_of(viewer)
    anchor = canvas.rect().center() - QPoint(200, 200)
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=anchor)
    for span in (50, 200, 400):
        places = (
            anchor + QPoint(round(span * np.cos(turn)), round(span * np.sin(turn))) for turn in np.arange(31) / 20
        )

        def move(places: Iterator[QPoint] = places) -> None:
            at, none = QPointF(next(places)), Qt.MouseButton.NoButton
            event = QMouseEvent(QEvent.Type.MouseMove, at, at, none, none, Qt.KeyboardModifier.NoModifier)
            QApplication.sendEvent(canvas, event)

        window.run(move, lambda: dock.busy)
        yield window.row(f"Trace, a move {span} px from the last click", size, dock, move, repeats=30)
    dock.painter.tracer.put_down()
    dock.live.enabled.value = True
    window.clear()


def lazy(window: Window) -> Iterator[Row]:
    side, block = 2**15, photographs(1024)[..., 1]
    with TemporaryDirectory() as folder:
        stored = zarr.create_array(Path(folder, "huge.zarr"), shape=(side, side), chunks=block.shape, dtype=np.uint8)
        for top in range(0, side, len(block)):
            stored[top : top + len(block)] = np.tile(block, (1, side // len(block)))
        window.clear()
        window.viewer.open(Path(folder, "huge.zarr"), plugin=PLUGIN)
        camera, dock = window.viewer.scene.camera, window.tab("Detect")
        camera.center, camera.zoom = (side / 2, side / 2), 1
        dock.models.box.value = "fast"
        yield window.row("First edges from a zarr at full zoom, `fast`", f"{side}×{side}", dock, repeats=1)

        def pan() -> None:
            camera.center = np.add(camera.center, (0, 0, 512))

        yield window.row("Pan by 512 px there", f"{side}×{side}", dock, pan)
        choose = partial(setattr, dock.models.box, "value", "accurate")
        yield window.row("First edges from a zarr at full zoom, `accurate`", f"{side}×{side}", dock, choose, repeats=1)
        window.clear()


def batch(window: Window) -> Iterator[Row]:
    dock = window.tab("Batch")
    dock.models.box.value, dock.outputs["overwrite"].value = "fast", True
    se.detect_edges(photographs(256), "fast")
    for count in (1, 40):
        with TemporaryDirectory() as folder:
            for index in range(count):
                tifffile.imwrite(Path(folder, f"{index}.tif"), photographs(512))
            dock.inputs.value, dock.folder.value = folder, str(Path(folder, "results"))
            yield window.row("Batch, `fast`", f"{count} of 512×512", dock, repeats=1)


PARTS = {part.__name__: part for part in (detect, train, trace, steps, measure, lazy, batch)}


def main(parts: list[str] | None = None) -> None:
    os.environ["XDG_STATE_HOME"] = (state := TemporaryDirectory()).name
    window = Window()
    rows = (row for name in parts or PARTS for row in PARTS[name](window))
    print_table(["Job", "Input", "Seconds", "Longest stall, s", "Peak memory of napari, MiB"], rows)
    workspace = window.workbench.open("Detect").workspace
    window.viewer.close()
    workspace.close()
    state.cleanup()


if __name__ == "__main__":
    main(sys.argv[1:])
