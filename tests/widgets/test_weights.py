from napari_sketchedges.edges.pretrained.weights import has_weights
from napari_sketchedges.widgets.docks.workbench import STEPS
from tests.edges.pretrained.hub import CONTENT, join_downloads


def is_offered(dock):
    return not dock.weights.row.native.isHidden()


def test_choosing_deep_says_the_size_and_the_download_shows_progress_and_can_be_cancelled(user, qtbot, hub):
    detect, batch = user.open(STEPS["Detect"]), user.open(STEPS["Batch"])
    assert not is_offered(detect)
    detect.models.box.value = "deep"
    assert is_offered(detect) and is_offered(batch) and "88 MB" in detect.weights.note.value and not hub.requests

    hub.may_finish.clear()
    detect.weights.download.native.click()
    qtbot.waitUntil(lambda: detect.status.bar.value == 50)
    assert "Downloading" in detect.status.text
    assert user.press(detect, detect.status.cancel) == "Cancelled."
    qtbot.wait(300)
    hub.may_finish.set()
    join_downloads()
    assert is_offered(detect) and not has_weights()

    assert "is ready" in user.press(detect, detect.weights.download)
    assert not is_offered(detect) and not is_offered(batch)


def test_offline_detect_says_what_to_do_and_a_folder_serves(user, viewer, discs, hub, tmp_path, monkeypatch):
    hub.status = 403
    viewer.add_image(discs)
    detect = user.open(STEPS["Detect"])
    detect.models.box.value = "deep"
    assert "check the connection" in user.press(detect, fails=True)
    (tmp_path / "model.safetensors").write_bytes(CONTENT)
    monkeypatch.setattr(type(detect), "ask_for_folder", lambda self, title: tmp_path)
    assert "is ready" in user.press(detect, detect.weights.from_folder) and not is_offered(detect)


def test_train_offers_the_download_for_the_deep_quality_and_for_deep_as_a_base(user, hub):
    train = user.open(STEPS["Train"])
    assert not is_offered(train)
    train.form["quality"].value = "deep"
    assert is_offered(train)
    train.form["quality"].value = "accurate"
    assert not is_offered(train)
    train.base.value = "deep"
    assert is_offered(train) and not hub.requests
