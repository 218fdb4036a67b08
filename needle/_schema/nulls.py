"""Null as one alternative of a schema: taking it out, and putting it in."""

from __future__ import annotations

from needle._schema.walk import Schema

# These say what a value means, not which values are valid, so they stand outside the alternatives.
ANNOTATIONS = frozenset({"description", "default", "examples", "title", "deprecated"})
_NULL = {"type": "null"}


def is_nullable(schema: Schema) -> bool:
    return _NULL in schema.get("anyOf", ())


def without_null(schema: Schema) -> Schema:
    """Return a nullable schema with its other alternatives only. A lone one takes the place of `anyOf`."""
    arms = [arm for arm in schema["anyOf"] if arm != _NULL]
    rest = {keyword: held for keyword, held in schema.items() if keyword != "anyOf"}
    return {**arms[0], **rest} if len(arms) == 1 else {"anyOf": arms, **rest}


def with_null(schema: Schema) -> Schema:
    notes = {keyword: held for keyword, held in schema.items() if keyword in ANNOTATIONS}
    rest = {keyword: held for keyword, held in schema.items() if keyword not in ANNOTATIONS}
    arms = rest["anyOf"] if rest.keys() == {"anyOf"} else [rest]
    return {"anyOf": [*arms, dict(_NULL)], **notes}
