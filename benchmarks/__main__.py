"""Run every benchmark but the papers' comparisons, each in its own process: `xvfb-run -a python -m benchmarks`."""

import subprocess
import sys

PARTS = (
    "detection",
    "speed",
    "deep",
    "robustness",
    "strokes",
    "tracing",
    "grouping",
    "regions",
    "proofreading",
    "objects",
    "measure",
    "evaluation",
    "features",
    "large",
    "widgets",
)

for name in sys.argv[1:] or PARTS:
    print(f"## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
