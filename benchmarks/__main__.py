"""Rerun the speed benchmarks, or those that are named, into results.json, and draw the plot: python -m benchmarks."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.plot import draw

NAMES = ["turns", "server", "interfaces", "burst", "documents", "data", "sandbox", "admin"]
SIZES = {"data": ["--large"], "admin": ["1000000"]}
RESULTS = Path(__file__).with_name("results.json")

results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
for name in sys.argv[1:] or NAMES:
    print(f"Running {name}", file=sys.stderr)
    results[name] = json.loads(
        subprocess.check_output([sys.executable, "-m", f"benchmarks.{name}", *SIZES.get(name, [])])
    )
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
if "turns" in results:
    draw(results["turns"], RESULTS.parents[1] / "docs" / "images" / "benchmark.png")
