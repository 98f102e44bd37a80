"""The models that every dock offers: the bundled ones, and those trained or opened since napari started."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from magicgui.widgets import PushButton
from psygnal import Signal

from ...core.settings.detection import BUNDLED_MODELS, DEFAULT_MODEL
from ...edges.model import Model
from ...edges.model_file import SUFFIX, describe_model, load_model
from .panel import Panel
from .pickers import Choice
from .status import note


class Library:
    """Models by key: a bundled model's name, a file's path, or the title of a trained one."""

    added = Signal(str)

    def __init__(self) -> None:
        self.own: dict[str, Entry] = {}
        self.last_trained: Model | None = None

    @cached_property
    def bundled(self) -> dict[str, "Entry"]:
        return {name: Entry(describe_model(name)["title"], name) for name in BUNDLED_MODELS}

    @property
    def entries(self) -> dict[str, "Entry"]:
        return self.bundled | self.own

    @property
    def newest(self) -> str:
        return next(reversed(self.own), DEFAULT_MODEL)

    def add_trained(self, model: Model) -> None:
        """Offer a model in place of an earlier one of the same title."""
        self.last_trained = model
        self._add(f"trained:{model.title}", Entry(f"{model.title} (trained here)", model))

    def open(self, path: str | Path) -> Model:
        model = load_model(path)
        self._add(str(Path(path).resolve()), Entry(f"{model.title} ({Path(path).name})", model))
        return model

    def _add(self, key: str, entry: "Entry") -> None:
        self.own.pop(key, None)
        self.own[key] = entry
        self.added.emit(key)


@dataclass
class Entry:
    title: str
    origin: str | Model

    @cached_property
    def model(self) -> Model:
        return load_model(self.origin)


LIBRARY = Library()


class ModelPicker:
    """Offers the models by what they are for, and moves to each one that is trained or opened."""

    changed = Signal()

    def __init__(self, panel: Panel) -> None:
        self.box = Choice(
            "Model", "What counts as a boundary. Train your own in Train, or drop a model file on the window."
        )
        self.description = note()
        self.description.native.setStyleSheet("font-style: italic;")
        self.open_button = open_model_button(panel)
        self.box.changed.connect(self._on_choice)
        LIBRARY.added.connect(self.choose)
        self.box.native.destroyed.connect(self._leave)
        self.choose(LIBRARY.newest)

    @property
    def model(self) -> Model:
        return self._entry.model

    def choose(self, key: str) -> None:
        self.box.fill({key: entry.title for key, entry in LIBRARY.entries.items()}, key)
        self._on_choice()

    def _leave(self) -> None:
        LIBRARY.added.disconnect(self.choose)

    def _on_choice(self) -> None:
        self._entry = LIBRARY.entries[self.box.value]
        self.description.value = self.model.description
        self.changed.emit()


def open_model_button(panel: Panel) -> PushButton:
    def ask() -> str | None:
        path = panel.ask_to_open("Open a model", f"Models (*{SUFFIX})")
        return f'Opened "{LIBRARY.open(path).title}". It is now chosen in Detect and in Batch.' if path else None

    return panel.button("Open model…", f"Add a saved {SUFFIX} file to the models.", ask)
