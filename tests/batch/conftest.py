from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from skimage import data


@pytest.fixture(scope="session")
def coins():
    return data.coins()


@pytest.fixture
def photos(tmp_path, coins):
    """A folder of three small images."""
    folder = tmp_path / "my photos é"
    folder.mkdir()
    for index, name in enumerate(("a.png", "b.TIF", "c.JPG")):
        Image.fromarray(np.ascontiguousarray(coins[70 * index : 70 * index + 100, :130])).save(folder / name)
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="session")
def membranes():
    import napari_sketchedges as se

    model = se.load_model("membranes")
    return replace(model, recipe=replace(model.recipe, either_polarity=True))
