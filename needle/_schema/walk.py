"""The one schema walker. It knows a keyword from a property name, and a subschema from data."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]
Path: TypeAlias = tuple[str | int, ...]

# Keywords that hold subschemas: by name, or else one or a list of them.
_NAMED = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
)
_UNNAMED = frozenset(
    {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema"}
    | {"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
)


def children(schema: Schema) -> Iterator[tuple[Path, Schema]]:
    """Yield each direct subschema with its path. `true`, `false` and malformed ones are passed over."""
    for keyword, held in schema.items():
        members: Iterable[tuple[str | int, Any]] = ()
        if keyword in _NAMED and isinstance(held, dict):
            members = held.items()
        elif keyword in _UNNAMED and isinstance(held, list):
            members = enumerate(held)
        elif keyword in _UNNAMED and isinstance(held, dict):
            yield (keyword,), held
        for key, member in members:
            if isinstance(member, dict):
                yield (keyword, key), member


def walk(schema: Schema) -> Iterator[tuple[Path, Schema]]:
    """Yield the schema and all its subschemas in document order. References are not followed."""
    pending: list[tuple[Path, Schema]] = [((), schema)]
    while pending:
        path, node = pending.pop()
        yield path, node
        pending.extend(reversed([(path + step, child) for step, child in children(node)]))


def map_children(schema: Schema, change: Callable[[Path, Schema], Any]) -> Schema:
    """Return a copy in which each direct subschema is replaced by `change(path, subschema)`."""
    copy = dict(schema)
    for path, child in children(schema):
        keyword = str(path[0])
        if len(path) == 1:
            copy[keyword] = change(path, child)
            continue
        if copy[keyword] is schema[keyword]:
            copy[keyword] = schema[keyword].copy()
        copy[keyword][path[1]] = change(path, child)
    return copy


def transform(schema: Schema, change: Callable[[Path, Schema], Schema], path: Path = ()) -> Schema:
    """Rebuild a schema from its leaves up. `change` gets a copy of each node, which it may alter."""
    return change(path, map_children(schema, lambda step, child: transform(child, change, path + step)))


def resolve(root: Schema, reference: str) -> Schema | bool | None:
    """Return what a local reference (`#`, `#/pointer`, `#anchor`) names, or None. Nothing is fetched."""
    from urllib.parse import unquote

    base, _, fragment = reference.partition("#")
    if base and base != root.get("$id"):
        return None
    if fragment and not fragment.startswith("/"):
        return next((node for _, node in walk(root) if node.get("$anchor") == fragment), None)
    found: Any = root
    for token in unquote(fragment).split("/")[1:]:
        key = token.replace("~1", "/").replace("~0", "~")
        try:
            found = found[int(key) if isinstance(found, list) and key.isdigit() else key]
        except (LookupError, TypeError, ValueError):
            return None
    return found if isinstance(found, dict | bool) else None


def choices_of(schema: Any) -> list[Any]:
    """Return the values that `const` or `enum` lists, or none."""
    if not isinstance(schema, dict):
        return []
    return [schema["const"]] if "const" in schema else schema.get("enum", [])


def format_path(path: Iterable[str | int]) -> str:
    """Write a path as `lines[0].sku`. An unusual name is quoted, so that it stays text."""
    steps = (f".{s}" if isinstance(s, str) and _is_plain(s) else f"[{json.dumps(s)}]" for s in path)
    return "".join(steps).removeprefix(".")


def _is_plain(name: str) -> bool:
    return name.removeprefix("$").isidentifier()
