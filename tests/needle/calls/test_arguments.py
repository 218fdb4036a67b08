"""What is repaired, what is refused, and how a refusal reads."""

import enum
import json
from dataclasses import dataclass
from datetime import datetime
from types import MappingProxyType
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import pytest

from needle import Field, Toolbox


@dataclass
class Line:
    sku: str
    count: int = 1
    note: str | None = "none"


class Options(TypedDict):
    fast: NotRequired[bool]


@dataclass
class Sum:
    left: "Sum | Product | int"
    op: Literal["+"]


@dataclass
class Product:
    left: "Sum | Product | int"
    op: Literal["*"]


def anything(x: Any = None):
    return "ran"


@pytest.mark.parametrize(
    ("annotation", "sent", "received"),
    [
        (int, "-7", -7),
        (int, "7.0", 7),
        (int, "9007199254740993", 9007199254740993),
        (float, "1e-3", 0.001),
        (bool | None, "true", True),
        (int | Literal["auto"], "5", 5),
        (Literal[1, 2], "2", 2),
        (int, "1e23", 10**23),
        (list[int], ["1", 2], [1, 2]),
        (tuple[str, int], ["1", "2"], ("1", 2)),
        (dict[str, bool], '{"a": "false"}', {"a": False}),
        (list[Line], '[{"sku": "1", "count": null, "note": null}]', [Line("1", 1, None)]),
        (list[Line | Options], [{"fast": None}, '{"sku": "A"}'], [{}, Line("A")]),
        (Sum, {"op": "+", "left": {"op": "*", "left": "3"}}, Sum(Product(3, "*"), "+")),
        (datetime, "2030-01-31T09:30:00", datetime(2030, 1, 31, 9, 30)),
    ],
)
def test_a_repair_is_made_unless_the_toolbox_is_strict(probe, annotation, sent, received):
    assert repr(probe(annotation).convert(sent)) == repr(received)
    assert probe(annotation, strict=True).refusal(sent)


@pytest.mark.parametrize(
    ("annotation", "sent"),
    [
        *(
            (int, text)
            for text in ("", "007", "+7", "1_000", "٣", "0x1F", "1.0000000000000000001", "1e-999", "true")
        ),
        *((float, text) for text in ("NaN", "Infinity", "-Infinity", "1e999", "1,5")),
        *((bool, sent) for sent in ("True", "yes", "1", "", 1, 0)),
        (int | None, "null"),
        (int | None, ""),
        (str, 5),
        (str, ["a"]),
        (list[int], 5),
        (list[int], "[1, 2"),
        (list[int], [None]),
        (list[str], '["\\udc00"]'),
        (Line, {"sku": None}),
        (Line, {"sku": "A", "extra": None}),
        (datetime, "2030-01-31"),
    ],
)
def test_nothing_else_is_repaired(probe, annotation, sent):
    assert probe(annotation).refusal(sent)


def test_a_repair_leaves_valid_parts_alone(probe):
    assert probe(tuple[int | str, Any, int]).convert(["1", "[2]", "3"]) == ("1", "[2]", 3)


def test_places_with_the_same_text_get_their_own_data(probe):
    first, second = probe(list[list[float]]).convert(["[1]"] * 2)
    assert first == second == [1.0] and first is not second


@pytest.mark.parametrize("payload", ["", " \n", None, "null", '"{}"'])
def test_an_empty_payload(payload):
    assert Toolbox([anything]).call("anything", payload).ok
    assert not Toolbox([anything], strict=True).call("anything", payload).ok


def nested(depth):
    return '{"x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def ring():
    held = []
    held += [held, held]
    return {"x": held}


