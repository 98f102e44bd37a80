"""The models that every dock offers: the bundled ones, and those trained or opened since napari started."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

from psygnal import Signal

from ...core.settings.detection import BUNDLED_MODELS, DEFAULT_MODEL
from ...edges.model import Model
from ...edges.model_file import describe_model, load_model


@dataclass
class Entry:
    title: str
    origin: str | Model

    @cached_property
    def model(self) -> Model:
        return load_model(self.origin)


class Library:
    """Models by key: a bundled model's name, a file's path, or the title of a trained one."""

    dropped = Signal(object)
    """Carries a model whose file was dropped on a window. A reader is not told on which."""

    def __init__(self) -> None:
        self.own: dict[str, Entry] = {}

    @cached_property
    def bundled(self) -> dict[str, Entry]:
        return {name: Entry(describe_model(name)["title"], name) for name in BUNDLED_MODELS}

    @property
    def entries(self) -> dict[str, Entry]:
        return self.own | self.bundled

    @property
    def newest(self) -> Model:
        return self.entries[next(reversed(self.own), DEFAULT_MODEL)].model

    def add_trained(self, model: Model) -> Model:
        """Offer a model. One that has an earlier one's title gets a number, since the earlier may be the better."""
        titles = (model.title if number == 1 else f"{model.title} {number}" for number in count(1))
        title = next(title for title in titles if f"trained:{title}" not in self.own)
        model = model if title == model.title else replace(model, title=title)
        self.own[f"trained:{title}"] = Entry(f"{title} (trained here)", model)
        return model

    def open(self, path: str | Path) -> Model:
        model, key = load_model(path), str(Path(path).resolve())
        self.own.pop(key, None)
        self.own[key] = Entry(f"{model.title} ({Path(path).name})", model)
        return model

    def key_of(self, model: Model) -> str:
        """A model that is not on offer yet, such as that of a saved analysis, is from now on."""
        alike = (key for key, entry in self.entries.items() if key in self.own or entry.title == model.title)
        if (key := next((key for key in alike if self.entries[key].model is model), None)) is None:
            self.own[key := f"kept:{id(model)}"] = Entry(f"{model.title} (with an analysis)", model)
        return key


LIBRARY = Library()
