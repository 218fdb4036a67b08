"""Annotations that are text, or lazy: where their names are looked up, and what an unknown name does."""

import gc
import sys
import weakref
from datetime import date
from functools import partial

import pytest

from needle import FallbackWarning, Toolbox, build_schema
from needle.inspection import record_of

pytestmark = pytest.mark.filterwarnings("error")

HEADER = """
import dataclasses, enum, functools, typing
from datetime import date
from typing import TYPE_CHECKING, Annotated, NotRequired, Optional, TypedDict
from needle import Field, Injected, tool
"""
LAZY = pytest.param("", id="lazy", marks=pytest.mark.skipif(sys.version_info < (3, 14), reason="needs 3.14"))


@pytest.fixture(params=[pytest.param("from __future__ import annotations", id="postponed"), LAZY])
def load(request, module):
    return lambda source, name="sample": module(
        request.param + HEADER + source.replace("\n        ", "\n").rstrip(), name
    )


def schemas(function):
    return function._needle_tool["parameters"]["properties"]


def test_a_name_defined_later_is_refreshed_in_place(load):
    shop = load("""
        @tool
        def paint(colour: Colour | None, coats: Annotated[int, Field(le=MOST)], wall: str) -> Colour:
            return colour
        class Colour(enum.Enum):
            RED = "red"
        MOST = 3
    """)
    definition = shop.paint._needle_tool
    assert schemas(shop.paint)["colour"] == {"type": "string"}
    assert build_schema(shop.paint) is definition
    assert schemas(shop.paint)["colour"] == {"type": "string", "enum": ["red"]}
    assert schemas(shop.paint)["coats"] == {"type": "integer", "maximum": 3}
    assert record_of(shop.paint).output_schema == {"type": "string", "enum": ["red"]}
    arguments = {"colour": "red", "coats": 1, "wall": ""}
    assert Toolbox([shop.paint]).call("paint", arguments).value is shop.Colour.RED


def test_a_name_that_never_comes_spoils_only_its_part(load):
    shop = load("""
        if TYPE_CHECKING:
            import numpy as np
        @tool
        def fit(grid: np.ndarray[int], grids: list[np.ndarray], maybe: np.ndarray | None, steps: int): ...
    """)
    with pytest.warns(FallbackWarning, match='falls back to a string: the name "np" is not defined'):
        parameters = build_schema(shop.fit)["parameters"]
    assert [schema["type"] for schema in schemas(shop.fit).values()] == [
        "string",
        "array",
        "string",
        "integer",
    ]
    assert parameters["required"] == ["grid", "grids", "steps"]
    assert list(record_of(shop.fit).fallbacks) == ["grid", "grids", "maybe"]


def test_a_name_that_the_module_never_mentions_warns_at_once(load):
    with pytest.warns(FallbackWarning, match='"Missing" is not defined'):
        load("\n@tool\ndef use(thing: Missing): ...")


def test_a_refresh_that_learns_nothing_keeps_edits(load):
    shop = load("\n@tool\ndef count(rows: int) -> Missing: ...")
    schemas(shop.count)["rows"]["minimum"] = 1
    assert record_of(shop.count).accepted_schema["properties"]["rows"]["minimum"] == 1


@pytest.mark.parametrize("annotation", ["Injected[Db]", "Injected[Db] | None", "Injected[date.Db]", "Alias"])
def test_injected_needs_no_resolved_type(load, annotation):
    shop = load(f"\nAlias = Injected['Db']\n@tool\ndef query(db: {annotation}, sql: str): return db")
    assert list(schemas(shop.query)) == ["sql"]
    assert Toolbox([shop.query], inject={"db": 7}).call("query", {"sql": ""}).value == 7


def test_the_locals_of_a_factory_are_seen_but_not_kept(load):
    shop = load("""
        class Big: ...
        def make(most, big):
            class Size(enum.Enum):
                S = "s"
            @dataclasses.dataclass
            class Shirt:
                size: Size
            @tool
            def buy(shirt: Shirt, count: Annotated[int, Field(le=most)], wrap: Wrap = None):
                return shirt.size.name
            class Wrap(TypedDict): ...
            return buy
    """)
    big = shop.Big()
    buy, watch = shop.make(4, big), weakref.ref(big)
    assert Toolbox([buy]).call("buy", {"shirt": {"size": "s"}, "count": 4, "wrap": {}}).value == "S"
    assert schemas(buy)["count"]["maximum"] == 4
    assert build_schema(partial(buy, count=1))["parameters"]["properties"]["shirt"]["type"] == "object"
    del big
    gc.collect()
    assert watch() is None


def test_members_of_a_class_do_not_hide_types(module):
    shop = module(
        "from __future__ import annotations"
        + HEADER
        + """
@dataclasses.dataclass
class Entry:
    date: date = None
class Diary:
    class Mood(enum.Enum):
        GLAD = "glad"
    def list(self): ...
    @tool
    def write(self, entries: list[Entry], mood: Mood): return entries[0].date
    def plain(self, mood: Mood): return mood.name
"""
    )
    box = Toolbox([shop.Diary().write, shop.Diary().plain])
    assert box.call("write", {"entries": [{"date": "2030-01-31"}], "mood": "glad"}).value == date(2030, 1, 31)
    assert box.call("plain", {"mood": "glad"}).value == "GLAD"


def test_each_annotation_is_read_in_the_module_that_wrote_it(load):
    load(
        """
        Day = date
        @dataclasses.dataclass
        class Dated:
            day: Day
        class Keyed(TypedDict):
            day: Day
            note: NotRequired[str]
        def logged(function):
            return functools.wraps(function)(lambda **kwargs: function(**kwargs))
        """,
        "base",
    )
    shop = load("""
        import base
        Day = int
        @dataclasses.dataclass
        class Child(base.Dated):
            other: Day
        class More(base.Keyed): ...
        @tool
        @base.logged
        def use(child: Child, more: More, day: Day): ...
    """)
    child, more, day = schemas(shop.use).values()
    assert [schema["type"] for schema in child["properties"].values()] == ["string", "integer"]
    assert (more["properties"]["day"]["format"], more["required"], day) == (
        "date",
        ["day"],
        {"type": "integer"},
    )


def test_text_that_is_no_type_falls_back(module):
    shop = module("Ring = 'Ring'\ndef use(a: 'the size, in feet', b: 'Ring', c: 3, d: ''): ...")
    assert list(record_of(shop.use).fallbacks) == ["a", "b", "c", "d"]
