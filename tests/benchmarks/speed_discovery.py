"""Discovery beside a bare import of the same package, and its growth with the number of tools."""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Ratio

TIMED = """
import importlib, pathlib, pkgutil, sys, time
from pytest_needle.discovery import discover
from pytest_needle.isolation import Policy
here = pathlib.Path.cwd()
start = time.process_time()
if sys.argv[1] == "discover":
    (scan,) = discover(["shop"], rootdir=here, cwd=here, policy=Policy(here))
    assert len(scan.tools) == int(sys.argv[2]), scan.errors
else:
    for module in pkgutil.iter_modules(["shop"]):
        importlib.import_module("shop." + module.name)
print(time.process_time() - start)
"""
TOOL = (
    '@tool\ndef find_{}(query: str, limit: int = 10) -> list[str]:\n    "Find."\n    return [query][:limit]\n'
)


def seconds(how, count, per_module):
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder, "shop")
        package.mkdir()
        numbers = itertools.count()
        for module in range(count // per_module):
            tools = "".join(TOOL.format(next(numbers)) for _ in range(per_module))
            (package / f"part_{module}.py").write_text("from needle import tool\n" + tools)
        command = [sys.executable, "-B", "-c", TIMED, how, str(count)]
        return min(float(subprocess.check_output(command, cwd=folder)) for _ in range(3))


def ratios():
    for layout, small, large in (("10 to a module", 10, 10), ("in one module", 1_000, 10_000)):
        ours = seconds("discover", 10_000, large)
        what = f"Discovery of 10,000 tools, {layout}"
        yield Ratio(f"{what}, beside importing them", ours, seconds("import", 10_000, large), "s", "under 3")
        yield Ratio(f"{what}, beside 1,000", ours, seconds("discover", 1_000, small), "s", "about 10")
