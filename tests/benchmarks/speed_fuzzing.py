"""Whole runs of the plugin, beside Schemathesis's generator."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import Ratio, best_of

PARAMETERS = [
    "query: str",
    "limit: Annotated[int, Field(ge=1, le=100)] = 10",
    "tags: list[str] = Field(default_factory=list)",
    "order: Literal['asc', 'desc'] = 'asc'",
    "since: date | None = None",
    "ratio: float = 0.5",
    "exact: bool = False",
    "place: Place | None = None",
    "code: Annotated[str, Field(pattern='^[A-Z]{2}[0-9]{3}$')] = 'AB123'",
    "weights: dict[str, float] | None = None",
]
HEADER = """
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal
from needle import Field, tool

@dataclass
class Place:
    name: str
    floor: int = 0
"""
# The peer only draws values: it calls nothing, and guards nothing.
PEER = """
import json, sys, time
from hypothesis import HealthCheck, Phase, given, settings
from speed_arguments import schemathesis

schemas, examples = json.load(open(sys.argv[1])), int(sys.argv[2])
distinct, start = set(), time.perf_counter()
for number, schema in enumerate(schemas):
    @settings(max_examples=examples, database=None, deadline=None, derandomize=True,
              phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(schemathesis(schema))
    def draw(arguments):
        distinct.add((number, repr(arguments)))
    draw()
print(len(distinct), time.perf_counter() - start)
"""


def idle_tools(count, fewest=2, most=6):
    """Return the source of tools that do nothing, with varied signatures."""
    tools = []
    for number in range(count):
        size = fewest + number % (most - fewest + 1)
        optional = [PARAMETERS[1 + (number + step) % (len(PARAMETERS) - 1)] for step in range(size - 1)]
        signature = ", ".join([PARAMETERS[0], *optional])
        tools.append(f'@tool\ndef tool_{number}({signature}) -> int:\n    """Do nothing."""\n    return 0\n')
    return HEADER + "\n".join(tools)


def timed(folder, *arguments):
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, done.stdout


def run_plugin(folder, *options):
    """Return the seconds of the whole process, and its report."""
    plugins = ["--disable-plugin-autoload", "-p", "needle", *["-p", "xdist"] * ("-n" in options)]
    seconds, _ = timed(
        folder, "-m", "pytest", "-q", *plugins, "--needle-tools=idle", "--needle-report=r.json", *options
    )
    return seconds, json.loads((folder / "r.json").read_bytes())


def calls_in(report):
    return sum(
        tool.get(key, {}).get("total", 0) for tool in report["tools"] for key in ("calls", "sequence_calls")
    )


def run_peer(folder, examples):
    """Return the seconds of the whole process, the distinct examples, and the seconds spent drawing."""
    export = (
        "import idle, json; from needle import Toolbox; records = Toolbox.from_module(idle).records;"
        "json.dump([record.accepted_schema for record in records], open('schemas.json', 'w'))"
    )
    timed(folder, "-c", export)
    program = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n{PEER}"
    seconds, output = timed(folder, "-c", program, "schemas.json", str(examples))
    distinct, drawing = output.split()
    return seconds, int(distinct), float(drawing)


def ratios():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "idle.py").write_text(idle_tools(100))
        seconds, report = run_plugin(folder)
        peer_seconds, distinct, _ = run_peer(folder, 100)
        yield Ratio(
            "default run on 100 idle tools: distinct calls", calls_in(report), distinct, "calls", "10 or more"
        )
        yield Ratio("default run on 100 idle tools: whole process", seconds, peer_seconds, "s", "0.5 or less")

        for label, source in (("2 to 6", idle_tools(5)), ("10", idle_tools(5, 10, 10))):
            (folder / "idle.py").write_text(source)
            rate = calls_in(run_plugin(folder, "--needle-time=2")[1]) / (5 * 2)
            _, distinct, drawing = run_peer(folder, 600)
            yield Ratio(
                f"sustained fuzzing, {label} parameters", rate, distinct / drawing, "a second", "20 or more"
            )

        (folder / "test_nothing.py").write_text("def test_nothing(): pass")
        start = ["-m", "pytest", "-q", "--disable-plugin-autoload", "test_nothing.py"]
        idle, without = best_of(
            lambda: timed(folder, *start, "-p", "needle"), lambda: timed(folder, *start), rounds=25
        )
        yield Ratio("pytest with the plugin unused", 1000 * idle, 1000 * without, "ms", "under 10 ms more")
