"""Run the speed benchmarks: `python tests/benchmarks [NAME ...]`."""

import importlib
import platform
import subprocess
import sys
from pathlib import Path

available = sorted(path.stem.removeprefix("speed_") for path in Path(__file__).parent.glob("speed_*.py"))
names = sys.argv[1:] or available
if unknown := set(names) - set(available):
    sys.exit(f"no benchmark named {', '.join(sorted(unknown))}; choose from {', '.join(available)}")

if len(names) > 1:  # Each gets a process of its own: what one imports would slow another's forks.
    sys.exit(max(subprocess.run([sys.executable, sys.argv[0], name]).returncode for name in names))

print(f"\n== {names[0]}, Python {platform.python_version()} on {platform.machine()}")
for ratio in importlib.import_module(f"speed_{names[0]}").ratios():
    print(ratio, flush=True)
