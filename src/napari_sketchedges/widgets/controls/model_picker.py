"""Choosing, opening and saving the model."""

from pathlib import Path

from ...edges.model_file import SUFFIX, save_model
from ..workspace.library import LIBRARY
from .panel import Panel
from .pickers import Choice
from .status import note


class ModelPicker:
    """Offers the models by what they are for. Every dock that has one shows the same choice."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._workspace = panel, panel.workspace
        tooltip = "What counts as a boundary. Train your own in Train, or drop a model file on the window."
        self.box = Choice("Model", tooltip)
        self.description = note()
        self.description.native.setStyleSheet("font-style: italic;")
        self.open_button = panel.button("Open model…", f"Add a saved {SUFFIX} file to the models.", self._ask_open)
        self.save_button = panel.button("Save model…", "Write the chosen model to a file.", self._ask_save)
        panel.when(self.box.changed, lambda: self._workspace.choose_model(LIBRARY.entries[self.box.value].model))
        # Picking the model that is on show already changes nothing, but it is a choice all the same.
        self.box.native.activated.connect(lambda: self._workspace.preselection.stop())
        panel.mirror(self._refresh)

    def save(self, path: str | Path) -> str:
        save_model(model := self._workspace.model, path)
        self._workspace.autosaver.mark_model_saved(model)
        return f'Saved "{model.title}" as "{path}". Drop it on the window to use it again.'

    def _refresh(self) -> None:
        key = LIBRARY.key_of(self._workspace.model)
        self.box.fill({key: entry.title for key, entry in LIBRARY.entries.items()}, key)
        reason = self._workspace.preselection.reason_for(self._workspace.picture)
        self.description.value = (
            f"Preselected for this image. {reason}" if reason else self._workspace.model.description
        )

    def _ask_open(self) -> str | None:
        path = self._panel.ask_to_open("Open a model", f"Models (*{SUFFIX})")
        if path is None:
            return None
        self._workspace.choose_model(model := LIBRARY.open(path))
        return f'Opened "{model.title}". It is now the chosen model.'

    def _ask_save(self) -> str | None:
        path = self._panel.ask_to_save("Save the model", self._workspace.model.title, {SUFFIX: "Model"})
        return self.save(path) if path else None
