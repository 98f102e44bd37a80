import threading

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_sketchedges import SketchEdgesError
from napari_sketchedges.core.errors import advise
from napari_sketchedges.widgets.controls.panel import Panel


@pytest.fixture
def panel(user):
    return user.open(lambda viewer: Panel(viewer, "Begin."))


class Endless:
    """Work that reports progress until it is stopped."""

    def __init__(self):
        self.started, self.stopped = threading.Event(), threading.Event()

    def __call__(self, progress):
        try:
            while True:
                progress(0.25, "Toiling")
                self.started.set()
                self.stopped.wait(0.001)
        finally:
            self.stopped.set()


def test_work_is_off_the_gui_thread_and_its_result_on_it(user, panel):
    threads = []
    panel.jobs.start(
        "Working", lambda _: threading.current_thread(), lambda t: threads.extend([t, threading.current_thread()])
    )
    user.wait()
    assert threads[0] is not threading.main_thread()
    assert threads[1] is threading.main_thread()


@pytest.mark.parametrize("event", ["cancel", "delete", "close", "restart"])
def test_stopped_job_ends_and_is_never_delivered(user, panel, qtbot, event):
    layer, dock = user.viewer.add_image(np.zeros((4, 4))), QWidget()
    panel.native.setParent(dock)
    work, delivered = Endless(), []
    panel.jobs.start("Working", work, delivered.append, [layer])
    qtbot.waitUntil(lambda: panel.status.text == "Toiling…" and panel.status.bar.value == 25)
    {
        "cancel": panel.status.cancel.native.click,
        "delete": lambda: user.viewer.layers.remove(layer),
        "close": lambda: panel.native.setParent(None),
        "restart": lambda: panel.jobs.start("Again", lambda _: "new", delivered.append),
    }[event]()
    assert work.stopped.wait(10)
    user.wait()
    assert delivered == (["new"] if event == "restart" else [])
    panel.native.setParent(None)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (SketchEdgesError("<b>Paint</b> more."), "<b>Paint</b> more."),
        (RuntimeError("odd"), "odd"),
        (MemoryError(), "memory"),
    ],
)
def test_failure_is_a_plain_sentence(user, panel, error, words):
    def work(progress):
        raise error

    panel.jobs.start("Working", work, pytest.fail)
    user.wait()
    assert panel.status.failed
    assert words in panel.status.text
    assert panel.status.message.native.textFormat() == Qt.TextFormat.PlainText


def test_advice_is_shown_with_every_result(user, panel):
    for _ in range(2):
        panel.status.say("")
        panel.jobs.start("Working", lambda _: advise("Try this."), lambda _: "Done.")
        user.wait()
        assert panel.status.text == "Done. Try this."
