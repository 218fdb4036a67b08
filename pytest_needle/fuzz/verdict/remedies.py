"""Finding a constraint that would remove a fault, and checking it by fuzzing."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from needle.inspection import Schema, format_path, validator
from pytest_needle.fuzz.inputs.data import DataPath, get, places
from pytest_needle.records import Arguments

_MOST_TRIALS = 3
# Past this a bound is no advice: the calls just under it are as bad in other ways.
_LARGEST_LIMIT = 10**7


class Constraint(NamedTuple):
    spelling: str
    keywords: Schema


# Weakest first: the first that works takes away the fewest good calls.
_CONSTRAINTS: dict[type, list[Constraint]] = {
    int: [Constraint("Field(ge=0)", {"minimum": 0}), Constraint("Field(ge=1)", {"minimum": 1})],
    float: [Constraint("Field(ge=0)", {"minimum": 0}), Constraint("Field(gt=0)", {"exclusiveMinimum": 0})],
    str: [Constraint("Field(min_length=1)", {"minLength": 1})],
    list: [
        Constraint("Field(min_items=1)", {"minItems": 1}),
        Constraint("Field(min_items=2)", {"minItems": 2}),
        Constraint("Field(unique_items=True)", {"uniqueItems": True}),
    ],
    dict: [Constraint("Field(min_properties=1)", {"minProperties": 1})],
}
# The function that a text is parsed with shows which type it should have had.
_TYPES = {
    "fromisoformat": [
        Constraint("the type `date`", {"format": "date"}),
        Constraint("the type `datetime`", {"format": "date-time"}),
    ],
    "strptime": [Constraint("the type `date`", {"format": "date"})],
    "UUID": [Constraint("the type `UUID`", {"format": "uuid"})],
}


def remedy(
    schema: Schema,
    smallest: Arguments,
    failing: Sequence[Arguments],
    successes: Sequence[Arguments],
    calls_on: Callable[[str], set[str]],
    is_gone_under: Callable[[Schema, DataPath], bool],
) -> str | None:
    """Return advice, if one constraint refuses every failing input and fuzzing finds no other."""
    trials = 0
    for path, value in places(smallest):
        for constraint in _constraints(path, value, schema, successes, calls_on):
            if (narrowed := _narrowed(schema, path, constraint.keywords)) is None:
                break
            if any(map(validator(narrowed).is_valid, [smallest, *failing])):
                continue
            if is_gone_under(narrowed, path):
                place = format_path(path).replace("[0]", "[*]")
                advice = f"give `{place}` {constraint.spelling}"
                return f"{advice}: fuzzing with that constraint no longer finds this fault"
            if (trials := trials + 1) == _MOST_TRIALS:
                return None
    return None


def _constraints(
    path: DataPath,
    value: Any,
    schema: Schema,
    successes: Sequence[Arguments],
    calls_on: Callable[[str], set[str]],
) -> Iterator[Constraint]:
    node = next(_nodes_at(schema, path), {})
    is_real = type(value) is int and "number" in str(node.get("type", node.get("anyOf")))
    yield from _CONSTRAINTS.get(float if is_real else type(value), ())
    if type(value) is str and "format" not in node:
        yield from (typed for call in sorted(calls_on(str(path[-1]))) for typed in _TYPES.get(call, ()))
    if type(value) in (int, float) and 0 < value <= _LARGEST_LIMIT:
        if is_real or type(value) is float:
            upper = Constraint(f"lt={value}", {"exclusiveMaximum": value})
        else:
            limit = value - 1 if value <= 1000 else 10 ** (len(str(value - 1)) - 1)
            upper = Constraint(f"le={limit}", {"maximum": limit})
        # A bound is no remedy for a fault at one value, with good calls beyond it.
        beyond = (get(arguments, path) for arguments in successes)
        if not any(type(other) in (int, float) and other > value for other in beyond):
            yield Constraint(f"Field({upper.spelling})", upper.keywords)
            yield Constraint(f"Field(ge=0, {upper.spelling})", {"minimum": 0, **upper.keywords})


def _nodes_at(node: Schema, path: DataPath) -> Iterator[Schema]:
    if not path:
        yield node
        return
    for arm in (node, *node.get("anyOf", ())):
        child = arm.get("items") if type(path[0]) is int else arm.get("properties", {}).get(path[0])
        if isinstance(child, dict):
            yield from _nodes_at(child, path[1:])


def _narrowed(schema: Schema, path: DataPath, keywords: Schema) -> Schema | None:
    narrowed = copy.deepcopy(schema)
    nodes = list(_nodes_at(narrowed, path))
    for node in nodes:
        node.update(keywords)
    return narrowed if nodes else None
