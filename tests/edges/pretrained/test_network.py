import os
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage import data

from napari_sketchedges.edges.pretrained.network import WIDTH, Network

LAYERS = (1, 3, 9, 12)
REFERENCE = """
import sys, numpy as np, torch
from safetensors.torch import load_file
from transformers import Dinov2Config, Dinov2Model
from transformers.image_utils import IMAGENET_DEFAULT_MEAN as MEAN, IMAGENET_DEFAULT_STD as STD

weights, folder = sys.argv[1:]
config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518, patch_size=14)
model = Dinov2Model.from_pretrained(None, config=config, state_dict=load_file(weights))
mean, deviation = torch.tensor([MEAN, STD])[..., None, None]
pixels = (torch.from_numpy(np.load(f"{folder}/in.npy")) - mean) / deviation
with torch.no_grad():
    states = torch.cat(model(pixels[None], output_hidden_states=True).hidden_states)
np.save(f"{folder}/out.npy", torch.nn.functional.layer_norm(states, [384], eps=1e-6).numpy())
"""


@pytest.fixture(scope="module")
def photograph():
    """Fewer tokens than the network learnt with down the rows, and more along them."""
    return np.moveaxis(data.coffee()[100:240, :588], 2, 0) / np.float32(255)


@pytest.fixture(scope="module")
def reference(weights, photograph, unavailable, tmp_path_factory):
    """The standardised tokens of Hugging Face's implementation, as (rows, columns, layers, WIDTH)."""
    if not (python := os.environ.get("TRANSFORMERS_PYTHON")):
        unavailable("needs TRANSFORMERS_PYTHON: a Python that has torch and transformers")
    np.save((folder := tmp_path_factory.mktemp("reference")) / "in.npy", photograph)
    subprocess.run([python, "-c", REFERENCE, weights, folder], check=True)
    return np.load(folder / "out.npy")[list(LAYERS), 1:].swapaxes(0, 1).reshape(10, 42, len(LAYERS), WIDTH)


def test_in_floats_the_network_equals_the_reference(weights, photograph, reference):
    tokens = Network(weights, LAYERS, quantised=False).run(photograph)
    assert_allclose(tokens.reshape(reference.shape), reference, atol=2e-3)


def test_in_bytes_it_stays_close_to_the_reference(weights, photograph, reference):
    assert (reference * np.roll(reference, 1, axis=1)).mean(axis=(0, 1, 3)).max() < 0.9, "neighbours must differ more"
    cosines = (Network(weights, LAYERS).run(photograph).reshape(reference.shape) * reference).mean(axis=3)
    assert cosines.mean(axis=(0, 1)).min() > 0.98
