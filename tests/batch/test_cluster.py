"""Against a real cluster of processes on loopback."""

import os
import socket

import dask
import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster, WorkerPlugin
from numpy.testing import assert_allclose

import napari_sketchedges as se
from napari_sketchedges.batch import cluster, run_batch
from napari_sketchedges.cli import main
from napari_sketchedges.core.settings.batch import BatchSettings
from napari_sketchedges.io.images import read_image

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def large(coins):
    image = np.tile(coins, (2, 5))[:530, :1600]
    return image, se.detect_edges(image, "fast")


def test_files_are_spread_and_the_model_reaches_each_worker_once(client, photos, out, tmp_path, capsys):
    def count_arrivals():
        from napari_sketchedges.edges.model import Model

        def restore(model, state):
            Model.arrivals += 1
            vars(model).update(state)

        Model.arrivals, Model.__setstate__ = 0, restore

    def arrivals():
        from napari_sketchedges.edges.model import Model

        return Model.arrivals

    client.run(count_arrivals)
    (photos / "broken.png").write_bytes(b"no image")
    address, model = client.scheduler.address, str(tmp_path / "own.sketchedges")
    se.save_model(se.load_model("fast"), model)
    assert main(["detect", str(photos), "-o", str(out), "--model", model, "--regions", "--scheduler", address]) == 1
    assert "3 done, 1 failed" in capsys.readouterr().out
    assert list(client.run(arrivals).values()) == [1, 1]
    run_batch(photos, tmp_path / "here", model, settings=BatchSettings(regions=True))
    assert {path.name: path.read_bytes() for path in out.iterdir()} == {
        path.name: path.read_bytes() for path in (tmp_path / "here").iterdir()
    }
    assert not any(client.run(lambda dask_worker: [n for n in dask_worker.plugins if "sketchedges" in n]).values())


def test_a_lazy_result_computes_on_the_cluster(client, large):
    image, expected = large
    edges = se.detect_edges(da.from_array(image, chunks=400), "fast")
    assert_allclose(client.compute(edges.thin).result(timeout=120), expected.thin, atol=1e-5)


def test_the_choice_of_lines_reaches_every_block(client, coins, membranes, tmp_path, out, monkeypatch):
    monkeypatch.setattr(cluster, "SMALL_BYTES", 1000)
    tifffile.imwrite(source := tmp_path / "a.tif", image := np.tile(coins[:80], 2))
    dark = se.DetectSettings(lines="dark", tile=512)
    run_batch(source, out, membranes, detect=dark, scheduler=client.scheduler.address)
    expected = se.detect_edges(image, membranes, settings=dark).thin
    assert not np.allclose(expected, se.detect_edges(image, membranes, settings=se.DetectSettings(lines="bright")).thin)
    assert_allclose(read_image(out / "a_edges.tif").data, expected, atol=1e-5)


def test_workers_do_not_probe_again_and_heed_the_mask(client, coins, membranes, tmp_path, out, monkeypatch):
    def forbid_preparing(forbid):
        from napari_sketchedges.edges.detection.detector import Detector

        if forbid:
            Detector.kept, Detector.prepare = vars(Detector)["prepare"], None
        else:
            Detector.prepare = Detector.kept

    monkeypatch.setattr(cluster, "SMALL_BYTES", 1000)
    tifffile.imwrite(source := tmp_path / "a.tif", image := np.tile(coins[:80], 2))
    mask = np.broadcast_to(np.arange(image.shape[1]) < 600, image.shape)
    client.run(forbid_preparing, True)
    try:
        tiled, address = se.DetectSettings(tile=512), client.scheduler.address
        assert run_batch(source, out, membranes, detect=tiled, mask=mask, scheduler=address).failed == {}
    finally:
        client.run(forbid_preparing, False)
    expected = se.Analysis(image, membranes, mask=mask).edges.thin
    assert expected.any() and not expected[:, 600:].any()
    assert_allclose(read_image(out / "a_edges.tif").data, expected, atol=1e-5)


def test_a_workers_analysis_names_a_bundled_model(client, photos, out):
    run_batch(photos / "a.png", out, "fast", settings=BatchSettings(analysis=True), scheduler=client.scheduler.address)
    assert se.Analysis.open(out / "a_analysis.sketchanalysis").model is se.load_model("fast")


def test_workers_of_another_version_are_refused(client, photos, out, monkeypatch):
    theirs, address = cluster.installed_version(), client.scheduler.address
    monkeypatch.setattr(cluster, "installed_version", lambda: "9.9")
    with pytest.raises(se.SketchEdgesError, match=rf"9\.9, but tcp://\S+ has {theirs}"):
        run_batch(photos, out, "fast", scheduler=address)
    monkeypatch.setattr(Client, "run", lambda *arguments, **options: {})  # As if they had all joined later.
    reasons = run_batch(photos, out, "fast", scheduler=address).failed.values()
    assert ["9.9" in reason and theirs in reason for reason in reasons] == [True] * 3 and not any(out.iterdir())


def test_cancelling_leaves_no_result(client, large, tmp_path, out, monkeypatch):
    def cancel(share, step):
        if step.startswith("Detecting"):
            raise se.Cancelled

    monkeypatch.setattr(cluster, "SMALL_BYTES", 1000)
    zarr.create_array(source := tmp_path / "big.zarr", data=large[0])
    with pytest.raises(se.Cancelled):
        run_batch(source, out, "fast", scheduler=client.scheduler.address, progress=cancel)
    assert list(out.iterdir()) == []


def test_blocks_survive_a_worker_that_is_killed(client, large, tmp_path, out, monkeypatch):
    class DieAfterOneBlock(WorkerPlugin):
        def transition(self, key, start, finish, **details):
            if str(key).startswith("block") and finish == "memory" and not (tmp_path / "died").exists():
                (tmp_path / "died").touch(exist_ok=False)
                os.kill(os.getpid(), 9)

    image, expected = large
    monkeypatch.setattr(cluster, "SMALL_BYTES", 1000)
    tifffile.imwrite(source := tmp_path / "big.tif", image, tile=(256, 256), compression="zlib")
    before = set(client.run(os.getpid).values())
    client.register_plugin(DieAfterOneBlock(), name="die")
    settings, detect = BatchSettings(probability=True), se.DetectSettings(tile=512)
    report = run_batch(source, out, "fast", settings=settings, detect=detect, scheduler=client.scheduler.address)
    assert len(before - set(client.run(os.getpid).values())) == 1, "one worker must have died"
    assert report.done == [source]
    assert_allclose(read_image(out / "big_edges.tif").data, expected.thin, atol=1e-5)
    assert_allclose(read_image(out / "big_probability.tif").data, expected.probability, atol=1e-5)
    assert len(list(out.iterdir())) == 5


def test_a_scheduler_that_goes_away(photos, out):
    def close_once_waiting(share, step):
        if step.startswith("Waiting"):
            idle.close()

    with LocalCluster(n_workers=0, **LOOPBACK) as idle, pytest.raises(se.SketchEdgesError, match="was lost"):
        run_batch(photos, out, "fast", scheduler=idle.scheduler_address, progress=close_once_waiting)


def test_a_scheduler_that_does_not_answer(photos, out):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(se.SketchEdgesError, match="No dask scheduler answers"):
            run_batch(photos, out, "fast", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
