"""A shortcut past a framework must come to what the whole path does."""

import json

import pytest
from hypothesis import given, settings

from pytest_needle import arguments

from .test_every_framework import FLAVOURS, installed

WITH_SHORTCUTS = ("mcp 1", "mcp 2", "fastmcp", "langchain", "openai-agents", "pydantic-ai")

TOOLS = '''
import datetime, json
from typing import Literal
from pydantic import BaseModel

class Place(BaseModel):
    name: str
    floor: int = 0

RESULTS = {
    "int": 3, "text": "plain", "json": '{"a": 1}', "broken": "{", "none": None, "empty": [], "one": ["a"],
    "two": [1, 2], "rows": [{"a": 1}], "dict": {"a": None}, "nan": {"a": float("nan")}, "tuple": (1, 2),
    "date": {"on": datetime.date(2020, 1, 2)}, "model": Place(name="hall"), "keys": {1: 2},
}

@register
def untyped(kind: Literal[tuple(RESULTS)], noise: int = 0):
    """Give one of many results."""
    return RESULTS[kind]

@register
def typed(kind: Literal[tuple(RESULTS)], noise: int = 0) -> dict[str, int | None]:
    """Give results that may break the annotation."""
    return RESULTS[kind]

@register
async def converted(place: Place, tags: list[str] | str = "", day: datetime.date | None = None) -> str:
    """Show what the function was given."""
    if place.floor < 0:
        raise Refusal("no cellar")
    if not place.name:
        raise ValueError("no name")
    return f"{place!a} {tags!a} {day!a} {10 // place.floor}"
'''

THREADED = '''
import threading

@register
def where(count: int) -> int:
    """Work only on a thread of one kind."""
    if count > 5 and (threading.current_thread() is threading.main_thread()) == {fails_on_main}:
        return count // 0
    return count
'''


@pytest.fixture(params=WITH_SHORTCUTS)
def header(request):
    return installed(FLAVOURS[request.param]).header


def told(reply):
    error = reply.exception
    return reply._replace(exception=error and (type(error), str(error)), bad_result=bool(reply.bad_result))


@pytest.mark.parametrize("name", ["untyped", "typed", "converted"])
def test_both_ways_give_the_same_reply(project, header, name):
    tool = project.module(header + TOOLS)[name]
    ways = project.connect(tool)
    if tool.framework == "fastmcp" and tool.framework_version < "3" and ways.shortcut is None:
        pytest.skip("this version of fastmcp has no shortcut")

    @settings(max_examples=150)
    @given(arguments(tool.definition))
    def compare(sent):
        text = json.dumps(sent)
        whole = told(ways.whole_path(json.loads(text)))
        for _ in range(3):  # Often enough, in all, for plain results to be let through.
            assert told(ways.shortcut(json.loads(text))) == whole

    compare()


def test_fastmcp_awaits_what_a_plain_function_returns(project):
    source = "\nasync def _work(): return 3\n\n@register\ndef handed_on(): return _work()\n"
    ways = project.connect(project.module(installed(FLAVOURS["fastmcp"]).header + source)["handed_on"])
    assert (ways.shortcut or ways.whole_path)({}).value == ways.whole_path({}).value == "3"


@pytest.mark.parametrize("flavour", ["mcp 2", "fastmcp"])
@pytest.mark.parametrize("fails_on_main", [True, False])
def test_the_verdict_is_that_of_the_whole_path(pytester, run_needle, flavour, fails_on_main):
    header = installed(FLAVOURS[flavour]._replace(majors="2" if flavour == "mcp 2" else "34")).header
    pytester.makepyfile(shop=header + THREADED.format(fails_on_main=fails_on_main))
    run = run_needle("--needle-tools=shop", "-m", "needle_fuzz", "--needle-calls=40", subprocess=True)
    assert run.verdicts("where") == ([] if fails_on_main else [("crash", "error")])
    assert bool(run.tool("where")["calls"]["failed"]) != fails_on_main


def test_middleware_sees_every_call(project):
    header = installed(FLAVOURS["fastmcp"]).header
    middleware = """
from fastmcp.server.middleware import Middleware
class Audit(Middleware): ...
server.add_middleware(Audit())
"""
    assert project.connect(project.module(header + middleware + TOOLS)["typed"]).shortcut is None
