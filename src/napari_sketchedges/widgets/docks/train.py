"""The Train dock."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from magicgui.widgets import LineEdit
from napari.components import ViewerModel

from ...core.errors import SketchEdgesError
from ...core.progress import Progress
from ...core.settings.training import TrainSettings
from ...edges.detection.pipeline import detect_edges
from ...edges.model import Model
from ...edges.model_file import SUFFIX, save_model
from ...edges.tokens.montage import token_montage
from ...edges.training.pipeline import train
from ...io.datasets import read_dataset, write_dataset
from ..controls.library import LIBRARY, open_model_button
from ..controls.panel import Panel
from ..controls.pickers import ImagePicker
from ..controls.picture import Picture
from ..controls.status import note
from ..hooks.readers import dataset_layers
from ..layers.annotating import pairs
from ..layers.lessons import Lesson
from ..layers.notes import notes
from .live import Fitted, LivePreview
from .next_stroke import Guide
from .painting import Painter

DEFAULT_TITLE = "My boundaries"


class TrainWidget(Panel):
    """Learns what a boundary is from what the user paints."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose an image, press Boundary, and paint along a few of its boundaries.")
        self.image = ImagePicker(self)
        self.painter = painter = Painter(self, self.image)
        self.live = LivePreview(self, self._lesson, self.image.source)
        self.guide = Guide(self, self.live, self._lesson, self.image.source)
        self.pairs = note()
        self.title = LineEdit(label="Name", value=DEFAULT_TITLE, tooltip="What the model is called in Detect.")
        self.run = self.button("Train", "Fit the full model to every annotated image.", self._start, main=True)
        self.save_model_button = self.button("Save model…", "Write the trained model to a file.", self._ask_model)
        self.open_model_button = open_model_button(self)
        self.save_button = self.button(
            "Save annotations…", "Keep them, with their images, in a folder.", self._ask_save
        )
        self.open_button = self.button("Open annotations…", "Go on from a saved folder.", self._ask_open)
        self.tokens_button = self.button("Show tokens", "The boundary shapes that the model knows.", self._show_tokens)
        self.tokens = Picture()

        self.add_row(painter.annotation.box, painter.new, label="Annotation")
        self.add(painter.kind)
        self.add_row(painter.boundary, painter.background, painter.erase)
        self.add_row(painter.accept_edges, painter.accept_contours)
        self.add_row(self.live.enabled, self.live.doubt)
        self.add(self.guide.button, self.title)
        self.form = self.add_form(TrainSettings, advanced=True)
        self.add(self.pairs, self.run)
        self.add_row(self.save_model_button, self.open_model_button)
        self.add_row(self.save_button, self.open_button)
        self.add(self.tokens_button, self.tokens, advanced=True)

        self._files = self.new_runner()
        painter.changed.connect(self._on_pairs)
        self.viewer.layers.events.renamed.connect(self._on_pairs)
        for signal in (self.image.changed, painter.kind_changed, self.form.changed):
            signal.connect(self.live.refresh)
        self.stale_when(self.image.channels_changed, painter.kind_changed, self.form.changed)
        self._on_pairs()
        self.warm_up(warm_up)

    @property
    def busy(self) -> bool:
        return super().busy or self.live.busy

    def stop(self) -> None:
        self.live.enabled.value = False
        super().stop()

    def save_model(self, path: str | Path) -> str:
        save_model(self._trained(), path)
        return f'Saved "{path}". Drop it on the window to use it again, or give it to Batch.'

    def save_annotations(self, folder: str | Path) -> None:
        lesson = self._lesson()
        self._files.start(
            "Saving annotations",
            lambda progress: write_dataset(folder, lesson.dataset(), progress=progress),
            lambda _: f'Saved the annotations and their images in "{folder}".',
        )

    def open_annotations(self, folder: str | Path) -> None:
        def add(layers: list) -> str:
            for data, attributes, kind in layers:
                getattr(self.viewer, f"add_{kind}")(data, **attributes)
            return "Opened. Go on painting, or press Train."

        self._files.start("Reading", lambda progress: dataset_layers(read_dataset(folder, progress=progress)), add)

    def _lesson(self) -> Lesson:
        return Lesson.of(self.viewer, self.form.value)

    def _on_pairs(self) -> None:
        found = pairs(self.viewer)
        names = ", ".join(dict.fromkeys(f'"{image.name}"' for image, _ in found))
        self.pairs.value = f"Learns from {names if len(names) < 80 else f'{len(found)} annotations'}."
        self.pairs.native.setVisible(bool(found))
        for _, layer in found:
            # A folder that was saved as complete is trained on as it was.
            if notes(layer).pop("complete", False):
                self.form["complete"].value = True
        self.live.watch_pairs()

    def _start(self) -> None:
        lesson, title = self._lesson(), self.title.value.strip() or DEFAULT_TITLE

        def work(progress: Progress) -> Fitted:
            return Fitted(lesson.checksum(), replace(lesson.fit(progress), title=title))

        self.jobs.start("Training", work, self._offer, lesson.layers)

    def _offer(self, fitted: Fitted) -> str:
        LIBRARY.add_trained(fitted.model)
        self.live.show_model(fitted)
        return f'Trained "{fitted.model.title}". It is now chosen in Detect and in Batch. Save it to keep it.'

    def _trained(self) -> Model:
        if (model := LIBRARY.last_trained) is None:
            raise SketchEdgesError("There is no trained model yet. Paint, and press Train.")
        return model

    def _show_tokens(self) -> str:
        model = LIBRARY.entries[LIBRARY.newest].model
        self.tokens.show_pixels(token_montage(model.forest.tokens))
        self.reveal(self.tokens)
        return f'The {len(model.forest.tokens)} tokens of "{model.title}".'

    def _ask_model(self) -> str | None:
        path = self.ask_to_save("Save the model", self._trained().title, {SUFFIX: "Model"})
        return self.save_model(path) if path else None

    def _ask_save(self) -> None:
        self._lesson()
        if folder := self.ask_for_folder("Save the annotations in"):
            self.save_annotations(folder)

    def _ask_open(self) -> None:
        if folder := self.ask_for_folder("Open a folder of annotations"):
            self.open_annotations(folder)


def warm_up() -> None:
    """Train on a toy, which compiles every kernel that the first real stroke would wait for."""
    image = np.random.default_rng(0).random((64, 64), np.float32)
    image[:, 32:] += 1
    strokes = np.zeros((64, 64), np.uint8)
    strokes[:, 31:34], strokes[:, 8:12] = 1, 2
    detect_edges(image, train(image, strokes, settings=TrainSettings(quality="preview")))
