"""Moving schemas from one document to another without changing what their references name."""

from __future__ import annotations

from needle._schema.walk import Path, Schema, map_children, transform, walk

_ROOT = "needle-root"
_REFERENCES = frozenset({"$ref", "$dynamicRef"})
_IDENTIFIERS = ("$id", "$schema", "$anchor", "$dynamicAnchor")


def pointers(schema: Schema) -> list[str]:
    """Return the references in a schema that point into its own document, such as `#/$defs/Node`."""
    return [node["$ref"] for _, node in walk(schema) if _is_pointer(node.get("$ref"))]


def can_move(root: Schema) -> bool:
    """Whether all pointers start from the root. Under an inner `$id` they start from there."""
    return not any(path and "$id" in node for path, node in walk(root))


def rebased(schema: Schema, name: str) -> Schema:
    """Return a copy for a document that holds the present root as `$defs[name]`."""

    def rebase(_: Path, node: Schema) -> Schema:
        if _is_pointer(node.get("$ref")):
            node["$ref"] = f"#/$defs/{name}{node['$ref'][1:]}"
        return node

    return transform(schema, rebase)


def anonymous(schema: Schema) -> Schema:
    """Return a copy that can stand in one document with the original."""
    return transform(schema, lambda _, node: {k: held for k, held in node.items() if k not in _IDENTIFIERS})


def subschema(node: Schema, root: Schema) -> Schema:
    """Return a part of `root` as a schema of its own, whatever place in `root` it refers to."""
    if node is root:
        return root
    dialect = {"$schema": root["$schema"]} if "$schema" in root else {}
    if all(_REFERENCES.isdisjoint(each) for _, each in walk(node)):
        return node | dialect

    def moved(_: Path, each: Schema) -> Schema:
        if str(each.get("$id", "#"))[:1] != "#":
            return each  # A document of its own, whose references are its own too.
        each = map_children(each, moved)
        for keyword in _REFERENCES.intersection(each):
            base, _hash, fragment = str(each[keyword]).partition("#")
            if base in ("", root.get("$id")):
                each[keyword] = f"#/$defs/{_ROOT}{fragment}" if fragment[:1] in ("", "/") else f"#{fragment}"
        return each

    part = node if node.get("$id") in (None, root.get("$id")) else {"allOf": [node]}
    part, whole = (
        moved((), {keyword: held for keyword, held in each.items() if keyword not in ("$id", "$schema")})
        for each in (part, root)
    )
    return part | dialect | {"$defs": {_ROOT: whole}}


def _is_pointer(reference: object) -> bool:
    return isinstance(reference, str) and (reference == "#" or reference.startswith("#/"))
