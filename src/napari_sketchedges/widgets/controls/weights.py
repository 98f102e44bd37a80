"""Offering the pretrained network's download, before anything starts it."""

from collections.abc import Callable
from pathlib import Path

from magicgui.widgets import Container, Widget

from ...edges.pretrained.weights import FILE, REPOSITORY, SIZE, fetch_weights, has_weights
from .panel import Panel, side_by_side
from .status import note


class WeightsOffer:
    """A row that shows only while something that is chosen needs the network, and it is not on this computer."""

    def __init__(self, panel: Panel, is_needed: Callable[[], bool]) -> None:
        self._panel, self._is_needed, self._jobs = panel, is_needed, panel.new_runner()
        self.note = note(f"This needs a pretrained network, which is downloaded once: {SIZE} from Hugging Face.")
        self.download = panel.button(f"Download ({SIZE})", f"Get {REPOSITORY} now.", lambda: self._fetch(None))
        self.from_folder = panel.button("From a folder…", f"Copy its {FILE} from a folder instead.", self._ask_folder)
        parts: list[Widget] = [self.note, side_by_side(self.download, self.from_folder)]
        self.row = Container(widgets=parts, labels=False)
        self.row.margins = (0, 0, 0, 0)
        panel.add(self.row)
        panel.mirror(self.refresh)

    def refresh(self) -> None:
        self._panel.show_row(self.row, self._is_needed() and not has_weights())

    def _ask_folder(self) -> None:
        if folder := self._panel.ask_for_folder(f"Choose the folder that holds {FILE}"):
            self._fetch(folder)

    def _fetch(self, folder: Path | None) -> None:
        def done(path: Path) -> str:
            self._panel.workspace.changed.emit()  # Other docks may show the same offer.
            return "The pretrained network is ready, and works offline from now on."

        self._jobs.start(
            "Getting the pretrained network", lambda progress: fetch_weights(folder, progress=progress), done
        )
