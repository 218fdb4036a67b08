"""A default run on the planted sets, beside that of the last release. It needs git and uv."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fault_sets import SETS, set_names
from measure import Ratio

RELEASE = "73fb38d"
ROOT = Path(__file__).parents[2]


def install_release(folder):
    """Return the Python of an environment that has it."""
    source, environment = folder / "source", folder / "environment"
    source.mkdir()
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "x"], cwd=source, input=archive, check=True)
    uv = [sys.executable, "-m", "uv", "-q"]
    subprocess.run([*uv, "venv", "-p", sys.executable, environment], check=True)
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "-p", environment, source], check=True)
    return environment / "bin" / "python"


def run(python, name):
    """Return the seconds, the tools with an error, and the lines reached."""
    with tempfile.TemporaryDirectory() as folder:
        plugin = ["--disable-plugin-autoload", "-p", "needle"]
        command = [python, "-m", "pytest", *plugin, f"--needle-tools={name}", "--needle-report=r.json"]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env={**os.environ, "PYTHONPATH": str(SETS)}, capture_output=True)
        seconds = time.perf_counter() - start
        tools = json.loads(Path(folder, "r.json").read_bytes())["tools"]
    faulty = sum(any(each["severity"] == "error" for each in tool["findings"]) for tool in tools)
    return seconds, faulty, sum(tool["lines"]["reached"] for tool in tools)


def ratios():
    with tempfile.TemporaryDirectory() as folder:
        release = install_release(Path(folder))
        for name in set_names():
            seconds, faulty, lines = zip(run(sys.executable, name), run(release, name), strict=True)
            yield Ratio(f"default run on the set `{name}`", *seconds, "s", "0.2 or less")
            yield Ratio("the same: tools with an error", *faulty, "tools", "1 or more")
            yield Ratio("the same: lines reached", *lines, "lines", "1 or more")