@pytest.mark.parametrize(
    ("payload", "problem"),
    [
        ('{"x": NaN}', "x: nan is not a finite number"),
        ('{"x": [1e999]}', "x[0]: inf is not a finite number"),
        ({"x": {"a": float("-inf")}}, "x.a: -inf is not a finite number"),
        ('{"x": "\\udc00"}', 'x: "\\udc00" holds a lone surrogate'),
        ('{"x": "\udc00"}', "lone surrogate"),
        ('{"\\udc00": 0}', "lone surrogate"),
        ({"x": {1}}, "x: a value of type set is not JSON"),
        ({1: 2}, "a key of type int is not JSON"),
        ({"x": 10**5000}, "at most 4,300 digits"),
        ('{"x": ' + "9" * 5000 + "}", "at most 4,300 digits"),
        (b'{"x": "\xff"}', "not UTF-8"),
        ('{"x": 1} {"x": 2}', "Extra data"),
        ("{'x': 1}", "not complete, valid JSON"),
        ("[]", "must be a JSON object, got []"),
        (5, "must be a JSON object, got 5"),
        (nested(101), "more than 100 levels deep"),
        (nested(100_000), "more than 100 levels deep"),
        (ring(), "more than 100 levels deep"),
        (json.dumps({"x": "a" * 5_000_000}), "the limit is 4,194,304"),
        (" " * 5_000_000, "the limit is 4,194,304"),
    ],
    ids=lambda value: value[:30].encode("ascii", "replace").decode() if isinstance(value, str) else "",
)
def test_what_is_not_json_or_past_a_limit_is_refused(payload, problem):
    result = Toolbox([anything]).call("anything", payload)
    assert (result.ok, result.exception) == (False, None)
    assert problem in result.content
    assert len(result.content.encode()) < 300


@pytest.mark.parametrize(
    ("annotation", "sent"),
    [(float, float("nan")), (str, "\udc00"), (int, 10**5000)],
    ids=["nan", "str", "int"],
)
def test_a_plain_parameter_is_checked_as_well(probe, annotation, sent):
    assert probe(annotation).refusal(sent)


def test_what_is_at_the_limit_passes(probe):
    assert Toolbox([anything]).call("anything", nested(100)).ok
    assert Toolbox([anything]).call("anything", '{"x": "\\ud83d\\ude00"}').ok
    deep = "1"
    for _ in range(99):
        deep = {"left": deep, "op": "*"}
    assert probe(Product).convert(deep).op == "*"


def test_pythons_near_relatives_of_json_are_taken(probe):
    Word = enum.StrEnum("Word", "yes")
    assert repr(probe(dict).convert(MappingProxyType({Word.yes: (Word.yes,)}))) == "{'yes': ['yes']}"


def test_a_refusal_lists_every_problem_with_its_path():
    def order(
        lines: Annotated[list[Line], Field(max_length=1)], day: datetime, code: int | None = Field(gt=0)
    ): ...

    arguments = {"lines": [{"sku": 1}, {"sku": "A", "cuont": 2}], "code": 0, "odd\x1b key": 1}
    assert Toolbox([order]).call("order", arguments).content.splitlines() == [
        'The tool "order" was not run. Fix its arguments and call it again:',
        "- day: is required, but missing",
        '- ["odd\\u001b key"]: is not a known key; the known keys are "lines", "day", "code"',
        '- lines: must have at most 1 item(s), got [{"sku": 1}, {"sku": "A", "cuont": 2}]',
        "- lines[0].sku: must be a string, got 1",
        '- lines[1].cuont: is not a known key (did you mean "count"?); '
        'the known keys are "sku", "count", "note"',
        "- code: must be greater than 0, got 0",
    ]


def test_a_union_is_explained_by_the_arm_that_was_meant(probe):
    either = probe(Sum | Product)
    assert either.refusal({"op": "*"}) == ["x.left: is required, but missing"]
    assert either.refusal({"op": "-", "left": 1}) == ['x.op: must be one of "+", "*", got "-"']
    assert probe(Line | Options).refusal({"fast": 3}) == ["x.fast: must be a boolean, got 3"]
    assert probe(Literal["a"] | datetime).refusal("b")[0].count("; or must be") == 1


def test_a_deep_recursive_union_is_refused_without_trying_every_branch(probe):
    deep = "leaf"
    for _ in range(99):
        deep = {"left": deep, "op": "*"}
    (problem,) = probe(Product).refusal(deep)
    assert problem.endswith('must be an object or an integer, got "leaf"')


def test_a_refusal_stays_short(probe):
    assert len(probe(list[int]).refusal(["x" * 100] * 20_000)) == 101
    assert len(probe(int).refusal("x" * 100_000)[0]) < 150
