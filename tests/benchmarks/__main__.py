"""Run the speed benchmarks: `python tests/benchmarks [NAME ...]`."""

import importlib
import platform
import sys
from pathlib import Path

available = sorted(path.stem.removeprefix("speed_") for path in Path(__file__).parent.glob("speed_*.py"))
if unknown := set(sys.argv[1:]) - set(available):
    sys.exit(f"no benchmark named {', '.join(sorted(unknown))}; choose from {', '.join(available)}")

print(f"Python {platform.python_version()} on {platform.machine()}")
for name in sys.argv[1:] or available:
    print(f"\n== {name}")
    for ratio in importlib.import_module(f"speed_{name}").ratios():
        print(ratio, flush=True)
