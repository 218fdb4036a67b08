"""Learning a shape from a type that the code declares: a model, a dataclass or an annotation."""

from __future__ import annotations

import inspect
import re
import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from needle import build_schema
from pytest_needle.execution.stand_ins.replies.knowledge import DECLARED, NUMERIC, Kind, Shape

_KINDS: dict[str, Kind] = {
    "object": "object",
    "array": "list",
    "string": "string",
    "integer": "integer",
    "number": "number",
    "boolean": "boolean",
}
# An SDK's models can describe thousands of fields, of which a tool reads a few near the top.
_DEEPEST_OPTIONAL = 4
_DEEPEST = 12
_FEW_NULLABLE = 4


def schema_of(declared: Any) -> Mapping[str, Any]:
    """Return the JSON Schema of a type, or of a function's keyword arguments. It may be empty."""
    watch = sys.getprofile()
    sys.setprofile(None)  # It would take ten times as long.
    try:
        with warnings.catch_warnings(action="ignore"):  # It is no tool, so its odd types are no news.
            return _schema_of(declared)
    except Exception:
        return {}
    finally:
        sys.setprofile(watch)


def field_of(model: Any, key: str) -> tuple[Mapping[str, Any], bool]:
    """Return its schema, and whether it is required. That of a whole model takes in all that it leads to."""
    for name, field in model.model_fields.items():
        if key in (name, field.alias) or key in getattr(field.validation_alias, "choices", ()):
            with suppress(Exception):
                return schema_of(_adapter(field.rebuild_annotation())), field.is_required()
    return {}, False


@lru_cache(maxsize=256)
def _adapter(annotation: Any) -> Any:
    return import_module("pydantic").TypeAdapter(annotation)


@lru_cache(maxsize=256)
def _schema_of(declared: Any) -> Mapping[str, Any]:
    schema: Mapping[str, Any]
    if hasattr(declared, "model_json_schema"):
        schema = declared.model_json_schema(schema_generator=_tolerant_generator())
    elif hasattr(declared, "validate_python"):  # A TypeAdapter.
        schema = declared.json_schema(schema_generator=_tolerant_generator())
    else:
        schema = build_schema(declared)["parameters"]
        for name, parameter in inspect.signature(declared).parameters.items():
            if not re.search(r"\bstr\b", str(parameter.annotation)):
                _drop_bare_texts(schema["properties"].get(name, {}))
    return dict(schema)


def _drop_bare_texts(schema: dict[str, Any]) -> None:
    """A type with no mapping is published as a text, and an SDK's classes have none."""
    if schema.keys() <= {"type", "description"} and schema.get("type") == "string":
        del schema["type"]
    elif type(items := schema.get("items")) is dict:
        _drop_bare_texts(items)


@cache
def _tolerant_generator() -> type:
    """One field of a class that JSON Schema cannot describe should not hide all the others."""
    base = sys.modules["pydantic.json_schema"].GenerateJsonSchema
    return type("Tolerant", (base,), {"handle_invalid_for_json_schema": lambda *_: {}})


def schema_of_annotation(annotation: Any) -> Mapping[str, Any]:
    def holder(value: Any) -> None: ...

    holder.__annotations__ = {"value": annotation}
    schema = schema_of(holder)
    return {**schema.get("properties", {}).get("value", {}), "$defs": schema.get("$defs", {})}


def resolved(schema: Any, root: Mapping[str, Any], kind: Kind = "unknown") -> tuple[Mapping[str, Any], bool]:
    """Follow references to the alternative of this kind, or else the first. Say too whether null is one."""
    is_nullable, kinds = False, NUMERIC if kind in NUMERIC else (kind,)
    for _ in range(_DEEPEST):
        if not isinstance(schema, Mapping):
            break
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            schema = root if name == "#" else root.get("$defs", {}).get(name)
        elif choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            others = [each for each in choices if each != {"type": "null"}]
            is_nullable = is_nullable or len(others) < len(choices)
            fitting = [each for each in others if _KINDS.get(str(each.get("type"))) in kinds]
            schema = next(iter(fitting or others), {})
        else:
            return schema, is_nullable
    return {}, is_nullable


def foresee_nulls(shape: Shape, schema: Any, root: Mapping[str, Any], depth: int = 0) -> None:
    """A model that makes most of many fields nullable was generated, or was written so from habit."""
    schema, _ = resolved(schema, root, shape.kind)
    fields = {key: part for key, part in schema.get("properties", {}).items() if key in shape.fields}
    nullable = [key for key, part in fields.items() if resolved(part, root)[1]]
    for key in nullable if len(nullable) <= _FEW_NULLABLE else ():
        shape.fields[key].is_null_foreseen = True
    if depth < _DEEPEST_OPTIONAL:
        for key, part in fields.items():
            foresee_nulls(shape.fields[key], part, root, depth + 1)
        if shape.item:
            foresee_nulls(shape.item, schema.get("items"), root, depth + 1)


def admits(schema: Any, root: Mapping[str, Any], kind: Kind) -> bool:
    return _KINDS.get(str(resolved(schema, root, kind)[0].get("type")), kind) == kind


def declare(
    shape: Shape, schema: Any, root: Mapping[str, Any], certainty: int = DECLARED, above: tuple[int, ...] = ()
) -> None:
    schema, is_nullable = resolved(schema, root, shape.kind)
    shape.is_nullable = shape.is_nullable or is_nullable
    if kind := _KINDS.get(str(schema.get("type"))):
        shape.settle(kind, certainty)
    if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
        shape.constants, shape.is_closed = list(choices), True
    shape.style = shape.style or str(schema.get("format", "")).replace("uuid4", "uuid")
    if kind == "string" and "\\p" not in schema.get("pattern", ""):  # Python has no Unicode classes.
        shape.pattern = shape.pattern or schema.get("pattern", "")
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    if (low, high) != (None, None):
        shape.bounds = (low, high)
    if len(above) > _DEEPEST:
        return
    is_deep = above.count(id(schema)) > 0 or len(above) > _DEEPEST_OPTIONAL
    above = (*above, id(schema))
    for key, part in schema.get("properties", {}).items():
        is_required = key in schema.get("required", ())
        if is_required or not is_deep or key in shape.fields:
            child = shape.child(key)
            child.is_required = child.is_required or is_required
            child.is_optional = not child.is_required
            declare(child, part, root, certainty, above)
    for index, part in enumerate(schema.get("prefixItems", ())):
        shape.least = max(shape.least, index + 1)
        declare(shape.child(str(index)), part, root, certainty, above)
    if isinstance(part := schema.get("items", schema.get("additionalProperties")), Mapping) and part:
        shape.is_iterated = shape.is_iterated or kind == "list"
        shape.least = max(shape.least, schema.get("minItems", 0))
        if above.count(id(resolved(part, root)[0])) > 1:
            shape.is_closed = True  # A tree ends here.
        else:
            declare(shape.inner(), part, root, certainty, above)
