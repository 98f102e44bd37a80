import numpy as np
import pytest
from scipy.spatial import KDTree


@pytest.fixture(scope="session")
def tissue():
    """Touching cells of about 25 pixels across."""
    rng = np.random.default_rng(0)
    seeds = np.mgrid[12:200:25, 12:250:25].reshape(2, -1).T + rng.uniform(-7, 7, (80, 2))
    labels = 1 + KDTree(seeds).query(np.moveaxis(np.mgrid[:200, :250], 0, -1))[1]
    labels.flags.writeable = False
    return labels


@pytest.fixture(scope="session")
def turned():
    """Each pixel's true place along and across a direction, from near the middle of a square of 140 units."""

    def turned(degrees, spacing=(1, 1)):
        y, x = np.meshgrid(*(np.arange(0, 140, step) - 70.3 for step in spacing), indexing="ij")
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        return x * cos - y * sin, x * sin + y * cos

    return turned
