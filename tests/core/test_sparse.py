import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_sketchedges.core import sparse
from napari_sketchedges.core.sparse import Sparse


@pytest.mark.parametrize("seed", range(20))
def test_any_window_is_that_of_the_array(seed, monkeypatch):
    monkeypatch.setattr(sparse, "LARGEST_PATCH", 7)
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 20, rng.integers(2, 5)).tolist())
    array = rng.integers(1, 9, shape) * (rng.random(shape) < 0.02)
    starts = [int(rng.integers(size)) for size in shape]
    window = tuple(slice(at, int(rng.integers(at, size)) + 1) for at, size in zip(starts, shape, strict=True))
    assert_array_equal(Sparse.of(array)[window], array[window])
    placed = np.zeros_like(array)
    placed[window] = array[window]
    assert_array_equal(Sparse.of(array[window], starts, shape), placed)


def test_it_is_a_copy_that_costs_only_what_was_drawn():
    array = np.zeros((3, 500, 500), np.uint8)
    array[1, 10:13, 20:60] = 2
    kept = Sparse.of(array)
    assert kept.equals(Sparse.of(array))
    array[1, 11, 30] = 1
    assert not kept.equals(Sparse.of(array))
    assert [patch.values.shape for patch in kept.patches] == [(3, 40)]
