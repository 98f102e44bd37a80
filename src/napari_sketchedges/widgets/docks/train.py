"""The Train dock."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from magicgui.widgets import LineEdit
from napari.components import ViewerModel

from ...analysis.file import bundled_name
from ...analysis.preview import Fitted
from ...analysis.training import TrainingSet
from ...core.memory import remembering
from ...core.progress import Progress
from ...core.settings.training import AUTOMATIC, TrainSettings
from ...edges.detection.pipeline import detect_edges
from ...edges.model import Model
from ...edges.summary import summary
from ...edges.tokens.montage import token_montage
from ...edges.training.pipeline import Trained, train
from ...io.datasets import read_dataset, write_dataset
from ..controls.analysis_bar import AnalysisBar
from ..controls.image_picker import ImagePicker
from ..controls.model_picker import ModelPicker
from ..controls.panel import Panel
from ..controls.pickers import Choice
from ..controls.picture import Picture
from ..controls.status import note
from ..controls.weights import WeightsOffer
from ..hooks.readers import add_layers, dataset_layers
from ..layers.annotating import pairs
from ..workspace.library import LIBRARY
from .live import LivePreview
from .next_stroke import Guide
from .painting import Painter

DEFAULT_TITLE = "My boundaries"
NO_BASE = "none"


class TrainWidget(Panel):
    """Learns what a boundary is from what the user paints."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose an image, press Boundary, and paint along a few of its boundaries.")
        self.image = ImagePicker(self)
        self.painter = painter = Painter(self, self.image)
        self.live = LivePreview(self)
        self.guide = Guide(self, self.live)
        self.models, self.bar = ModelPicker(self), AnalysisBar(self, undo=False)
        self.pairs = note()
        self.title = LineEdit(label="Name", value=DEFAULT_TITLE, tooltip="What the model is called in Detect.")
        self.base = Choice("Build on", "The model that your strokes improve. It is stored inside the new one.")
        self.score = note()
        self.run = self.button("Train", "Fit the full model to every annotated image.", self._start, main=True)
        self.save_button = self.button(
            "Save annotations…", "Keep them, with their images, in a folder.", self._ask_save
        )
        self.open_button = self.button("Open annotations…", "Go on from a saved folder.", self._ask_open)
        self.tokens_button = self.button("Show tokens", "The boundary shapes that the model knows.", self._show_tokens)
        self.tokens = Picture()

        self.add_row(painter.annotation.box, painter.kind, painter.new, label="Annotation")
        self.add_row(painter.boundary, painter.not_boundary, painter.erase)
        self.add_row(painter.background, painter.tracer.button, painter.accept_edges)
        self.add_row(self.live.enabled, self.live.regions, self.live.doubt)
        self.add(self.guide.button, self.title)
        self.weights = WeightsOffer(self, self._needs_weights)
        self.add(self.pairs, self.run, self.score)
        self.add_row(self.models.save_button, self.save_button)
        self.add(self.live.snapped, painter.accept_contours, self.base, advanced=True)
        self.form = self.add_form(TrainSettings, advanced=("quality",))
        self.add(self.models.box, advanced=True)
        self.add_row(self.models.open_button, self.open_button, advanced=True)
        self.add(self.tokens_button, self.tokens, advanced=True)

        self._saving, self._opening = self.new_runner(saves=True), self.new_runner()
        self.when(self.form.changed, lambda: self.workspace.adjust_training(self.form.value))
        self.when(self.base.changed, self._on_base)
        self.stale_when(painter.kind.changed, self.form.changed, self.base.changed)
        self.mirror(self._refresh)
        self.warm_up(warm_up)

    @property
    def busy(self) -> bool:
        return super().busy or self.live.busy

    def stop(self) -> None:
        self.live.enabled.value = False
        self.painter.tracer.put_down()
        super().stop()

    def save_annotations(self, folder: str | Path) -> None:
        painted = self.workspace.training_set()
        self._saving.start(
            "Saving annotations",
            lambda progress: write_dataset(folder, painted.dataset(), progress=progress),
            lambda _: self._on_saved(painted, folder),
        )

    def open_annotations(self, folder: str | Path) -> None:
        def add(layers: list) -> str:
            add_layers(self.viewer, layers)
            return "Opened. Go on painting, or press Train."

        self._opening.start("Reading", lambda progress: dataset_layers(read_dataset(folder, progress=progress)), add)

    def _on_saved(self, painted: TrainingSet, folder: str | Path) -> str:
        for view in self.workspace.views.values():
            inputs = view.analysis.inputs
            if not inputs.steps and not inputs.mask and any(inputs.strokes is own.strokes for own, _ in painted.pairs):
                self.workspace.autosaver.mark_saved(view, inputs)
        return f'Saved the annotations and their images in "{folder}".'

    def _refresh(self) -> None:
        found = pairs(self.viewer)
        names = ", ".join(dict.fromkeys(f'"{image.name}"' for image, _ in found))
        self.pairs.value = f"Learns from {names if len(names) < 80 else f'{len(found)} annotations'}."
        self.show_row(self.pairs, bool(found))
        self.form.value = self.workspace.training
        base = self.workspace.base
        key = LIBRARY.key_of(base) if isinstance(base, Model) else base or NO_BASE
        models = {key: entry.title for key, entry in LIBRARY.entries.items()}
        self.base.fill({AUTOMATIC: "The model that helps", NO_BASE: "Nothing", **models}, key)
        self.score.value = summary(self.workspace.model)
        self.models.save_button.enabled = bundled_name(self.workspace.model) is None
        self.save_button.enabled = bool(found)
        self.show_row(self.score, bool(self.score.value))

    def _needs_weights(self) -> bool:
        workspace = self.workspace
        models = [model for model in (workspace.model, workspace.base) if isinstance(model, Model)]
        return workspace.training.quality == "deep" or any(model.is_pretrained for model in models)

    def _on_base(self) -> None:
        key = self.base.value
        self.workspace.build_on(None if key == NO_BASE else key if key == AUTOMATIC else LIBRARY.entries[key].model)

    def _start(self) -> None:
        painted, title = self.workspace.training_set(), self.title.value.strip() or DEFAULT_TITLE

        def work(progress: Progress) -> Trained:
            with remembering(self.live.memory):
                return painted.fit(progress)

        def offer(trained: Trained) -> str:
            model = self.workspace.add_trained(replace(trained.model, title=title))
            self.live.show_model(Fitted(painted, model, trained.strokes))
            return f'Trained "{model.title}". It is now the chosen model. Save it, and go on to Measure or Batch.'

        self.jobs.start("Training", work, offer, [layer for pair in pairs(self.viewer) for layer in pair])

    def _show_tokens(self) -> str:
        model = self.workspace.model
        self.tokens.show_pixels(token_montage(model.forest.tokens))
        self.reveal(self.tokens)
        return f'The {len(model.forest.tokens)} tokens of "{model.title}".'

    def _ask_save(self) -> None:
        self.workspace.training_set()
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
