"""Do recordings pass on other days, in other zones and folders, with other hash seeds and Pythons?

    python tests/benchmarks/recording_steadiness.py RUNS [PYTHON ...]

Run it in a project that has recorded the `tools` of its settings. Each Python needs their dependencies. A
hash seed takes a new process, so several packages in one project cost less than each by itself.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

ZONES = ("Pacific/Auckland", "America/Los_Angeles", "Asia/Kolkata", "Europe/Berlin", "UTC")
MOST_DAYS = 2000
PYTEST_ON_ANOTHER_DAY = """
import sys, time, time_machine
time_machine.travel(time.time() + float(sys.argv[1]) * 86400).start()
import pytest
sys.exit(pytest.main(["-qm", "needle_recording", "--assert=plain", "--tb=short"]))
"""


def main(runs, *pythons):
    chance, changed = random.Random(0), 0
    for number, python in zip(range(int(runs)), cycle(pythons or [sys.executable])):
        days, zone, seed = chance.uniform(1, MOST_DAYS), chance.choice(ZONES), chance.randrange(1, 10**6)
        with tempfile.TemporaryDirectory() as folder:
            run = subprocess.run(
                [python, "-c", PYTEST_ON_ANOTHER_DAY, str(days)],
                cwd=shutil.copytree(Path.cwd(), Path(folder, f"checkout-{number}")),
                env=os.environ | {"TZ": zone, "PYTHONHASHSEED": str(seed)},
                capture_output=True,
                text=True,
            )
        counts = run.stdout.strip().rpartition("\n")[2]
        print(f"{python}, {days:.0f} days on, {zone}, hash seed {seed}: {counts}", flush=True)
        if run.returncode or "skipped" in counts:
            changed += 1
            print(run.stdout, run.stderr, flush=True)
    print(f"{changed} of {runs} runs failed or skipped something")


if __name__ == "__main__":
    main(*sys.argv[1:])
