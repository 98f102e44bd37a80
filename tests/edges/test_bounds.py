import os
import subprocess
import sys
from pathlib import Path


def test_the_sweeps_stay_in_bounds(tmp_path):
    # A cache of its own, since numba would load kernels that were compiled without the checks.
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-p",
        "no:cacheprovider",
        str(Path(__file__).with_name("sweeps.py")),
    ]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-2000:]
