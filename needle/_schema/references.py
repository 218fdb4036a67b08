"""Moving schemas from one document to another without changing what their references name."""

from __future__ import annotations

from needle._schema.walk import Path, Schema, transform, walk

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


def _is_pointer(reference: object) -> bool:
    return isinstance(reference, str) and (reference == "#" or reference.startswith("#/"))
