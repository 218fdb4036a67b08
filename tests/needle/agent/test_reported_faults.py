"""Faults that people have reported in other tool libraries, in schemas and at call time."""

import enum
import json
from typing import Literal, Optional, Union

import pydantic
import pytest

from needle import Field, Toolbox, build_schema, tool
from needle.inspection import validator


def properties(function):
    return build_schema(function)["parameters"]["properties"]


def call(function, arguments):
    return Toolbox([function]).call(function.__name__, arguments)


def test_postponed_annotations_resolve_in_the_defining_module(module):
    post = module("""
        from __future__ import annotations
        from typing import Literal as OneOf
        def send(way: OneOf["air", "sea"]): return way
    """)
    assert properties(post.send) == {"way": {"type": "string", "enum": ["air", "sea"]}}
    assert call(post.send, {"way": "sea"}).value == "sea"


def test_a_dataclass_with_postponed_annotations_keeps_its_parameter(module):
    post = module("""
        from __future__ import annotations
        import dataclasses
        @dataclasses.dataclass
        class Crate:
            width: int
        def load(crate: Crate, label: str): return crate
    """)
    assert properties(post.load)["crate"]["properties"] == {"width": {"type": "integer"}}
    assert call(post.load, {"crate": {"width": 2}, "label": ""}).value == post.Crate(2)


def test_parameters_named_like_keywords_survive():
    class Book(pydantic.BaseModel):
        title: str
        type: str
        default: dict = {"title": "kept"}

    def shelve(type: str, title: str, book: Book): ...

    assert list(properties(shelve)) == ["type", "title", "book"]
    for fields in (properties(shelve)["book"]["properties"], properties(Book)):
        assert fields == {
            "title": {"type": "string"},
            "type": {"type": "string"},
            "default": {"type": "object", "default": {"title": "kept"}},
        }


@pytest.mark.parametrize("name", ["config", "name", "arguments", "kwargs", "self", "function", "_x", "größe"])
def test_no_parameter_name_is_taken_by_the_library(module, name):
    echo = module(f"def echo({name}: str, other: int = 0, /): return {name}").echo
    assert call(echo, {name: "blue"}).value == "blue"
    echo = module(f"def echo(*, {name}: str): return {name}").echo
    assert call(echo, {name: "blue"}).value == "blue"


def test_self_is_left_out_and_bound_for_each_instance():
    class Basket:
        def __init__(self):
            self.items = []

        @tool
        def put(self, sku: str):
            self.items.append(sku)

    first, second = Basket(), Basket()
    call(first.put, {"sku": "A"})
    assert list(properties(Basket.put)) == ["sku"]
    assert (first.items, second.items) == (["A"], [])


def test_variadic_parameters_are_not_published():
    def mark(item: str, *more: str, **labels: str):
        return item, more, labels

    assert list(properties(mark)) == ["item"]
    assert call(mark, {"item": "a"}).value == ("a", (), {})
    assert "colour: is not a known key" in call(mark, {"item": "a", "colour": "red"}).content


@pytest.mark.parametrize(
    "spelling",
    [int | None, None | int, Optional[int], Union[None, int], "int | None", Optional["int"]],  # noqa: UP007, UP045
)
def test_every_spelling_of_optional_is_the_same(probe, spelling):
    assert probe(spelling).parameters == {"type": "object", "properties": {"x": {"type": "integer"}}}


def test_the_members_of_an_int_enum_fit_its_schema(probe):
    Gear = enum.IntEnum("Gear", "LOW HIGH")
    assert probe(Gear).schema == {"type": "integer", "enum": [1, 2]}
    assert all(validator(probe(Gear).schema).is_valid(gear.value) for gear in Gear)
    assert probe(Gear).convert(2) is Gear.HIGH


def test_a_nested_model_leaves_no_reference(probe):
    class Row(pydantic.BaseModel):
        sku: str

    assert "$" not in json.dumps(probe(list[Row]).parameters)


def test_a_fixed_tuple_has_items_and_bounds(probe):
    integer = {"type": "integer"}
    assert probe(tuple[int, int]).schema == {
        "type": "array",
        "prefixItems": [integer, integer],
        "items": integer,
        "minItems": 2,
        "maxItems": 2,
    }


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    unit: Choose\n        kg or lb",
        "Parameters\n----------\nunit : str\n    Choose\n    kg or lb",
        ":param unit: Choose\n    kg or lb",
    ],
)
def test_a_description_keeps_its_later_lines(section):
    def weigh(unit: str): ...

    weigh.__doc__ = f"Weigh.\n\n{section}"
    assert properties(weigh)["unit"]["description"] == "Choose kg or lb"


@pytest.mark.parametrize("field", [Field, pydantic.Field])
def test_an_omitted_argument_is_the_default_and_not_the_field(field):
    def hello(lang: str = field(default="en")):
        return lang

    assert properties(hello) == {"lang": {"type": "string", "default": "en"}}
    assert call(hello, {}).value == tool(hello)() == "en"


def test_null_never_reaches_a_parameter_that_has_no_none():
    def fetch(url: str, wait: int = 20):
        return wait

    assert call(fetch, {"url": "u", "wait": None}).value == 20
    assert "url: must be a string, got null" in call(fetch, {"url": None}).content


def test_an_empty_string_is_not_taken_for_none(probe):
    assert probe(str | None).convert("") == ""


def test_text_is_decoded_only_where_a_string_is_not_valid(probe):
    assert probe(list[int]).convert("[3,4]") == [3, 4]
    assert probe(list[int] | str).convert("[3,4]") == "[3,4]"


def test_a_quoted_number_is_read_only_if_nothing_is_lost(probe):
    assert probe(int).convert("42") == 42
    assert probe(int).refusal("42.5") == ['x: must be an integer, got "42.5"']


def test_only_two_words_are_booleans(probe):
    assert probe(bool).convert("false") is False
    assert probe(bool).refusal("dunno") == ['x: must be a boolean, got "dunno"']


def test_cut_off_json_does_not_run_the_tool_on_its_defaults():
    runs = []

    def erase(scope: str = "all"):
        runs.append(scope)

    result = call(erase, '{"scope": "tm')
    assert (result.ok, runs) == (False, [])
    assert "not complete, valid JSON (Unterminated string starting at character 10)" in result.content


def test_a_clients_own_key_is_refused_with_the_valid_names():
    def echo(s: str): ...

    content = call(echo, {"s": "a", "toolCallId": "1"}).content
    assert content.endswith('- toolCallId: is not a known key; the known keys are "s"')


def test_a_choice_in_the_wrong_case_is_refused_with_the_choices(probe):
    assert probe(Literal["asc", "desc"]).refusal("DESC") == [
        'x: must be one of "asc", "desc", got "DESC" (did you mean "desc"?)'
    ]
