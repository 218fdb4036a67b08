"""The schema and snapshot checks beside empty pytest tests, and how they grow with the work."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Ratio, best_of

from pytest_needle.checks import schema
from pytest_needle.checks.snapshots import Snapshots
from pytest_needle.discovery.definitions import from_document

TOOL = '''
@tool
def search_{n}(query: str, limit: int = Field(10, le={n} + 10), tags: list[str] | None = None) -> list[str]:
    """Search shelf {n}.

    Args:
        query: What to find.
        limit: How many at most.
        tags: Only goods with these.
    """
'''


def cpu_seconds(folder, *arguments):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return spent() - before


def whole_runs(folder):
    (folder / "pytest.ini").touch()
    (folder / "shop.py").write_text(
        "from needle import Field, tool\n" + "".join(TOOL.format(n=n) for n in range(1000))
    )
    (folder / "empty.py").write_text("".join(f"def test_{n}(): pass\n" for n in range(2000)))
    checks = ("--needle-tools=shop", "-m", "needle_schema or needle_snapshot")
    cpu_seconds(folder, *checks, "--needle-update")
    rounds = [(cpu_seconds(folder, *checks), cpu_seconds(folder, "empty.py")) for _ in range(3)]
    return map(min, zip(*rounds, strict=True))


def checking(folder, tools=1, parameters=5, members=3):
    """Return a function that checks unchanged tools of this size."""
    properties = {f"p{n}": {"type": "integer", "minimum": 0, "default": n} for n in range(parameters)}
    properties["way"] = {"type": "string", "enum": [f"way {n}" for n in range(members)]}
    definition = {"description": "Does it.", "parameters": {"type": "object", "properties": properties}}
    found = from_document(json.loads(json.dumps([{"name": f"t{n}", **definition} for n in range(tools)])))
    folder /= f"{tools}-{parameters}-{members}"

    def check(update=False):
        snapshots = Snapshots(folder, update=update, tolerate=(), tools=found)
        assert not any(schema.check_tool(tool) or snapshots.check_tool(tool) for tool in found)

    check(update=True)
    return check


def ratios():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        what = "schema and snapshot checks of 1,000 tools, beside 2,000 empty tests; whole process"
        yield Ratio(what, *whole_runs(folder), "s of CPU", "at most 2")
        for size, small in (("tools", 1000), ("parameters", 50), ("members", 1000)):
            sides = (checking(folder, **{size: count}) for count in (10 * small, small))
            what = f"checks of {10 * small:,} {size}, beside {small:,}"
            yield Ratio(what, *best_of(*sides, rounds=3), "s", "about 10")
