import pytest

from napari_sketchedges.cli import main
from tests.batch.conftest import coins, membranes, out, photos  # noqa: F401


@pytest.fixture
def run(capsys):
    """Run a command line, and return what it printed: the errors, if it is expected to fail."""

    def run(*arguments, code=0):
        returned, printed = main([str(argument) for argument in arguments]), capsys.readouterr()
        assert returned == code, printed.err
        return printed.err if code else printed.out

    return run
