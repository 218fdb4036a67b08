"""The named rules of the `schema` check."""

from __future__ import annotations

from pytest_needle.model.rule import Rule, by_name
from pytest_needle.schemas.problems import Problem

LONGEST_REASON = 200
"""A validator quotes the whole value in its message."""

_ERRORS = {
    "not-json": "the definition holds a value that JSON cannot carry",
    "too-large": "the schema is past one of the limits",
    "invalid-schema": "the schema is not valid JSON Schema",
    "root-not-object": "the root of the schema is not an object",
    "dangling-ref": "a `$ref` leads to no schema in the document",
    "bad-regex": "a pattern does not compile",
    "unsatisfiable": "no value fits the schema, or one part of it",
    "bad-default": "a default breaks its own schema",
    "bad-example": "an example breaks its own schema",
    "bad-enum": "an enum member breaks the rest of its schema",
    "unknown-required": "`required` names a property that is not declared",
    "signature-mismatch": "the schema and the function have different parameters",
    "unsupported-type": "a parameter's type has no schema, and fell back to `string`",
    "duplicate-name": "two tools that are offered together have one name",
}
_WARNINGS = {
    "secret-in-definition": "a default, description, choice or example holds a secret",
    "no-description": "the tool, or one parameter among others, has no description",
    "untyped-parameter": "a parameter has no type",
    "null-default": "a parameter's published default is null, which its type refuses",
    "misspelt-choice": "the description spells the members of an enum in another case than the schema",
    "phantom-parameter": "the docstring describes a parameter that does not exist",
    "published-context": "a `ctx` parameter is offered to the model, and not filled in by the framework",
    "array-without-items": "an array does not say what it holds",
    "python-regex": "a pattern compiles in Python but not in JSON Schema",
    "media-type": "a `type` is `image` or `audio`, which no JSON call can supply",
}
RULES = by_name(
    *(Rule(name, "schema", "error", meaning) for name, meaning in _ERRORS.items()),
    *(Rule(name, "schema", "warning", meaning) for name, meaning in _WARNINGS.items()),
)


def is_error(problem: Problem) -> bool:
    return RULES[problem.rule].severity == "error"
