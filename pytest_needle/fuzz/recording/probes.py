"""Calls that show what each argument and each reply does, made from one call that works.

Lines alone do not show it: `limit > 100` and `limit >= 100` run the same lines for all values but one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from pytest_needle.execution.stand_ins import Replies, Variant
from pytest_needle.execution.stand_ins.replies.forms import merged
from pytest_needle.fuzz.slots.slot import Position
from pytest_needle.fuzz.tool_search import ToolSearch
from pytest_needle.model.call import Call
from pytest_needle.model.data import ABSENT, DataPath, get, name_at

# No two are equal, and none makes a sum, a product or a rounding vanish.
_TELLING_NUMBERS = (7, 3, 12, 5, 23, 9, 31, 4)
_TELLING_FRACTION = 0.3719
_MOST_LIMITS, _MOST_CHOICES, _MOST_POSITIONS = 3, 20, 24
MOST_MEMBERS = 100
"""Of an enum. Each often has a row of its own in a table, which no line of code tells apart."""
_LONGEST_TEXT = 600
_ITEMS = 3
_STATUSES_SHOWN = (404, 500)
_MOST_ENDPOINTS = 3


class Probe(NamedTuple):
    path: DataPath
    value: Any
    is_edge: bool = False
    """It lies at a limit in the code or needs quoting, so a refusal says as much as a success."""


def probed(call: Call, row: Iterable[Probe]) -> Call:
    for probe in row:
        holder, step = get(call.arguments, probe.path[:-1]), probe.path[-1]
        # An earlier probe may have put something else in its holder's place.
        if type(holder) is (list if type(step) is int else dict) and holder != []:
            call = call.put(("arguments", *probe.path), probe.value)
    return call


def absent_arguments(call: Call, before: Sequence[Call], search: ToolSearch) -> list[Probe]:
    """Return values to try for each parameter that the call leaves out, the likeliest first."""
    wholes = [each.arguments for each in before[:1]]  # A filter is to match what was stored.
    wholes += [search.slots.root.build(rank, is_full=True) for rank in range(_ITEMS)]
    found = []
    for name, schema in search.parameters.get("properties", {}).items():
        values = [
            whole[name] for whole in wholes if name not in call.arguments and whole.get(name) is not None
        ]
        default = schema.get("default") if isinstance(schema, dict) else None
        # Its default, or a blank, shows nothing that leaving it out does not.
        telling = [value for value in values if value != default and (value or value is False)]
        found += [Probe((name,), value) for value in (*telling, *values)]
    return found


def probes(call: Call, search: ToolSearch, *, has_store: bool) -> list[Probe]:
    linked = {link.path for link in call.links}
    positions = [
        each
        for each in search.slots.root.positions(call.arguments, (), False)
        if each.path and each.path not in linked and not any(type(step) is int and step for step in each.path)
    ]
    return [
        probe
        for number, position in enumerate(positions[:_MOST_POSITIONS])
        if (value := get(call.arguments, position.path)) is not ABSENT
        for probe in _at(position, value, number, search, has_store=has_store)
        if repr(probe.value) != repr(value) or "enum" in position.slot.schema  # A gap would undo its turn.
    ]


def _at(
    position: Position, value: Any, number: int, search: ToolSearch, *, has_store: bool
) -> Iterator[Probe]:
    path, slot = position.path, position.slot
    use = search.hints.usage.uses.get(name_at(path))
    constants = (
        list(dict.fromkeys(each for each in use.constants if type(each[1]) in (int, float, str)))
        if use
        else []
    )
    lengths = [each for role, each in constants if role == "length" and type(each) is int]
    edges = [
        each + step for each in lengths[:_MOST_LIMITS] for step in (0, 1, -1) if 0 <= each < _LONGEST_TEXT
    ]
    if choices := slot.schema.get("enum", [])[:MOST_MEMBERS]:
        turn = number % len(choices)  # So that two parameters with the same choices do not move in step.
        yield from (Probe(path, choice) for choice in (*choices[turn:], *choices[:turn]))
    elif type(value) is bool:
        yield Probe(path, not value)
    elif type(value) in (int, float):
        telling = _TELLING_NUMBERS[number % len(_TELLING_NUMBERS)]
        yield Probe(path, telling + _TELLING_FRACTION if slot.schema.get("type") == "number" else telling)
        limits = [each for role, each in constants if role == "value" and type(each) is not str]
        for limit in limits[:_MOST_LIMITS]:
            yield from (Probe(path, limit + step, is_edge=True) for step in (0, 1, -1))
        if position.is_optional:  # It may be taken for an absent one.
            yield Probe(path, 0)
        if has_store:  # As a limit or an offset, it cuts into the few items there.
            yield Probe(path, 1)
    elif type(value) is str:
        words = [each for role, each in constants if role == "value" and type(each) is str]
        yield from (Probe(path, word) for word in words[:_MOST_CHOICES])
        yield Probe(path, f" {value.swapcase()} ")
        yield Probe(path, f'-{name_at(path)}\'s "é" a/b?c&d', is_edge=True)
        yield from (Probe(path, (value * length or "a" * length)[:length], is_edge=True) for length in edges)
    elif type(value) is list:
        yield Probe(path, items := slot.regular(_ITEMS, 0))
        if isinstance(items, list) and len(items) == _ITEMS and type(items[0]) in (str, int, float, list):
            yield Probe(path, [items[0], type(items[0])(), items[-1]])  # A gap may be taken for the end.
        yield from (
            Probe(path, slot.regular(length, 0), is_edge=True) for length in edges if length < _MOST_CHOICES
        )
        yield Probe(path, [])


def other_replies(variants: Sequence[Variant]) -> Iterator[Replies]:
    """Yield for each endpoint a reply without its optional fields, an empty one, and common failures."""
    by_endpoint: dict[str, list[Variant]] = {}
    for variant in variants:
        if len(variant.replies) == 1 and variant.replies[0]["to"] != "*":
            by_endpoint.setdefault(variant.replies[0]["to"], []).append(variant)
    for own in list(by_endpoint.values())[:_MOST_ENDPOINTS]:
        for tag in ("absent", "null"):
            edited = [each for each in own if each.tag == tag]
            paths = [each.path for each in edited]
            # An object that is left out would hide the defaults of its fields.
            inner = [each for each in edited if not any(_is_inside(path, each.path) for path in paths)]
            for together in (inner, [each for each in edited if each not in inner]):
                if together:
                    reply = reduce(merged, (each.replies[0] for each in together))
                    yield [reply | {"variant": f"optional fields are {tag}"}]
        for tag in ("empty", "next-page", "exit", "timeout"):
            yield from [each.replies for each in own if each.tag == tag][:1]
        for status in _STATUSES_SHOWN:
            yield from [each.replies for each in own if each.replies[0].get("status") == status][:1]


def _is_inside(path: str, outer: str) -> bool:
    return path.startswith((f"{outer}.", f"{outer}["))
