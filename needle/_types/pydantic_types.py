"""Types that pydantic defines: it gives the schema, which is brought into needle's form, and converts."""

from __future__ import annotations

import json
import sys
import warnings
from typing import Any

from needle._errors import DefinitionError, Unfit
from needle._schema.walk import Schema, map_children, resolve
from needle._types.containers import any_of
from needle._types.shapes import Convert, NoMapping, Shape, Unknown
from needle._types.unfolding import Unfolding
from needle._wording import shorten, type_name

_DROPPED = frozenset({"title", "discriminator", "$defs", "definitions"})


def is_model(kind: object) -> bool:
    return isinstance(kind, type) and (hasattr(kind, "model_json_schema") or _is_version_1(kind))


def _is_version_1(kind: object) -> bool:
    return isinstance(kind, type) and hasattr(kind, "__config__") and hasattr(kind, "parse_obj")


def belongs_to_pydantic(kind: type) -> bool:
    hooks = ("__get_pydantic_core_schema__", "__pydantic_validator__")
    return "pydantic" in sys.modules and (is_model(kind) or any(hasattr(kind, hook) for hook in hooks))


def pydantic_shape(annotation: Any, unfolding: Unfolding, *, as_result: bool) -> Shape:
    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of each default that is not JSON.
            document, convert = _ask_pydantic(annotation, as_result)
    except DefinitionError:
        raise
    except Exception as error:
        is_undefined = "not fully defined" in str(error) or isinstance(error, NameError)
        reason = shorten(str(error).partition("\n")[0], 200)
        raise (Unknown if is_undefined else NoMapping)(
            f"pydantic has no schema for {type_name(annotation)}: {reason}"
        ) from None
    # Two documents can use one name for different types, so a definition is known by its whole document.
    identity = json.dumps(document.get("$defs") or document.get("definitions"), default=repr)

    def rewrite(node: Schema) -> Schema:
        unfolding.count()
        own = {keyword: held for keyword, held in node.items() if keyword not in _DROPPED}
        own = _tidy(map_children(own, lambda _, child: rewrite(child)), as_result)
        target = resolve(document, own["$ref"]) if "$ref" in own else None
        if not isinstance(target, dict):
            return own
        name = own.pop("$ref").rpartition("/")[2]
        with unfolding:
            return {**unfolding.named((identity, name), name, lambda: Shape(rewrite(target))).schema, **own}

    return Shape(rewrite(document), convert)


def _ask_pydantic(annotation: Any, as_result: bool) -> tuple[Schema, Convert]:
    if _is_version_1(annotation):
        return _version_1_schema(annotation), _refusing(annotation.parse_obj)
    from pydantic import TypeAdapter

    if getattr(annotation, "__pydantic_complete__", True) is False and is_model(annotation):
        annotation.model_rebuild(raise_errors=False)
    adapter = TypeAdapter(annotation)
    describe = annotation.model_json_schema if is_model(annotation) else adapter.json_schema
    document = describe(mode="serialization" if as_result else "validation")
    # As JSON, because a strict model takes a date or a tuple from nothing else.
    return document, _refusing(lambda data: adapter.validate_json(json.dumps(data)))


def _version_1_schema(model: Any) -> Schema:
    """Return the schema as draft 2020-12. Version 1 leaves out that a field admits None."""
    document: Schema = json.loads(model.schema_json())
    return document


def _refusing(validate: Convert) -> Convert:
    def convert(data: Any) -> Any:
        try:
            return validate(data)
        except ValueError as error:
            if not hasattr(error, "errors"):
                raise
            raise Unfit(*((tuple(entry["loc"]), entry["msg"]) for entry in error.errors())) from None

    return convert


def _tidy(node: Schema, as_result: bool) -> Schema:
    """Say what pydantic says in the way that needle does."""
    if node.get("default", ...) is None:
        del node["default"]
    if "oneOf" in node and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")
    if len(node.get("allOf", ())) == 1:
        node = {**node.pop("allOf")[0], **node}
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node.pop("items")
    if "prefixItems" in node and "items" not in node:
        node["items"] = any_of(node["prefixItems"])
    elif node.get("items") == {} and "prefixItems" not in node:
        del node["items"]
    extras = node.get("additionalProperties")
    # A result may be of a subclass, with more fields.
    if (extras is True and "properties" not in node) or (extras is False and as_result):
        del node["additionalProperties"]
    return node
