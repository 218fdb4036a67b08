"""What a pydantic model says about the spies in the data that it is given."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pytest_needle.execution.stand_ins.learning.declarations import (
    admits,
    declare,
    field_of,
    foresee_nulls,
    resolved,
    schema_of,
)
from pytest_needle.execution.stand_ins.learning.watching import Notes, is_spy, plain


def validated(data: Any, model: Any, notes: Notes) -> Any:
    if not _holds_spy(data):
        return data
    if type(data) is dict and hasattr(model, "model_fields") and not notes.code.owns_class(model):
        for key, value in data.items():
            if _holds_spy(value):
                schema, is_required = field_of(model, key)
                _expect(value, schema, schema)
                if is_required and is_spy(value):
                    value._shape.is_required = True
        return plain(data)
    schema = schema_of(model)
    _expect(data, schema, schema)
    cls = getattr(model, "_type", model)  # A TypeAdapter's.
    if is_spy(data) and isinstance(cls, type) and notes.code.owns_class(cls):
        foresee_nulls(data._shape, schema, schema)
    return plain(data)


def _holds_spy(data: Any) -> bool:
    if type(data) in (dict, list, tuple):
        return any(map(_holds_spy, data.values() if type(data) is dict else data))
    return is_spy(data)


def _expect(data: Any, schema: Any, root: Mapping[str, Any]) -> None:
    """Declare the type of each spy in some data that a schema describes."""
    if is_spy(data):
        # If fields have been read of it, no other kind would have got this far.
        is_sure = data._is_vetted or any(not each.is_optional for each in data._shape.fields.values())
        if not is_sure or admits(schema, root, data._kind):
            declare(data._shape, schema, root)
        return
    schema, _ = resolved(schema, root)
    if type(data) is dict:
        spies = [value for value in data.values() if is_spy(value)]
        for whole in spies[0]._source.notes.copied[-1:] if spies else ():
            if any(child is spies[0] for child in whole._children.values()):  # As in `{**reply, "extra": 1}`.
                fields = schema.get("properties", {}).items()
                rest = {key: part for key, part in fields if key not in data or is_spy(data[key])}
                declare(whole._shape, {**schema, "properties": rest}, root)
        for key, value in data.items():
            _expect(value, schema.get("properties", {}).get(key, schema.get("additionalProperties")), root)
    elif type(data) in (list, tuple):
        for value in data:
            _expect(value, schema.get("items"), root)
