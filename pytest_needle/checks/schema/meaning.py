"""What a well-formed schema says: whether any value fits it, and whether it agrees with itself."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterator
from typing import Any

from jsonschema_rs.canonical import Satisfiability

from needle.inspection import Path, Schema, children, closed, nearest
from pytest_needle.schemas.documents import (
    ANNOTATIONS,
    IN_PLACE,
    Document,
    as_dict,
    contradictions,
    form_of,
    without,
)
from pytest_needle.schemas.problems import Problem, show, show_all

_MOST_GUESSES = 10
_TYPING = frozenset(
    {"type", "enum", "const", "$ref", "$dynamicRef", "anyOf", "oneOf", "allOf", "not", "properties"}
)
_CONTENTS = frozenset({"items", "prefixItems", "contains", "unevaluatedItems", "enum", "const", "$ref"})


def parts(node: Schema, document: Document) -> list[Schema]:
    """Return the node and every subschema that describes the same value."""
    found, seen = [node], {id(node)}
    for part in found:
        inner = [child for path, child in children(part) if path[0] in IN_PLACE]
        for child in (*inner, document.target(part)):
            if isinstance(child, dict) and id(child) not in seen:
                seen.add(id(child))
                found.append(child)
    return found


def parameters_of(document: Document) -> dict[str, Any]:
    declared = (part.get("properties", {}) for part in reversed(parts(document.root, document)))
    return {name: schema for properties in declared for name, schema in properties.items()}


def root_problems(document: Document) -> Iterator[Problem]:
    node = document.root
    while "type" not in node and isinstance(target := document.target(node), dict):
        node = target
    if node.get("type") not in ("object", ["object"]):
        found = f"has the type {show(node['type'])}" if "type" in node else "names no type"
        message = f"The schema {found}, but a tool's arguments are always an object."
        fix = 'Give the root "type": "object", and list the parameters under "properties".'
        yield Problem("root-not-object", (), message, fix)


def admits_no_call(document: Document) -> bool:
    """Whether it is proven that no call fits, with undeclared keys refused."""
    with contextlib.suppress(ValueError):
        schema = closed(document.root) if _counts_keys(document) else document.root
        return form_of(schema).satisfiability() == Satisfiability.NO
    return False


def _counts_keys(document: Document) -> bool:
    """Only a least number of keys can be met by a schema and not by the same one closed."""
    return any("minProperties" in node for _, node in document.nodes)


def unsatisfiable_problems(document: Document) -> Iterator[Problem]:
    """Report each contradiction once, in the innermost schema that has it."""
    reasons: dict[str, list[str]] = {}
    with contextlib.suppress(ValueError):
        reasons = contradictions(document.root)
    empty = {
        path: (node, reasons[pointer])
        for path, node in (document.nodes if reasons else ())
        if (pointer := _pointer(path)) in reasons and not (path and _forbids(node))
    }
    outer = {path[:length] for path in empty for length in range(len(path))}
    identities = {id(node) for node, _ in empty.values()}
    fix = "Loosen or remove one of the constraints."
    innermost = [
        Problem("unsatisfiable", path, _contradiction(path, node, keywords), fix)
        for path, (node, keywords) in empty.items()
        if path not in outer and not (path and id(document.target(node)) in identities - {id(document.root)})
    ]
    yield from innermost
    if innermost:
        return
    endless = _endless(document)
    for path in endless:
        message = "No value fits: the schema requires itself, without end."
        yield Problem("unsatisfiable", path, message, "Make the recursive part optional.")
    if not endless and (empty or (_counts_keys(document) and admits_no_call(document))):
        yield Problem("unsatisfiable", (), "No call with only the declared keys fits the schema.", fix)


def _endless(document: Document) -> list[Path]:
    """Return where the definitions stand that only a value of infinite depth could meet."""
    targets = {node["$ref"]: document.target(node) for _, node in document.nodes if "$ref" in node}
    if not targets:
        return []
    with contextlib.suppress(ValueError):
        whole = form_of(document.root)
        # A definition that admits nothing is folded away, so one that is missing here is looked at alone.
        forms = whole.definitions() | {"#": whole}
        empty = {
            id(target)
            for address, target in (targets | {"#": document.root}).items()
            if isinstance(target, dict)
            and not _forbids(target)
            and (forms.get(address) or form_of(document.standalone(target))).satisfiability()
            == Satisfiability.NO
        }
        return [path for path, node in document.nodes if id(node) in empty][-1:]
    return []


def _forbids(node: Schema) -> bool:
    """Whether it forbids a value on purpose."""
    return node.get("not") in ({}, True)


def _pointer(path: Path) -> str:
    return "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)


def _contradiction(path: Path, node: Schema, keywords: list[str]) -> str:
    # Bounds can leave room for a number and none for an integer.
    is_crossed = node.get("minimum", -math.inf) > node.get("maximum", math.inf)
    implied = ["type"] if keywords and node.get("type") == "integer" and not is_crossed else []
    blamed = [key for key in node if key in keywords + implied] or list(without(node, ANNOTATIONS))
    listed = ", ".join(f"{key} {show(node[key])}" for key in blamed)
    return f"No {'value' if path else 'call'} can meet all of: {listed}."


def required_problems(document: Document) -> Iterator[Problem]:
    wholes: dict[int, Schema] = {}
    declared: dict[int, list[Schema]] = {}
    for path, node in document.nodes:
        whole = wholes.get(id(node), node)
        if not IN_PLACE.isdisjoint(node):
            wholes.update((id(child), whole) for step, child in children(node) if step[0] in IN_PLACE)
        own = node.get("properties", ())
        unknown = [name for name in node.get("required", ()) if name not in own]
        if not unknown:
            continue
        if id(whole) not in declared:
            declared[id(whole)] = parts(whole, document)
        group = declared[id(whole)]
        names = {name for part in group for name in part.get("properties", ())}
        is_mapping = any(
            "patternProperties" in part or (not names and isinstance(part.get("additionalProperties"), dict))
            for part in group
        )
        # A fragment with no type and no properties may be meant to join others, through a reference.
        is_fragment = not names and "type" not in whole and whole is not document.root
        for name in () if is_mapping or is_fragment else (name for name in unknown if name not in names):
            meant = nearest(name, names) if len(unknown) < _MOST_GUESSES else None
            fix = f"Did you mean {show(meant)}?" if meant else "Declare it, or take it out of `required`."
            message = f"`required` names {show(name)}, which is not among the properties."
            yield Problem("unknown-required", (*path, "required"), message, fix)


def choice_problems(document: Document, description: str) -> Iterator[Problem]:
    for name, schema in parameters_of(document).items():
        own = as_dict(schema)
        enums = (part.get("enum") for part in parts(own, document))
        members = [each for enum in enums if isinstance(enum, list) for each in enum if isinstance(each, str)]
        if not members:
            continue
        # A capital at the start of a word may be prose, unless the word is quoted.
        text = f"{own.get('description', '')} {description}"
        words = set(re.findall(r"\w[\w-]*", text))
        marked = {word for word in words if word.isupper()}.union(re.findall(r"[\"'`](\w[\w-]*)[\"'`]", text))
        spelt = {word.lower(): word for word in sorted(marked)}
        wrong = [spelt[each.lower()] for each in members if each.lower() in spelt and each not in words]
        if len(wrong) == len(members) > 1:
            message = f"The description gives {show_all(wrong)}, but the schema accepts {show_all(members)}."
            yield Problem("misspelt-choice", ("properties", name), message, "Spell them as the schema does.")


def _says_what_it_holds(array: Schema) -> bool:
    return any(array[keyword] != {} for keyword in _CONTENTS.intersection(array))


def vagueness_problems(document: Document) -> Iterator[Problem]:
    for name, schema in parameters_of(document).items():
        if schema is not False and _TYPING.isdisjoint(as_dict(schema)):
            message = f"The parameter {show(name)} has no type, so some clients send every value as text."
            yield Problem("untyped-parameter", ("properties", name), message, "Give it a type.")
    for path, node in document.nodes:
        kind = node.get("type")
        is_array = kind == "array" or (isinstance(kind, list) and "array" in kind)
        if is_array and not any(map(_says_what_it_holds, parts(node, document))):
            message = "The array has no `items`, or empty ones, so a model must guess what it holds."
            yield Problem("array-without-items", path, message, "Name the item type, as in list[str].")
