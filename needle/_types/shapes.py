"""What an annotation is read into, and how the conversions of containers are put together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from needle._errors import Problem, Unfit
from needle._schema.walk import Schema

Convert: TypeAlias = Callable[[Any], Any]


class Shape(NamedTuple):
    schema: Schema
    convert: Convert | None = None
    """From valid JSON data, which it may use up, to the type. None where the data is of the type already."""


class NoMapping(Exception):
    """A type has no JSON form. The message says why."""


class Unknown(NoMapping):
    """A type is not defined, though it may be later."""

    def __init__(self, reason: str, name: str | None = None) -> None:
        super().__init__(reason)
        self.name = name
        """The missing name, where it is known."""


def convert_items(items: list[Any], converters: Iterable[Convert | None]) -> list[Any]:
    """Convert the items in place, and report all that fail."""
    problems: list[Problem] = []
    converter = iter(converters)
    for index, item in enumerate(items):
        if (convert := next(converter)) is not None:
            try:
                items[index] = convert(item)
            except Unfit as unfit:
                problems += unfit.under(index).problems
    if problems:
        raise Unfit(*problems)
    return items


def convert_members(members: dict[str, Any], converters: Mapping[str, Convert]) -> dict[str, Any]:
    """Convert the members in place, and report all that fail."""
    problems: list[Problem] = []
    for name, convert in converters.items():
        if name in members:
            try:
                members[name] = convert(members[name])
            except Unfit as unfit:
                problems += unfit.under(name).problems
    if problems:
        raise Unfit(*problems)
    return members


def or_none(convert: Convert | None) -> Convert | None:
    return convert and (lambda value: None if value is None else convert(value))


def refusing(convert: Convert) -> Convert:
    """Make the ValueError of a parser or a constructor a refusal of the value."""

    def checked(value: Any) -> Any:
        try:
            return convert(value)
        except Unfit:
            raise
        except ValueError as error:
            raise Unfit(str(error) or "is not a valid value") from None

    return checked
