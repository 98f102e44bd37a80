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
