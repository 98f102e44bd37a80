import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from huggingface_hub import constants
from skimage import data, io

import napari_sketchedges as se
from napari_sketchedges.cli import main
from napari_sketchedges.edges.detection.detector import Detector
from napari_sketchedges.edges.pretrained import network, weights
from tests.edges.pretrained.hub import CONTENT, join_downloads


def refusal(action):
    with pytest.raises(se.SketchEdgesError) as caught:
        action()
    assert ". " not in str(caught.value) and "\n" not in str(caught.value), "one sentence"
    return str(caught.value)


def test_the_file_is_downloaded_once_and_its_size_is_said_first(hub):
    heard = []
    path = se.fetch_weights(progress=lambda share, step: heard.append((step, len(hub.requests))))
    assert path.read_bytes() == CONTENT and weights.has_weights()
    assert heard[0] == ("Downloading the pretrained network (88 MB)", 0)
    hub.requests.clear()
    assert se.fetch_weights() == path and not hub.requests


def test_a_stalled_download_shows_its_share_and_can_be_cancelled_and_repeated(hub):
    def cancel_half_way(share, step):
        if share == 0.5:
            raise se.Cancelled

    hub.may_finish.clear()
    with pytest.raises(se.Cancelled):
        se.fetch_weights(progress=cancel_half_way)
    hub.may_finish.set()
    join_downloads()
    assert not weights.has_weights()
    assert se.fetch_weights().read_bytes() == CONTENT


@pytest.mark.parametrize("way", ["load", "fetch"])
def test_a_job_that_waits_for_the_download_of_another_can_be_cancelled(hub, monkeypatch, way):
    monkeypatch.setattr(network, "Network", lambda path, layers: path)
    is_half_way, reports = threading.Event(), []

    def cancel_once_waiting(share, step):
        reports.append(step)
        if len(reports) == 2:
            raise se.Cancelled

    def second_job():
        if way == "load":
            network.load_network((1,), cancel_once_waiting)
        else:
            se.fetch_weights(progress=cancel_once_waiting)

    hub.may_finish.clear()
    with ThreadPoolExecutor(2) as jobs:
        try:
            first = jobs.submit(network.load_network, (1,), lambda share, step: share == 0.5 and is_half_way.set())
            assert is_half_way.wait(10)
            assert isinstance(jobs.submit(second_job).exception(10), se.Cancelled)
            assert not first.done()
        finally:
            hub.may_finish.set()
    assert first.result().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("status", "content", "said"),
    [(403, CONTENT, "could not be started"), (200, CONTENT[:25_000], "broke off"), (200, CONTENT[::-1], "altered")],
    ids=["refused", "cut short", "altered"],
)
def test_a_failed_download_says_what_to_do_and_trying_again_mends_it(hub, status, content, said):
    hub.status, hub.content = status, content
    message = refusal(se.fetch_weights)
    assert said in message and "try again" in message and "sketchedges weights --folder" in message
    hub.status, hub.content = 200, CONTENT
    assert se.fetch_weights().read_bytes() == CONTENT


def test_a_damaged_copy_is_replaced_or_offline_refused(hub, monkeypatch):
    se.fetch_weights().write_bytes(CONTENT[:-1])
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        assert "is damaged" in refusal(se.fetch_weights)
    assert se.fetch_weights().read_bytes() == CONTENT


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_connection(hub, tmp_path):
    (tmp_path / "huggingface").write_text("a file, where the cache's folder should be")
    assert "set HF_HOME" in refusal(se.fetch_weights)


def test_a_folder_serves_in_place_of_the_download(hub, tmp_path, capsys):
    assert "has no model.safetensors" in refusal(lambda: se.fetch_weights(tmp_path))
    (file := tmp_path / "model.safetensors").write_bytes(CONTENT[:-1])
    assert "cut short" in refusal(lambda: se.fetch_weights(tmp_path)) and not weights.has_weights()
    file.write_bytes(CONTENT)
    assert main(["weights", "--folder", str(tmp_path)]) == 0
    file.unlink()
    assert capsys.readouterr().out.strip() == str(se.fetch_weights()) and not hub.requests


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setattr(weights, "find_spec", lambda name: name != "onnxruntime")
    assert 'needs onnxruntime, so install the "deep" extra' in refusal(se.fetch_weights)
    assert not weights.has_weights()


def test_offline_a_batch_fails_once_and_not_for_each_image(hub, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    for name in "ab":
        io.imsave(tmp_path / f"{name}.png", data.coins())
    assert main(["detect", str(tmp_path / "*.png"), "-o", str(tmp_path / "out"), "--model", "deep"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Error: The pretrained network is missing")


def test_only_running_deep_asks_the_server(hub, grid, tmp_path):
    hub.status = 403
    assert main(["models"]) == 0
    se.save_model(se.load_model("deep"), tmp_path / "copy.sketchedges")
    se.detect_edges(grid, se.suggest_model(data.chelsea()).model)
    strokes = (grid > 0.8).astype("u1")
    strokes[15:25, 15:25] = 2
    se.train(grid, strokes)
    assert not hub.requests
    refusal(lambda: se.detect_edges(grid, "deep"))
    assert hub.requests


def test_a_close_call_of_polarity_starts_no_download_that_could_not_be_cancelled(hub):
    hub.status, deep = 403, se.load_model("deep")
    model = replace(deep, recipe=replace(deep.recipe, either_polarity=True))
    steps = data.checkerboard()[:100, :100]  # Inverted, it looks the same.
    assert Detector.prepare(steps, model).settings.lines in ("bright", "dark")
    assert not hub.requests
