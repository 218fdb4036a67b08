"""The strategy for the valid values of a schema."""

from __future__ import annotations

from typing import Any

from hypothesis.strategies import SearchStrategy

from needle.inspection import Schema, format_path, subschema, validator
from pytest_needle.fuzz.strategies.building import build
from pytest_needle.fuzz.strategies.choices import Choices
from pytest_needle.fuzz.strategies.drawing import MakerStrategy
from pytest_needle.fuzz.strategies.makers import CannotGenerate, Checked, Maker, Stuck


def values(schema: Schema | bool, root: Schema | None = None) -> SearchStrategy[Any]:
    """Return a strategy for the JSON values that `schema`, a part of `root`, accepts.

    Raises CannotGenerate, with the reason, when it has no value or none can be found.
    """
    return MakerStrategy(valid_maker(schema, root), "values(...)")


def valid_maker(schema: Schema | bool, root: Schema | None = None) -> Maker:
    whole: Schema = schema if isinstance(schema, dict) else {"allOf": [schema]}
    if root is not None and root is not schema:
        whole = subschema(whole, root)
    try:
        maker = Checked(build(whole), validator(whole).is_valid, "is valid")
    except ValueError as error:
        raise CannotGenerate(f"cannot generate a value, because {error}") from None
    maker.extent = extent = maker.measure()
    if extent.obstacle:
        raise CannotGenerate(
            f"cannot generate {format_path(extent.path) or 'a value'}, because {extent.obstacle}"
        )
    try:
        maker.make(Choices())
    except Stuck as stuck:
        raise CannotGenerate(f"cannot generate a value, because {stuck}") from None
    return maker
