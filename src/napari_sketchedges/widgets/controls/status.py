"""Where a dock talks to the user: what happened, what to do next, and how far a job has come."""

from magicgui.widgets import Container, Label, ProgressBar, PushButton, Widget
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSizePolicy

# A red that reads on both the dark and the light theme.
ERROR_STYLE = "border-left: 3px solid #e5484d; padding-left: 4px;"


def note(text: str = "") -> Label:
    """A wrapping label that shows markup in file and layer names as the text that it is."""
    label = Label(value=text)
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setWordWrap(True)
    label.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    policy.setHeightForWidth(True)
    label.native.setSizePolicy(policy)
    return label


class Status(Container):
    """One message, and while a job runs a progress bar with Cancel."""

    def __init__(self, first_step: str) -> None:
        self.message = note(first_step)
        self.failed = False
        self.notice = note("Preparing the fast code. This takes a few seconds, and longest the first time.")
        self.bar = ProgressBar(min=0, max=100)
        self.cancel = PushButton(text="Cancel", tooltip="Stop the running job. Earlier results stay.")
        row: list[Widget] = [self.bar, self.cancel]
        self._running = Container(widgets=row, layout="horizontal", labels=False)
        super().__init__(widgets=[self._running, self.message, self.notice], labels=False)
        self.margins = self._running.margins = (0, 0, 0, 0)
        self._running.visible = self.notice.visible = False

    @property
    def text(self) -> str:
        return self.message.value

    def say(self, text: str, *, failed: bool = False) -> None:
        self.message.value = text
        if failed != self.failed:
            self.failed = failed
            self.message.native.setStyleSheet(ERROR_STYLE if failed else "")

    def complain(self, text: str) -> None:
        self.say(text, failed=True)

    def show_progress(self, share: float, step: str) -> None:
        self._running.native.show()
        self.bar.value = min(max(round(100 * share), 0), 100)
        self.say(f"{step}…")

    def hide_progress(self) -> None:
        self._running.native.hide()
