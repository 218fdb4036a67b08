"""Asking about the parts of one schema, as repairs and refusals both do on their way down a value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from needle._schema.references import subschema
from needle._schema.validation import validator
from needle._schema.walk import Schema, resolve

_ALL_TYPES = frozenset({"string", "number", "integer", "boolean", "null", "array", "object"})


class Judge:
    """Compiles each subschema when it is first asked about. `options` are those of `validator`."""

    def __init__(self, root: Schema, **options: bool) -> None:
        self.root = root
        self.whole = validator(root, **options)
        self._options = options
        self._tests: dict[int, Callable[[Any], bool]] = {id(root): self.whole.is_valid}

    def compile(self, node: Schema) -> Any:
        return validator(subschema(node, self.root), **self._options)

    def fits(self, value: Any, node: Schema) -> bool:
        """`node` must be a part of the root, which keeps it alive and so its id unique."""
        if id(node) not in self._tests:
            self._tests[id(node)] = self.compile(node).is_valid
        return self._tests[id(node)](value)

    def parts(self, node: Schema) -> list[Schema]:
        """Return the subschemas that all hold for the same value."""
        target = resolve(self.root, node["$ref"]) if "$ref" in node else None
        return [part for part in (target, *node.get("allOf", ())) if isinstance(part, dict)]

    def arms(self, node: Schema) -> list[Schema]:
        return [arm for arm in node.get("anyOf") or node.get("oneOf", ()) if isinstance(arm, dict)]

    def types(self, node: Schema, room: int = 8) -> list[str]:
        """Return the JSON types that a subschema may admit."""
        if (kind := node.get("type")) is not None:
            return [kind] if isinstance(kind, str) else kind
        if room and (inner := self.parts(node) + self.arms(node)):
            return list(dict.fromkeys(kind for part in inner for kind in self.types(part, room - 1)))
        return sorted(_ALL_TYPES)


def members(value: Any, node: Schema) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the key or index of each member of a value, the member, and its subschema if there is one."""
    if isinstance(value, dict):
        declared = node.get("properties", {})
        others = None if "patternProperties" in node else node.get("additionalProperties")
        yield from ((name, member, declared.get(name, others)) for name, member in value.items())
    elif isinstance(value, list):
        prefix, rest = node.get("prefixItems", ()), node.get("items")
        yield from ((i, item, prefix[i] if i < len(prefix) else rest) for i, item in enumerate(value))
