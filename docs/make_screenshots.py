"""Do the tutorials' jobs in a real window, and save their pictures in docs/images.

Run it with `xvfb-run -a -s "-screen 0 1400x900x24" python docs/make_screenshots.py`.
"""

import os
from contextlib import chdir, closing
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from skimage.draw import line
from tutorials import make_data

from napari_sketchedges.widgets.launch import open_viewer
from napari_sketchedges.widgets.layers.canvas import canvas_of
from napari_sketchedges.widgets.workspace.library import LIBRARY
from napari_sketchedges.widgets.workspace.topics import GRAINS, LINES, WALLS

FOLDER = Path(__file__).resolve().parent / "images"
LARGEST_FILE = 400_000


class Window:
    """One for each tutorial, opened as `sketchedges view` opens it."""

    def __init__(self, *paths: str) -> None:
        self.viewer, self.workbench = open_viewer(paths)
        self.viewer.theme = "dark"
        self.viewer.window.resize(1366, 720)
        self.workspace = self.tab("Detect").workspace
        self.viewer.reset_view()

    def tab(self, name: str) -> Any:
        self.wait(dock := self.workbench.open(name))
        return dock

    def close(self) -> None:
        self.workspace.close()
        self.viewer.close()
        LIBRARY.own.clear()

    def press(self, dock: Any, button: Any = None) -> None:
        (button or dock.run).native.click()
        self.wait(dock)

    def wait(self, dock: Any) -> None:
        QTest.qWait(300)
        while dock.busy or dock.status.notice.visible:
            QTest.qWait(50)
        if dock.status.failed:
            raise SystemExit(dock.status.text)

    def shoot(self, name: str) -> None:
        QTest.qWait(500)
        picture = Image.fromarray(self.viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
        path = FOLDER / f"{name}.png"
        for colours in (256, 128, 64):
            # An octree keeps the rare colours of thin overlays. Dithering needs the palette to be given.
            picture.quantize(palette=picture.quantize(colours, Image.Quantize.FASTOCTREE)).save(path, optimize=True)
            if path.stat().st_size < LARGEST_FILE:
                break
        print(path.name, path.stat().st_size)


def photograph(window: Window) -> None:
    window.press(window.tab("Detect"))
    window.shoot("detect")
    dock = window.tab("Contours")
    dock.filter["strongest"].value = 20
    window.press(dock)
    window.shoot("contours")


def cells(window: Window) -> None:
    dock = window.tab("Measure")
    window.press(dock)
    window.viewer.layers["movie [0]"].visible = False  # Its green would shift the colours of the values.
    window.press(dock, dock.colour)
    dock.table.sort_by("area", descending=True)
    window.shoot("cells")
    window.press(dock, dock.topics[WALLS])
    dock.column.value = "mean_intensity_1"
    window.wait(dock)
    window.shoot("walls")
    regions = window.tab("Regions")
    window.press(regions, regions.proofreader.next)
    # Most doubts are slivers at the border, which show little.
    while not all(60 < at < 380 for at in window.viewer.layers["movie [1] marks"].data[0, 1:]):
        window.press(regions, regions.proofreader.next)
    window.shoot("proofread")


def grains(window: Window) -> None:
    dock = window.tab("Measure")
    window.press(dock, dock.topics[GRAINS])
    dock.pixel_size.set(0.5, "µm")
    window.press(dock)
    window.shoot("grain-size")


def cracks(window: Window) -> None:
    dock = window.tab("Train")
    dock.image.picker.layer, dock.models.box.value = window.viewer.layers["road 1"], "membranes"
    _trace(window, dock)
    for number in (1, 2):
        dock.image.picker.layer = window.viewer.layers[f"road {number}"]
        window.press(dock, dock.painter.boundary)
        strokes, crack = window.viewer.layers.selection.active, make_data.cracks(number)[0]
        # As a hand paints: straight from one point to the next, and beside the line.
        for start in (10, 45, 85):
            corners = crack[start : start + 21 : 5] + np.array([2, 0])
            for ends in pairwise(corners):
                _paint(strokes, *ends, label=1, width=3)
        for ends in (((30, 40), (50, 170)), ((290, 250), (270, 420))):
            _paint(strokes, *ends, label=2, width=9)
        window.wait(dock)
    window.shoot("train")
    dock.title.value = "Cracks"
    window.press(dock)
    dock = window.tab("Measure")
    dock.image.layer = window.viewer.layers["road 5"]
    window.press(dock, dock.topics[LINES])
    window.press(dock)
    _batch(window, "roads")
    window.shoot("cracks")


def nuclei(window: Window) -> None:
    dock = window.tab("Measure")
    dock.image.layer = window.viewer.layers["well 9"]
    window.wait(dock)
    window.press(dock)
    _batch(window, "nuclei")
    window.shoot("nuclei")


def _paint(strokes: Any, start: Any, end: Any, label: int, width: int) -> None:
    strokes.brush_size = width
    for pixel in zip(*line(*start, *end), strict=True):
        strokes.paint(pixel, label)


def _trace(window: Window, dock: Any) -> None:
    window.press(dock, dock.painter.tracer.button)
    canvas, camera = canvas_of(window.viewer), window.viewer.scene.camera
    for step, pixel in enumerate(make_data.cracks(1)[0][10:101:30]):
        down, right = np.rint((pixel - camera.center[-2:]) * camera.zoom).astype(int).tolist()
        QTest.mouseMove(canvas, at := canvas.rect().center() + QPoint(right, down))
        if step < 3:
            QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=at)
        window.wait(dock)
    window.shoot("trace")
    QTest.keyClick(canvas, Qt.Key.Key_Escape)
    QTest.mouseMove(canvas, QPoint(2, 2))  # napari leaves a square where the brush last was.


def _batch(window: Window, folder: str) -> None:
    dock = window.tab("Batch")
    dock.inputs.value = f"tutorial/{folder}"  # In place of the same folder's whole path.
    window.press(dock)


TUTORIALS = {
    photograph: (),
    cells: ("tutorial/movie.tif",),
    grains: ("tutorial/micrograph.png",),
    cracks: ("tutorial/roads",),
    nuclei: ("tutorial/nuclei",),
}


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        make_data.write(Path("tutorial"))
        for tutorial, paths in TUTORIALS.items():
            os.environ["XDG_STATE_HOME"] = str(Path(folder, tutorial.__name__))  # No unsaved work is on offer.
            with closing(Window(*paths)) as window:
                tutorial(window)


if __name__ == "__main__":
    main()
