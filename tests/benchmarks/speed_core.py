"""Defining, calling and importing, each beside pydantic or LangChain; and growth with size."""

import enum
import importlib.util
import json
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from dataclasses import dataclass
from typing import Annotated, Literal

import pydantic
from measure import Ratio, best_of

from needle import Field, Toolbox, tool

SEARCH = '''
def search(
    query: str, limit: int = 10, exact: bool = False, boost: float = 1.0, lang: str | None = None
) -> int:
    """Search the catalogue.

    Args:
        query: What to look for.
        limit: The most rows to return.
        exact: Match whole words only.
        boost: The weight of the title.
        lang: A language code.
    """
    return limit
'''
SEARCH_CALL = {"query": "lamp", "limit": 5, "exact": True, "boost": 1.5, "lang": "en"}


@dataclass
class Line:
    sku: str
    count: int


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def order(lines: list[Line], speed: Literal["air", "sea"], tags: list[str]) -> dict[str, int]:
    """Place an order."""
    return {"lines": len(lines)}


ORDER_CALL = {"lines": [{"sku": "A", "count": 1}, {"sku": "B", "count": 2}], "speed": "air", "tags": ["x"]}


def recent(
    query: str, tags: list[str], order: Literal["new", "old"], limit: int = 10, exact: bool = False
) -> dict:
    """List recent rows."""
    return {"query": query, "rows": limit}


RECENT_CALL = {"query": "lamp", "tags": ["a", "b"], "order": "new", "limit": 5}


def maker(source, name, **names):
    """Return what defines the function anew, so that no run profits from the one before."""
    code = compile(source, "<benchmark>", "exec")

    def make():
        exec(code, names)
        return names[name]

    return make


def cpu_time(function, calls=1):
    """For long runs, which a busy machine interrupts more often than short ones."""
    return min(timeit.repeat(function, timer=time.process_time, number=calls, repeat=9)) / calls


def defining():
    make = maker(SEARCH, "search")
    ours, peer = best_of(
        lambda: tool(make()), lambda: pydantic.TypeAdapter(make()).json_schema(), calls=2, rounds=300
    )
    yield Ratio("@tool, five parameters; peer TypeAdapter", ours * 1e6, peer * 1e6, "µs", "at most 0.25")


def calling(function, arguments):
    name = function.__name__
    box, validated, text = Toolbox([function]), pydantic.validate_call(function), json.dumps(arguments)
    assert box.call(name, arguments).ok
    ours, peer, from_text, peer_from_text = best_of(
        lambda: box.call(name, arguments),
        lambda: validated(**arguments),
        lambda: box.call(name, text),
        lambda: validated(**json.loads(text)),
        calls=500,
        rounds=60,
    )
    target = "at most 1.5"
    yield Ratio(f"Toolbox.call of {name}; peer validate_call", ours * 1e6, peer * 1e6, "µs", target)
    yield Ratio("  the same from JSON text", from_text * 1e6, peer_from_text * 1e6, "µs", target)
    if importlib.util.find_spec("langchain_core"):
        from langchain_core.tools import tool as langchain_tool

        other = langchain_tool(function)
        peer = cpu_time(lambda: other.invoke(arguments), calls=30)
        yield Ratio("  beside LangChain's invoke", ours * 1e6, peer * 1e6, "µs", "at most 0.02")


def importing(cache):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def least_cpu(program):
        times = []
        for _ in range(12):
            start = spent()
            # Both sides run from bytecode, as an installed package does, whatever the environment says.
            command = [sys.executable, "-E", "-X", f"pycache_prefix={cache}", "-c", SEARCH + program]
            subprocess.run(command, check=True)
            times.append(spent() - start)
        return min(times) * 1e3

    bare = least_cpu("")
    ours = least_cpu("import needle; needle.tool(search)") - bare
    peer = least_cpu("import pydantic; pydantic.TypeAdapter(search).json_schema()") - bare
    yield Ratio("import and one tool, beyond Python's start; peer pydantic", ours, peer, "ms", "at most 0.33")


def growing():
    def wide(count):
        signature = ", ".join(f"p{index}: Bounded" for index in range(count))
        make = maker(f"def wide({signature}): pass", "wide", Bounded=Annotated[int, Field(ge=0)])
        return lambda: Toolbox([make()]).call("wide", {f"p{index}": index for index in range(count)})

    def choices(count):
        kind = enum.Enum("Code", {f"C{index}": f"c{index}" for index in range(count)})
        make = maker("def pick(code: Code): pass", "pick", Code=kind)
        return lambda: Toolbox([make()]).call("pick", {"code": "c7"})

    for what, large, small in (
        ("500 parameters; peer 50", wide(500), wide(50)),
        ("10,000 enum members; peer 1,000", choices(10_000), choices(1_000)),
    ):
        ours, peer = cpu_time(large), cpu_time(small)
        yield Ratio(f"defining and calling, {what}", ours * 1e3, peer * 1e3, "ms", "about 10")


def ratios():
    yield from defining()
    yield from calling(add, {"a": 1, "b": 2})
    yield from calling(maker(SEARCH, "search")(), SEARCH_CALL)
    yield from calling(recent, RECENT_CALL)
    yield from calling(order, ORDER_CALL)
    with tempfile.TemporaryDirectory() as cache:
        yield from importing(cache)
    yield from growing()
