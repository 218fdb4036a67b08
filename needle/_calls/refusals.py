"""What is wrong with a value, in words that a model can act on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from needle._schema.walk import Path, Schema, format_path, resolve
from needle._wording import hint, listing, quote, shorten

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

MAX_PROBLEMS = 100
_DEMANDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be greater than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have at least {} item(s)",
    "maxItems": "must have at most {} item(s)",
    "minProperties": "must have at least {} key(s)",
    "maxProperties": "must have at most {} key(s)",
    "uniqueItems": "must not repeat an item",
    "pattern": "must match the regular expression {}",
    "falseSchema": "is not allowed here",
}
_FORMATS = {
    "date": '"2030-01-31"',
    "time": '"09:30:00Z"',
    "date-time": '"2030-01-31T09:30:00Z"',
    "duration": '"P1DT2H30M"',
    "uuid": '"123e4567-e89b-12d3-a456-426614174000"',
}
_TYPE_NAMES = {"null": "null", "integer": "an integer", "array": "an array", "object": "an object"}


def refusal(tool: str, problems: Iterable[tuple[Path, str]]) -> str:
    lines = [
        f"- {shorten(format_path(path), 200)}: {shorten(text, 5000)}" if path else f"- {shorten(text, 5000)}"
        for path, text in islice(problems, MAX_PROBLEMS + 1)
    ]
    if len(lines) > MAX_PROBLEMS:
        lines[-1] = f"- and more; these are the first {MAX_PROBLEMS} problems"
    return "\n".join([f"The tool {quote(tool)} was not run. Fix its arguments and call it again:", *lines])


def explain(errors: Iterable[ValidationError], schema: Schema) -> Iterator[tuple[Path, str]]:
    """Yield each problem with its path. `schema` is the one that gave the errors."""
    for error in errors:
        path, keyword, details = tuple(error.instance_path), error.kind.name, error.kind.as_dict()
        if "context" in details and all(details["context"]):
            yield from _explain_alternatives(error, details["context"], schema)
        elif keyword == "required":
            yield (*path, details["property"]), "is required, but missing"
        elif keyword == "additionalProperties":
            known = _declared_names(error, schema)
            choices = f"the known keys are {listing(known)}" if known else "no keys are taken here"
            for name in details["unexpected"]:
                yield (*path, name), f"is not a known key{hint(name, known)}; {choices}"
        elif keyword == "propertyNames":
            yield from ((path, f"each key {text}") for _, text in explain([details["error"]], schema))
        else:
            yield (
                path,
                f"{_demand(error, keyword, details)}, got {quote(error.instance)}{_hint(error, details)}",
            )


def _demand(error: ValidationError, keyword: str, details: dict[str, Any]) -> str:
    if keyword == "type":
        return _must_be(details["types"])
    if keyword == "enum":
        return f"must be one of {listing(details['options'])}"
    if keyword == "const":
        return f"must be {quote(details['expected_value'])}"
    if keyword == "format":
        example = _FORMATS.get(details["format"])
        return f"must be a valid {details['format']}" + (f", such as {example}" if example else "")
    if keyword in _DEMANDS:
        return _DEMANDS[keyword].format(*details.values())
    return f"breaks the {keyword} rule of the schema"


def _must_be(kinds: Iterable[str]) -> str:
    return "must be " + " or ".join(_TYPE_NAMES.get(kind, f"a {kind}") for kind in dict.fromkeys(kinds))


def _hint(error: ValidationError, details: dict[str, Any]) -> str:
    return hint(error.instance, details["options"]) if "options" in details else ""


def _explain_alternatives(
    error: ValidationError, arms: list[list[ValidationError]], schema: Schema
) -> Iterator[tuple[Path, str]]:
    """Explain the alternative that the value comes closest to, or else say which types there are."""
    depth = len(error.instance_path)

    def wrong_type(arm: list[ValidationError]) -> list[str]:
        wrong = (e for e in arm if e.kind.name == "type" and len(e.instance_path) == depth)
        return [kind for e in wrong for kind in e.kind.as_dict()["types"]]

    def distance(arm: list[ValidationError]) -> tuple[int, int]:
        # A wrong tag says that another arm was meant, whatever else fits.
        tags = sum(e.kind.name in ("const", "enum") and len(e.instance_path) == depth + 1 for e in arm)
        return tags, len(arm)

    candidates = [arm for arm in arms if not wrong_type(arm)]
    path = tuple(error.instance_path)
    if not candidates:
        yield (
            path,
            f"{_must_be(kind for arm in arms for kind in wrong_type(arm))}, got {quote(error.instance)}",
        )
        return
    least = min(map(distance, candidates))
    closest = [list(explain(arm, schema)) for arm in candidates if distance(arm) == least]
    shared = [problem for problem in closest[0] if all(problem in other for other in closest)]
    yield from shared
    rests = [[problem for problem in problems if problem not in shared] for problems in closest]
    if all(rests):
        ways = (
            " and ".join(f"{format_path(at[depth:])} {text}".strip() for at, text in rest) for rest in rests
        )
        yield path, "fits no alternative: " + "; or ".join(dict.fromkeys(ways))


def _declared_names(error: ValidationError, schema: Schema) -> list[str]:
    steps = (str(step).replace("~", "~0").replace("/", "~1") for step in error.schema_path[:-1])
    node = resolve(schema, "#" + "".join(f"/{step.replace('%', '%25')}" for step in steps))
    return list(node.get("properties", ())) if isinstance(node, dict) else []
