import numpy as np
import pytest

import napari_sketchedges as se


@pytest.fixture
def work(grid):
    return se.Analysis(grid, "membranes")


@pytest.fixture(scope="session")
def rooms():
    """Another tool's edge map of four rooms, of which the upper two are parted by a weak wall."""
    walls = np.zeros((80, 120), np.float32)
    walls[:40, 59:62], walls[39:42], walls[40:, 59:62] = 0.45, 0.9, 0.9
    return walls
