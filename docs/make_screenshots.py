"""Do the tutorials' jobs in a real window, and save their pictures in docs/images.

Run it with `xvfb-run -a -s "-screen 0 1400x900x24" python docs/make_screenshots.py`.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from scipy import ndimage as ndi
from skimage.draw import line

from napari_sketchedges.core.arrays import Array
from napari_sketchedges.synthetic import sample_cells
from napari_sketchedges.widgets.launch import PLUGIN, open_viewer
from napari_sketchedges.widgets.layers.canvas import canvas_of
from napari_sketchedges.widgets.workspace.topics import GRAINS

FOLDER = Path(__file__).resolve().parent / "images"
LARGEST_FILE = 400_000


class Stage:
    def __init__(self) -> None:
        self.viewer, self.workbench = open_viewer()
        self.viewer.theme = "dark"
        self.viewer.window.resize(1366, 720)

    def open(self, path: str) -> None:
        # napari frees a layer's textures in whichever OpenGL context is current, which can crash Mesa.
        canvas_of(self.viewer).makeCurrent()
        self.viewer.layers.clear()
        autosaver = self.workbench.open("Detect").workspace.autosaver
        QTest.qWait(500)
        autosaver.discard([work for offer in autosaver.offers for work in offer])
        self.viewer.open(path, plugin=PLUGIN)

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


def photograph(stage: Stage) -> None:
    dock = stage.workbench.open("Detect")
    stage.wait(dock)
    stage.viewer.reset_view()
    stage.press(dock)
    stage.shoot("detect")
    dock = stage.workbench.open("Contours")
    dock.filter["strongest"].value = 20
    stage.press(dock)
    stage.shoot("contours")


def cells(stage: Stage) -> None:
    image = sample_cells().image
    movie = np.stack([image[3 * frame :, 2 * frame :][:440, :480] for frame in range(5)])
    about = {"axes": "TYX", "unit": "um"}
    tifffile.imwrite("synthetic.tif", (4095 * movie).astype(np.uint16), imagej=True, resolution=(4, 4), metadata=about)
    stage.open("synthetic.tif")
    dock = stage.workbench.open("Detect")
    dock.models.box.value, dock.with_regions.value = "membranes", True
    stage.press(dock)
    stage.shoot("cells")
    regions = stage.workbench.open("Regions")
    stage.press(regions, regions.proofreader.next)
    # A doubt at the border would leave half of the picture empty.
    while not all(80 < at < 400 for at in stage.viewer.layers["synthetic marks"].data[0, 1:]):
        stage.press(regions, regions.proofreader.next)
    stage.shoot("proofread")
    dock.with_regions.value = False
    regions.proofreader.take(None)
    stage.viewer.reset_view()
    dock = stage.workbench.open("Measure")
    stage.wait(dock)
    stage.press(dock, dock.colour)
    dock.table.sort_by("area", descending=True)
    dock.table.select(dock.table.order[2:3])
    stage.shoot("measure")
    stage.press(dock, dock.colour)


def synthetic_grains(seed: int) -> tuple[Array, Array, Array]:
    """An etched section with scratches and pits, its grains, and their boundaries."""
    rng = np.random.default_rng(seed)
    labels, walls = (np.rot90(each, seed)[:360, :420] for each in sample_cells()[1:])
    marks = rng.random(labels.shape) < 0.002
    for start, end in rng.integers(0, len(marks), (3, 2)):
        marks[line(start, 0, end, marks.shape[1] - 1)] = True
    etch = ndi.gaussian_filter(walls * 1.0, 1) * ndi.gaussian_filter(rng.random(labels.shape) * 1.0, 1) * 1.6
    shade = rng.uniform(0.55, 0.9, labels.max() + 1)[labels] * (1 - etch) * (1 - ndi.gaussian_filter(marks * 0.9, 0.9))
    image = shade[..., None] * (250, 225, 185) + rng.normal(0, 4, labels.shape)[..., None]
    return image.clip(0, 255).astype(np.uint8), labels, walls


def grains(stage: Stage) -> None:
    Path("micrographs").mkdir()
    for seed in range(4):
        size = {"imagej": True, "resolution": (1.25, 1.25), "metadata": {"unit": "um"}}
        tifffile.imwrite(f"micrographs/synthetic {seed}.tif", synthetic_grains(seed)[0], **size)
    stage.open("micrographs/synthetic 1.tif")
    dock = stage.workbench.open("Measure")
    stage.press(dock, dock.topics[GRAINS])
    for seed in (1, 2, 3):
        if seed > 1:
            stage.viewer.open(f"micrographs/synthetic {seed}.tif", plugin=PLUGIN)
        stage.press(dock)
    stage.press(dock, dock.pool)
    stage.shoot("grain-size")

    walls = synthetic_grains(0)[2]
    stage.open("micrographs/synthetic 0.tif")
    dock = stage.workbench.open("Train")
    stage.press(dock, dock.painter.tracer.button)
    canvas, (rows, columns) = canvas_of(stage.viewer), np.nonzero(walls)
    for step, place in enumerate(((100, 70), (150, 160), (200, 250), (230, 340))):
        nearest = np.hypot(rows - place[0], columns - place[1]).argmin()
        world, camera = (
            stage.viewer.layers[0].data_to_world((rows[nearest], columns[nearest])),
            stage.viewer.scene.camera,
        )
        down, right = np.rint(np.subtract(world, camera.center[-2:]) * camera.zoom).astype(int).tolist()
        QTest.mouseMove(canvas, at := canvas.rect().center() + QPoint(right, down))
        if step < 3:
            QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=at)
        stage.wait(dock)
    stage.shoot("trace")
    QTest.keyClick(canvas, Qt.Key.Key_Escape)
    stage.press(dock, dock.painter.boundary)
    strokes, painted = stage.viewer.layers.selection.active, np.zeros(walls.shape, bool)
    painted[30:120, 40:160] = painted[220:300, 270:380] = True
    strokes.data_setitem(np.nonzero(ndi.binary_dilation(walls) & painted), 1)
    strokes.data_setitem(np.nonzero((ndi.distance_transform_edt(~walls) > 7) & painted), 2)
    stage.wait(dock)
    stage.shoot("train")
    dock.title.value = "Grains"
    stage.press(dock)

    stage.open("micrographs/synthetic 1.tif")
    stage.press(stage.workbench.open("Detect"))
    placed = {"scale": stage.viewer.layers[0].scale, "units": stage.viewer.layers[0].units}
    stage.viewer.add_labels(synthetic_grains(1)[1].astype(np.uint16), name="true grains", visible=False, **placed)
    dock = stage.workbench.open("Evaluate")
    dock.kind.value, dock.form["tolerance_px"].value = "regions", 3
    stage.press(dock)
    stage.shoot("evaluate")

    dock = stage.workbench.open("Batch")
    dock.inputs.value, dock.folder.value, dock.outputs["regions"].value = "micrographs", "results", True
    stage.press(dock)
    stage.open("micrographs/synthetic 3.tif")
    stage.viewer.open("results/synthetic 3_regions.tif", plugin=PLUGIN, opacity=0.4)
    stage.workbench.open("Batch")
    stage.shoot("batch")


def main() -> None:
    with TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder  # No unsaved work of whoever runs this is shown.
        stage = Stage()
        os.chdir(folder)
        for tutorial in (photograph, cells, grains):
            tutorial(stage)
        os.chdir(FOLDER)
        stage.workbench.open("Detect").workspace.close()
    stage.viewer.close()


if __name__ == "__main__":
    main()
