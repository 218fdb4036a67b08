"""Closing a schema to the keys that it does not declare."""

from __future__ import annotations

from collections.abc import Iterator

from needle._schema.walk import Path, Schema, children, map_children, resolve

_ALTERNATIVES = frozenset({"anyOf", "oneOf"})
# These describe the same object as their parent, so a key that one declares is declared for all.
_IN_PLACE = _ALTERNATIVES | {"allOf", "if", "then", "else", "dependentSchemas", "dependencies"}
# These test a value. Closing them would change which values pass the test.
_TESTS = frozenset({"not", "if", "contains"})
_POLICIES = ("additionalProperties", "unevaluatedProperties")


def closed(schema: Schema) -> Schema:
    """Return a copy that refuses undeclared keys wherever an object declares its properties.

    An object that says itself what other keys may hold is left as it is.
    """
    return _close(schema, schema, frozenset(), is_part=False)


def _close(node: Schema, root: Schema, inlined: frozenset[int], *, is_part: bool) -> Schema:
    """Close one node. A part shares its object with other subschemas, and leaves closing to the whole."""
    parts = list(_parts(node, root, set()))
    sources = _sources_of_properties(node, root)
    is_whole = not is_part and ("properties" in node or sources > 1 or _has_condition(node, parts))
    has_parts = is_part or is_whole

    target = _target(node, root)
    if has_parts and target is not None and id(target) not in inlined and _declares(target, root):
        # The shared definition gets closed for its other users, so this object takes an open copy.
        inlined |= {id(target)}
        body = {key: held for key, held in target.items() if not key.startswith("$") or key == "$ref"}
        node = {key: held for key, held in node.items() if key != "$ref"}
        node["allOf"] = [*node.get("allOf", ()), body]

    def close_child(path: Path, child: Schema) -> Schema:
        if path[0] in _TESTS:
            return child
        return _close(child, root, inlined, is_part=has_parts and path[0] in _IN_PLACE)

    result = map_children(node, close_child)
    if is_whole and not any(part.get(policy, False) is not False for part in parts for policy in _POLICIES):
        for keyword, names in (("properties", _declared_names), ("patternProperties", _declared_patterns)):
            own = result.get(keyword, {})
            borrowed: Schema = {name: {} for part in parts for name in names(part) if name not in own}
            if borrowed and "additionalProperties" not in node:
                result[keyword] = {**own, **borrowed}
        result["additionalProperties"] = False
    return result


def _target(node: Schema, root: Schema) -> Schema | None:
    target = resolve(root, node["$ref"]) if isinstance(node.get("$ref"), str) else None
    return target if isinstance(target, dict) else None


def _parts(node: Schema, root: Schema, seen: set[int]) -> Iterator[Schema]:
    """Yield the node and every subschema that describes the same object."""
    if id(node) in seen:
        return
    seen.add(id(node))
    yield node
    for path, child in children(node):
        if path[0] in _IN_PLACE:
            yield from _parts(child, root, seen)
    if (target := _target(node, root)) is not None:
        yield from _parts(target, root, seen)


def _declares(node: Schema, root: Schema) -> bool:
    return any("properties" in part for part in _parts(node, root, set()))


def _sources_of_properties(node: Schema, root: Schema) -> int:
    """Count the subschemas that declare properties and hold together. Alternatives count as one."""
    sources = {
        path[:1] if path[0] in _ALTERNATIVES else path
        for path, child in children(node)
        if path[0] in _IN_PLACE and _declares(child, root)
    }
    target = _target(node, root)
    return len(sources) + (target is not None and _declares(target, root))


def _has_condition(node: Schema, parts: list[Schema]) -> bool:
    conditional = any(keyword in node for keyword in ("if", "dependentSchemas", "required"))
    return conditional and any("properties" in part for part in parts)


def _declared_names(part: Schema) -> Iterator[str]:
    yield from part.get("properties", ())
    yield from part.get("required", ())
    for names in part.get("dependentRequired", {}).values():
        yield from names


def _declared_patterns(part: Schema) -> Iterator[str]:
    yield from part.get("patternProperties", ())
