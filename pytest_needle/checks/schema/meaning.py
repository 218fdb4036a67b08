"""What a well-formed schema says: whether any value fits it, and whether it agrees with itself."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

from jsonschema_rs.canonical import Satisfiability, UnsatisfiableReason, find_unsatisfiable

from needle.inspection import Path, Schema, children, closed, validator
from pytest_needle.checks.documents import ANNOTATIONS, CANONICAL_OPTIONS, Document, as_dict, canonical
from pytest_needle.checks.rules import show, show_all
from pytest_needle.checks.schema.rules import Problem

# The subschemas of these keywords describe the same value as their parent.
_IN_PLACE = frozenset(
    {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
)
_TYPING = frozenset({"type", "enum", "const", "$ref", "$dynamicRef", "anyOf", "oneOf", "allOf", "properties"})
_CONTENTS = frozenset({"items", "prefixItems", "contains", "unevaluatedItems", "enum", "const", "$ref"})
_SAMPLES = {
    "default": ("bad-default", "default"),
    "examples": ("bad-example", "example"),
    "enum": ("bad-enum", "enum member"),
}


def parts(node: Schema, document: Document) -> list[Schema]:
    """Return the node and every subschema that describes the same value."""
    found, seen = [node], {id(node)}
    for part in found:
        inner = [child for path, child in children(part) if path[0] in _IN_PLACE]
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
        return canonical(closed(document.root)).satisfiability() == Satisfiability.NO
    return False


def unsatisfiable_problems(document: Document) -> Iterator[Problem]:
    """Report each contradiction once, in the innermost schema that has it."""
    reasons: dict[str, UnsatisfiableReason] = {}
    with contextlib.suppress(ValueError):
        reasons = find_unsatisfiable(document.root, **CANONICAL_OPTIONS)
    # `false` and {"not": {}} forbid a value on purpose.
    reasons = {at: why for at, why in reasons.items() if not isinstance(why, UnsatisfiableReason.Literal)}
    empty = {
        path: (node, reasons[pointer])
        for path, node in (document.nodes if reasons else ())
        if (pointer := _pointer(path)) in reasons and (not path or node.get("not") not in ({}, True))
    }
    outer = {path[:length] for path in empty for length in range(len(path))}
    identities = {id(node) for node, _ in empty.values()}
    fix = "Loosen or remove one of the constraints."
    innermost = [
        Problem("unsatisfiable", path, _contradiction(path, node, reason), fix)
        for path, (node, reason) in empty.items()
        if path not in outer and not (path and id(document.target(node)) in identities - {id(document.root)})
    ]
    yield from innermost
    # Two causes escape that search: endless recursion, and more keys asked for than are declared.
    is_subtle = any("$ref" in node or "minProperties" in node for _, node in document.nodes)
    if not innermost and (empty or (is_subtle and admits_no_call(document))):
        message = (
            "No call fits the schema: a part requires itself without end, or more keys than it declares."
        )
        yield Problem("unsatisfiable", (), message, "Make the recursive part optional, or lower the count.")


def _pointer(path: Path) -> str:
    return "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)


def _contradiction(path: Path, node: Schema, reason: UnsatisfiableReason) -> str:
    causes = (
        [reason.cause] if isinstance(reason, UnsatisfiableReason.Empty) else getattr(reason, "causes", [])
    )
    keywords = {keyword for cause in causes for keyword in cause.keywords}
    blamed = [key for key in node if key in keywords] or [key for key in node if key not in ANNOTATIONS]
    listed = ", ".join(f"{key} {show(node[key])}" for key in blamed)
    return f"No {'value' if path else 'call'} can meet all of: {listed}."


class _Claim(NamedTuple):
    """Values that a schema offers as its own."""

    path: Path
    keyword: str
    values: list[Any]
    schema: Schema


def broken_samples(document: Document) -> Iterator[tuple[Problem, list[Any]]]:
    """Yield each default, list of examples or enum that breaks its own schema, with the values that do."""
    claims = {str(number): claim for number, claim in enumerate(_claims(document))}
    if not claims:
        return
    # One validator serves all the claims, since compiling costs far more than validating.
    rules = {"properties": {key: {"items": claim.schema} for key, claim in claims.items()}}
    try:
        checker = validator(document.standalone(rules), offsets_optional=True)
    except ValueError:
        if not any("$ref" in node or "$dynamicRef" in node for _, node in document.nodes):
            raise
        return
    for key, claim in claims.items():
        if checker.is_valid({key: claim.values}):
            continue
        wrong = [value for value in claim.values if not checker.is_valid({key: [value]})]
        reason = next(checker.iter_errors({key: wrong[:1]})).message[:200]
        rule, noun = _SAMPLES[claim.keyword]
        subject = (
            f"{noun} {show_all(wrong)} breaks its"
            if len(wrong) == 1
            else f"{noun}s {show_all(wrong)} break their"
        )
        message = f"The {subject} own schema: {reason}."
        yield Problem(rule, (*claim.path, claim.keyword), message, f"Change the {noun} or the schema."), wrong


def _claims(document: Document) -> Iterator[_Claim]:
    required: set[Path] = set()
    for path, node in document.nodes:
        if isinstance(node.get("required"), list):
            required.update((*path, "properties", name) for name in node["required"])
        for keyword in _SAMPLES:
            if keyword not in node:
                continue
            values = [node[keyword]] if keyword == "default" else node[keyword]
            if not isinstance(values, list):
                continue  # Draft 4 has no `examples`, so it may hold anything.
            # A null default means "may be left out". `nullable` is how OpenAPI's dialect admits null.
            if node.get("nullable") is True or (keyword == "default" and path not in required):
                values = [value for value in values if value is not None]
            if values:
                schema = {**node, "enum": values} if keyword == "enum" else node
                yield _Claim(path, keyword, values, schema)


def required_problems(document: Document) -> Iterator[Problem]:
    wholes: dict[int, Schema] = {}
    declared: dict[int, list[Schema]] = {}
    for path, node in document.nodes:
        whole = wholes.get(id(node), node)
        if not _IN_PLACE.isdisjoint(node):
            wholes.update((id(child), whole) for step, child in children(node) if step[0] in _IN_PLACE)
        own = node.get("properties", ())
        unknown = [name for name in node.get("required", ()) if name not in own]
        if not unknown:
            continue
        if id(whole) not in declared:
            declared[id(whole)] = parts(whole, document)
        group = declared[id(whole)]
        names = {name for part in group for name in part.get("properties", ())}
        is_mapping = any(
            "patternProperties" in p or isinstance(p.get("additionalProperties"), dict) for p in group
        )
        # A fragment with no type and no properties may be meant to join others, through a reference.
        is_fragment = not names and "type" not in whole and whole is not document.root
        for name in () if is_mapping or is_fragment else (name for name in unknown if name not in names):
            nearest = get_close_matches(name, names, 1) if len(unknown) < 10 else []
            fix = (
                f"Did you mean {show(nearest[0])}?"
                if nearest
                else "Declare it, or take it out of `required`."
            )
            message = f"`required` names {show(name)}, which is not among the properties."
            yield Problem("unknown-required", (*path, "required"), message, fix)


def vagueness_problems(document: Document) -> Iterator[Problem]:
    for name, schema in parameters_of(document).items():
        if schema is not False and _TYPING.isdisjoint(as_dict(schema)) and "not" not in as_dict(schema):
            message = f"The parameter {show(name)} has no type, so some clients send every value as text."
            yield Problem("untyped-parameter", ("properties", name), message, "Give it a type.")
    for path, node in document.nodes:
        kind = node.get("type")
        is_array = kind == "array" or (isinstance(kind, list) and "array" in kind)
        if is_array and not any(_CONTENTS.intersection(part) for part in parts(node, document)):
            message = "The array has no `items`, so a model must guess what it holds."
            yield Problem("array-without-items", path, message, "Name the item type, as in list[str].")
