"""The few lossless repairs of invalid arguments. The schema says where each one applies."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from needle._calls.arguments import copy_data, parse
from needle._errors import Unfit
from needle._schema.validation import subschema, validator
from needle._schema.walk import Schema, resolve

_Done = dict[tuple[int, int], tuple[Any, Any]]


class Repairer:
    """Repairs values for one schema. A part that is valid, or that cannot be mended, stays as it is."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._tests: dict[int, Callable[[Any], bool]] = {}

    def repair(self, value: Any) -> Any:
        """Raises Unfit if text that was decoded makes the whole too deep."""
        return copy_data(self._mend(value, self._root, {}))

    def _fits(self, value: Any, node: Schema) -> bool:
        if id(node) not in self._tests:
            self._tests[id(node)] = validator(subschema(node, self._root), offsets_optional=True).is_valid
        return self._tests[id(node)](value)

    def _repair(self, value: Any, node: Any, done: _Done) -> Any:
        if not isinstance(node, dict) or not isinstance(value, str | list | dict) or self._fits(value, node):
            return value
        # The arms of nested unions meet the same value again and again. Holding it keeps its id unique.
        key = (id(value), id(node))
        if key not in done:
            done[key] = (value, value)
            done[key] = (value, self._mend(value, node, done))
        return done[key][1]

    def _mend(self, value: Any, node: Schema, done: _Done) -> Any:
        if isinstance(value, str):
            if (decoded := _decode(value)) is None:
                return value
            mended = self._repair(decoded, node, done)
            # Decoded text that is still wrong is kept for the refusal, unless a string was wanted here.
            return mended if self._fits(mended, node) or "string" not in self._types(node) else value
        if isinstance(value, dict):
            value = dict(self._mend_members(value, node, done))
        elif isinstance(value, list):
            prefix, rest = node.get("prefixItems", ()), node.get("items")
            value = [
                self._repair(v, prefix[i] if i < len(prefix) else rest, done) for i, v in enumerate(value)
            ]
        for part in self._parts(node):
            value = self._repair(value, part, done)
        kind = "object" if isinstance(value, dict) else "array"
        arms = [arm for arm in self._arms(node) if kind in self._types(arm)]
        for arm in arms:
            mended = self._repair(value, arm, done)
            if len(arms) == 1 or self._fits(mended, arm):
                return mended
        return value

    def _mend_members(self, members: dict[str, Any], node: Schema, done: _Done) -> Iterator[tuple[str, Any]]:
        declared = node.get("properties", {})
        for name, member in members.items():
            held = declared.get(name, node.get("additionalProperties"))
            is_omissible = name in declared and name not in node.get("required", ())
            if member is None and is_omissible and isinstance(held, dict) and not self._fits(None, held):
                continue
            yield name, self._repair(member, held, done)

    def _parts(self, node: Schema) -> list[Schema]:
        target = resolve(self._root, node["$ref"]) if "$ref" in node else None
        return [part for part in (target, *node.get("allOf", ())) if isinstance(part, dict)]

    def _arms(self, node: Schema) -> list[Schema]:
        return [arm for arm in (*node.get("anyOf", ()), *node.get("oneOf", ())) if isinstance(arm, dict)]

    def _types(self, node: Schema, room: int = 8) -> set[str]:
        """Return which of the types that can be repaired a schema may admit."""
        if (kind := node.get("type")) is not None:
            return {kind} if isinstance(kind, str) else set(kind)
        if room and (inner := self._parts(node) + self._arms(node)):
            return {kind for part in inner for kind in self._types(part, room - 1)}
        return {"string", "array", "object"}


def _decode(text: str) -> Any:
    """Return the number, boolean, array or object that a string holds as JSON, or None."""
    if text.lstrip()[:1] not in tuple("0123456789-tf[{"):
        return None
    try:
        data = parse(text)
    except Unfit:
        return None
    if isinstance(data, float) and data.is_integer():
        from decimal import Decimal

        # "1.0000000000000000001" is no integer, though its nearest float is.
        return data if Decimal(text) == Decimal(repr(data)) else None
    return data
