"""Peak memory of a ten-minute run, beside a short one and beside the user's code alone."""

import tempfile
from pathlib import Path

from measure import Ratio
from speed_fuzzing import idle_tools
from speed_scale import cost


def ratios():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "idle.py").write_text(idle_tools(1, 6, 6))
        runs = ("--collect-only", "--needle-time=60", "--needle-time=600")
        loaded, short, long = (cost(folder, option)[1] for option in runs)
        yield Ratio("ten minutes against one", long, short, "MB", "flat")
        yield Ratio("ten minutes against collecting the tools", long, loaded, "MB", "under 300 MB more")
