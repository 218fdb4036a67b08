"""Seeing through the ways to write one schema, so that two versions of it can be lined up."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Container

from needle.inspection import Schema, transform
from pytest_needle.schemas.documents import (
    ANNOTATIONS,
    BOOKKEEPING,
    Document,
    Node,
    as_dict,
    fingerprint,
    without,
)


def stripped(node: Node, keywords: Container[str]) -> Schema:
    """Return a copy in which no subschema has these keywords."""
    return transform(as_dict(node), lambda _, part: without(part, keywords))


def view(node: Node, document: Document) -> tuple[Schema, Node]:
    """Return a node's keywords with references followed, and the node that holds its constraints."""
    keywords = without(as_dict(node), BOOKKEEPING)
    followed = {id(node)}
    while True:
        constraints = keywords.keys() - ANNOTATIONS
        inner, others = document.target(keywords), keywords.get("allOf", [])
        if not isinstance(others, list):
            return keywords, node
        if constraints == {"allOf"} and len(others) == 1:
            inner = others[0]
        if inner is None or id(inner) in followed:
            return keywords, node
        if len(constraints) > 1:
            return {**without(keywords, {"$ref"}), "allOf": [*others, inner]}, node
        followed.add(id(node := inner))
        keywords = {**without(as_dict(inner), BOOKKEEPING), **without(keywords, constraints)}


def annotations_of(keywords: Schema, document: Document) -> Schema:
    """For `T | None`, builders put the description now on the union and now on `T`."""
    branches = keywords.get("anyOf")
    if isinstance(branches, list) and is_one_type(branches):
        keywords = view(next(b for b in branches if not is_null(b)), document)[0] | keywords
    return {key: keywords[key] for key in ANNOTATIONS.intersection(keywords)}


def is_one_type(branches: list[Node]) -> bool:
    return sum(not is_null(branch) for branch in branches) == 1


def flattened(branches: list[Node], document: Document) -> list[Node]:
    """Read `(A | B) | None` as `A | B | None`."""
    if not is_one_type(branches):
        return branches
    inner = without(view(next(b for b in branches if not is_null(b)), document)[0], ANNOTATIONS)
    if inner.keys() == {"anyOf"} and isinstance(inner["anyOf"], list):
        return [*inner["anyOf"], *filter(is_null, branches)]
    return branches


def essence(node: Node, document: Document) -> str:
    """Return text that is equal for nodes with the same constraints, those behind references included."""
    try:
        return fingerprint(without(document.standalone(node), {"$schema"}))
    except ValueError:
        return fingerprint(stripped(node, ANNOTATIONS))


def match(
    before: list[Node], old: Document, after: list[Node], new: Document
) -> tuple[list[tuple[Node, Node]], list[Node], list[Node]]:
    """Pair the branches that are most alike. Return the pairs, the old ones left and the new ones left."""
    matched = []
    for trait in (_text, essence, _tagged_type, _type):
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for index, branch in enumerate(after):
            waiting[trait(branch, new)].append(index)
        lost, taken = [], set()
        for branch in before:
            if partners := waiting.get(trait(branch, old)):
                taken.add(index := partners.popleft())
                matched.append((branch, after[index]))
            else:
                lost.append(branch)
        before, after = lost, [branch for index, branch in enumerate(after) if index not in taken]
    if len(before) == len(after) == 1 and not (is_null(before[0]) or is_null(after[0])):
        return [*matched, (before[0], after[0])], [], []
    return matched, before, after


def is_null(branch: Node) -> bool:
    return as_dict(branch).get("type") == "null"


def _text(branch: Node, document: Document) -> str:
    return fingerprint(branch)


def _type(branch: Node, document: Document) -> str:
    return fingerprint(view(branch, document)[0].get("type"))


def _tagged_type(branch: Node, document: Document) -> str:
    return _type(branch, document) + fingerprint(_tags(branch, document))


def _tags(branch: Node, document: Document) -> dict[str, object]:
    """Return the required, constant properties by which the objects of a union are told apart."""
    match view(branch, document)[0]:
        case {"type": "object", "properties": dict(properties), "required": list(required)}:
            constants = {name: as_dict(held) for name, held in properties.items() if "const" in as_dict(held)}
            return {name: held["const"] for name, held in constants.items() if name in required}
    return {}


def are_apart(branches: object, document: Document) -> bool:
    """Whether one tag has another value in each branch, so that no value can meet two."""
    tags = [_tags(branch, document) for branch in branches] if isinstance(branches, list) else []
    shared = (name for name in (tags[0] if tags else ()) if all(name in others for others in tags))
    return any(len({fingerprint(others[name]) for others in tags}) == len(tags) for name in shared)
