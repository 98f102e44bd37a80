import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def _unavailable(reason):
    """Skip on a developer's machine, but fail in CI, where everything must run."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def unavailable():
    return _unavailable


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        _unavailable("needs the data sets in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def weights():
    """The pretrained network's file. No test downloads it."""
    from napari_sketchedges.edges.pretrained.weights import fetch_weights, has_weights

    if not has_weights():
        _unavailable('needs the pretrained network: run "sketchedges weights", which downloads 88 MB')
    return fetch_weights()


@pytest.fixture(autouse=True)
def _weights_where_the_model_is_deep(request):
    model = getattr(request.node, "callspec", None) and request.node.callspec.params.get("model")
    if isinstance(model, str) and model == "deep":
        request.getfixturevalue("weights")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty cache, and a stand-in for Hugging Face whose small file passes for the network's."""
    from tests.edges.pretrained.hub import serving

    with serving(tmp_path / "huggingface", monkeypatch) as server:
        yield server


@pytest.fixture(scope="session")
def grid():
    """3 × 4 cells of 40 pixels, with bright walls."""
    import numpy as np
    from scipy.ndimage import gaussian_filter

    walls = np.zeros((120, 160))
    walls[40::40] = walls[:, 40::40] = 1
    image = (3 * gaussian_filter(walls, 1.2) + np.random.default_rng(0).normal(0, 0.03, walls.shape)).astype("f4")
    image.flags.writeable = False
    return image


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """No test autosaves into the state folder of whoever runs it."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    monkeypatch.setattr("napari_sketchedges.analysis.autosave.user_state_path", lambda name, **_: folder / name)
    return folder / "napari-sketchedges" / "autosave"
