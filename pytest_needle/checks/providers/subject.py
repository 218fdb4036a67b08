"""What the provider rules look at, and what they answer with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from needle.inspection import Path, Schema, walk


@dataclass(frozen=True)
class Subject:
    """One tool as a provider is sent it."""

    name: str
    description: object
    schema: Schema
    output_schema: Schema | None = None

    @cached_property
    def nodes(self) -> list[tuple[Path, Schema]]:
        return list(walk(self.schema))


Breach: TypeAlias = tuple[Path, str]
"""A place in the schema, and what stands there, as a sentence without its full stop."""
Probe: TypeAlias = Callable[[Subject], Iterable[Breach]]
SetProbe: TypeAlias = Callable[[Sequence[Subject]], Iterable[Breach]]


def at_each_node(describe: Callable[[Schema], str | None]) -> Probe:
    """Make a probe from a function that says what is wrong with one node."""

    def probe(subject: Subject) -> Iterator[Breach]:
        return ((path, problem) for path, node in subject.nodes if (problem := describe(node)))

    return probe


def at_root(describe: Callable[[Schema], str | None]) -> Probe:
    return lambda subject: [((), problem)] if (problem := describe(subject.schema)) else []


# A keyword that a schema's dialect does not know may hold anything, so these readers check what they read.


def listed(node: Schema, keyword: str) -> list[Any]:
    held = node.get(keyword)
    return held if isinstance(held, list) else []


def named(node: Schema, keyword: str) -> dict[str, Any]:
    held = node.get(keyword)
    return held if isinstance(held, dict) else {}


def has_type(node: Schema, name: str) -> bool:
    return node.get("type") == name or name in listed(node, "type")


def is_object(node: Schema) -> bool:
    return has_type(node, "object") or ("type" not in node and "properties" in node)


def required(node: Schema) -> dict[str, None]:
    """The names that a node requires, as an ordered set."""
    return dict.fromkeys(name for name in listed(node, "required") if isinstance(name, str))


def optional(node: Schema) -> list[str]:
    names = required(node)
    return [name for name in named(node, "properties") if name not in names]


def literals(node: Schema) -> list[Any]:
    return [*listed(node, "enum"), *([node["const"]] if "const" in node else [])]


def in_words(words: Iterable[str], conjunction: str = "and", *, limit: int | None = 8) -> str:
    """Write `a, b and c`. Words past the limit are only counted."""
    *most, last = words
    if limit and len(most) >= limit:
        most, last = most[: limit - 1], f"{len(most) - limit + 2} more"
    return f"{', '.join(most)} {conjunction} {last}" if most else last
