"""Arrays, maps and unions, put together from the shapes of their parts."""

from __future__ import annotations

import copy
import functools
import json
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

from needle._errors import Unfit
from needle._schema.closing import closed
from needle._schema.nulls import ANNOTATIONS
from needle._schema.references import subschema
from needle._schema.validation import validator
from needle._schema.walk import Schema, walk
from needle._types.keywords import json_types
from needle._types.scalars import JSON_TYPES, OPTIONAL_PRIMITIVES, PRIMITIVES
from needle._types.shapes import Convert, NoMapping, Shape, convert_items, convert_members, or_none
from needle._types.unfolding import Unfolding
from needle._wording import quote

_INTEGER = "0|-?[1-9][0-9]{0,99}"
_KEY_PATTERNS = {
    "integer": f"^(?:{_INTEGER})$",
    "number": r"^-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?$",
    "boolean": "^(?:true|false)$",
    "null": "^null$",
}


def array(item: Shape, build: Callable[[Any], Any]) -> Shape:
    schema: Schema = {"type": "array", "items": item.schema} if item.schema else {"type": "array"}
    convert = item.convert
    if convert is None:
        return Shape(schema, None if build is list else build)
    converters = repeat(convert)
    if build is list:
        return Shape(schema, lambda items: convert_items(items, converters))
    return Shape(schema, lambda items: build(convert_items(items, converters)))


def unique_array(item: Shape, build: Callable[[Any], Any]) -> Shape:
    if not item.schema:  # An array or an object could not be put into a set.
        item = Shape({"anyOf": [{"type": kind} for kind in ("string", "number", "boolean", "null")]})

    def build_checked(items: list[Any]) -> Any:
        try:
            return build(items)
        except TypeError as error:
            raise Unfit(f"holds an item that cannot be in a set: {error}") from None

    schema, convert = array(item, build_checked)
    return Shape({**schema, "uniqueItems": True}, convert)


def fixed_array(
    items: Sequence[Shape], build: Callable[[Any], Any], unfolding: Unfolding, required: int | None = None
) -> Shape:
    schema: Schema = {"type": "array"}
    if items:
        schema["prefixItems"] = [item.schema for item in items]
    schema["items"] = items_for([item.schema for item in items], unfolding)
    schema |= {"minItems": len(items) if required is None else required, "maxItems": len(items)}
    converters = [item.convert for item in items]
    return Shape(schema, lambda values: build(convert_items(values, converters)))


def items_for(prefix: Sequence[Schema], unfolding: Unfolding) -> Schema:
    """Return `items` for a fixed array. It constrains nothing, but providers refuse an array without it."""
    bare = [
        {keyword: held for keyword, held in item.items() if keyword not in ANNOTATIONS} for item in prefix
    ]
    schema = {} if {} in bare else any_of(bare)
    unfolding.count(sum(1 for _ in walk(schema)))
    return copy.deepcopy(schema)


def any_of(schemas: Sequence[Schema]) -> Schema:
    """Return a schema that admits what any of these does: flat, and each alternative once."""
    arms: list[Schema] = []
    for schema in schemas:
        for arm in schema["anyOf"] if schema.keys() == {"anyOf"} else [schema]:
            if arm not in arms:
                arms.append(arm)
    return {"anyOf": arms} if len(arms) > 1 else dict(*arms)


def mapping(key: Shape, value: Shape, build: Callable[[Any], Any], root: Schema) -> Shape:
    schema: Schema = {"type": "object"}
    if (names := key_schema(key.schema)) not in ({}, {"type": "string"}):
        schema["propertyNames"] = names
    if value.schema:
        schema["additionalProperties"] = value.schema
    convert_key = key.convert if names == key.schema else _key_from_text(key, root)
    convert_value = value.convert
    if convert_key is None and convert_value is None:
        return Shape(schema, None if build is dict else build)

    def convert(members: dict[str, Any]) -> Any:
        if convert_value is not None:
            convert_members(members, dict.fromkeys(members, convert_value))
        if convert_key is None:
            return build(members)
        keys = convert_members({name: name for name in members}, dict.fromkeys(members, convert_key))
        if len(set(keys.values())) < len(keys):
            raise Unfit("has two keys that mean the same")
        return build({keys[name]: member for name, member in members.items()})

    return Shape(schema, convert)


def key_schema(schema: Schema) -> Schema:
    """Return the schema of a key's text. A key that is not a string is written as its JSON."""
    kind = schema.get("type")
    if not schema or kind == "string":
        return schema
    if "enum" in schema:
        return {
            "type": "string",
            "enum": [v if isinstance(v, str) else json.dumps(v) for v in schema["enum"]],
        }
    if "anyOf" in schema:
        return any_of([key_schema(arm) for arm in schema["anyOf"]])
    if kind not in _KEY_PATTERNS:
        raise NoMapping("the keys of a JSON object are text, and this key type has no form as text")
    return {"type": "string", "pattern": _KEY_PATTERNS[kind]}


def _key_from_text(key: Shape, root: Schema) -> Convert:
    admits = _lazy_test(key.schema, root)

    def convert(text: str) -> Any:
        data = text if admits(text) else json.loads(text)
        if not admits(data):
            raise Unfit(f"is not a valid key, which must fit {quote(key.schema)}")
        return key.convert(data) if key.convert else data

    return convert


def union(arms: Sequence[Shape], root: Schema) -> Shape:
    schema = any_of([arm.schema for arm in arms])
    if all(arm.convert is None for arm in arms):
        return Shape(schema)
    if len(others := [arm.convert for arm in arms if arm.schema != {"type": "null"}]) == 1:
        primitive = next((kind for kind in (int, float) if PRIMITIVES[kind] is others[0]), None)
        return Shape(schema, OPTIONAL_PRIMITIVES[primitive] if primitive else or_none(others[0]))

    @functools.cache
    def candidates(exact: str) -> list[tuple[Callable[[Any], bool], Convert | None]]:
        """Return the arms that may take a value of this type. For a number, its own type comes first."""
        fitting = {"integer", "number"} if exact in ("integer", "number") else {exact}
        typed = [(json_types(arm.schema, root) or fitting, arm) for arm in arms]
        typed.sort(key=lambda pair: exact not in pair[0])
        return [(_lazy_test(arm.schema, root), arm.convert) for kinds, arm in typed if kinds & fitting]

    def convert(value: Any) -> Any:
        choices = candidates(JSON_TYPES[type(value)])
        if len(choices) == 1:
            only = choices[0][1]
            return only(value) if only else value
        fitting = [convert_arm for admits, convert_arm in choices if admits(value)]
        refusal = None
        for convert_arm in fitting:
            # An arm that fails half way must leave the value whole for the next.
            own = copy.deepcopy(value) if len(fitting) > 1 else value
            try:
                return convert_arm(own) if convert_arm else own
            except Unfit as unfit:
                refusal = refusal or unfit
        raise refusal or Unfit("fits none of the types that it may have")

    return Shape(schema, convert)


def _lazy_test(schema: Schema, root: Schema) -> Callable[[Any], bool]:
    """Compile on first use: by then `root` has all its definitions, and most tests are never needed."""
    compiled = functools.cache(lambda: validator(closed(subschema(schema, root)), offsets_optional=True))
    return lambda value: compiled().is_valid(value)
