import asyncio
import collections
import enum
import io
import itertools
import json
from collections import abc
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Annotated, Any, NamedTuple, TypedDict

import pytest

from needle import Field, ResultError, Toolbox
from needle.inspection import encode, record_of

Access = enum.Flag("Access", "READ WRITE")


@dataclass
class Row:
    id: int
    parent: int = None


@dataclass
class WideRow(Row):
    extra: str = "e"


class Keys(TypedDict):
    id: int


class Pair(NamedTuple):
    a: int
    b: int


def returning(annotation, value):
    def give():
        return value

    give.__annotations__ = {"return": annotation}
    return Toolbox([give]).call("give")


@pytest.mark.parametrize(
    ("annotation", "value", "data"),
    [
        (str, "né", "né"),
        (None, None, None),
        (float, 1, 1),
        (int, True, True),
        (str | None, None, None),
        (date, datetime(2030, 1, 31), "2030-01-31T00:00:00"),
        (timedelta, timedelta(hours=1, seconds=5), "PT1H0M5S"),
        (Decimal, Decimal("1.10"), "1.10"),
        (Annotated[Decimal, Field(ge=0)], Decimal(1), "1"),
        (bytes, b"\xff", "/w=="),
        (PurePosixPath, PurePosixPath("a/b"), "a/b"),
        (Access, Access.READ | Access.WRITE, 3),
        (abc.Sequence[int], (1, 2), [1, 2]),
        (abc.Iterable[int], range(2), [0, 1]),
        (tuple[int, int], Pair(1, 2), [1, 2]),
        (set, {(1, 2)}, [[1, 2]]),
        (set[int], {10, 9, -1}, [-1, 9, 10]),
        (dict[int, Any], collections.Counter([1]), {"1": 1}),
        (dict, {None: 1, date(2030, 1, 31): {"k": 2}.keys()}, {"null": 1, "2030-01-31": ["k"]}),
        (Row, WideRow(1), {"id": 1, "parent": None, "extra": "e"}),
        (Keys, {"id": 1, "more": 2}, {"id": 1, "more": 2}),
        (complex, "anything", "anything"),
        ("list[Missing]", [1], [1]),
    ],
)
def test_a_right_result_is_encoded(annotation, value, data):
    result = returning(annotation, value)
    assert result.ok, result
    assert result.value is value
    assert result.data == data
    assert result.content == json.dumps(data, ensure_ascii=False)


def ring():
    held = {}
    held["self"] = held
    return held


class Broken(abc.Mapping):
    __len__ = __getitem__ = None

    def __iter__(self):
        raise OSError("gone")


@pytest.mark.parametrize(
    ("annotation", "value", "problem"),
    [
        (int, "1", 'result: must be an integer, got "1"'),
        (str, None, "result: must be a string, got null"),
        (None, 0, "result: must be null, got 0"),
        (Annotated[int, Field(ge=0)], -1, "result: must be at least 0"),
        (list[Row], [Row(1), Row("2")], "result[1].id: must be an integer"),
        (Keys, {}, "result.id: is required"),
        (float, float("nan"), "result: nan is not a finite number"),
        (dict, {"r": [Decimal("Infinity")]}, "result.r[0]: Infinity is not a finite number"),
        (str, "\udc00", "lone surrogate"),
        (int, 10**5000, "at most 4,300 digits"),
        (Any, {"a": object()}, "result.a: a value of type object cannot be written as JSON"),
        (Any, [iter([])], "make a list of it"),
        (Any, io.StringIO(), "a value of type StringIO"),
        (Any, {1: 0, "1": 0}, 'two keys are both "1"'),
        (Any, {(1, 2): 0}, "a key of type tuple"),
        (Any, ring(), "contains itself"),
        (Any, Broken(), "Broken could not be written as JSON: gone"),
    ],
    ids=itertools.count(),
)
def test_a_wrong_result_is_a_failure_that_names_the_place(annotation, value, problem):
    result = returning(annotation, value)
    assert (result.ok, result.content) == (False, 'The tool "give" failed.')
    assert isinstance(result.exception, ResultError)
    assert problem in str(result.exception)


def test_the_content_is_of_the_result_as_it_was_returned():
    rows = [1]
    result = returning(list, rows)
    rows.append(2)
    assert result.content == "[1]"


def test_no_annotation_and_any_have_no_output_schema():
    def vague() -> Any: ...

    assert record_of(vague).output_schema is record_of(lambda: 0).output_schema is None


def test_a_generator_runs_within_the_call():
    def down(start: int) -> abc.Iterator[int]:
        yield from (6 // n for n in range(start, start - 2, -1))

    async def stream() -> abc.AsyncIterator[int]:
        yield 1

    box = Toolbox([down, stream])
    assert box.call("down", {"start": 3}).value == [2, 3]
    assert isinstance(box.call("down", {"start": 1}).exception, ZeroDivisionError)
    assert box.call("stream").value == asyncio.run(box.acall("stream")).value == [1]
    assert "more than 100,000 items" in str(returning(Any, itertools.count()).exception)


def test_numpy_values():
    numpy = pytest.importorskip("numpy")
    assert encode([numpy.int64(1), numpy.eye(1), numpy.bool_(True)]) == [1, [[1.0]], True]
