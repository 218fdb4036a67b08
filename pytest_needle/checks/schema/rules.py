"""The named rules of the `schema` check."""

from __future__ import annotations

from types import MappingProxyType
from typing import NamedTuple

from needle.inspection import Path
from pytest_needle.checks.rules import Rule

RULES = MappingProxyType(
    {
        "not-json": Rule("error", "The definition holds a value that JSON cannot carry."),
        "too-large": Rule("error", "The schema is past one of the limits."),
        "invalid-schema": Rule("error", "The schema is not valid in its dialect of JSON Schema."),
        "root-not-object": Rule("error", "The parameters are not described as an object."),
        "dangling-ref": Rule("error", "A `$ref` leads to no schema in the document."),
        "bad-regex": Rule("error", "A pattern does not compile."),
        "unsatisfiable": Rule("error", "No value fits the schema, or one part of it."),
        "bad-default": Rule("error", "A default breaks its own schema."),
        "bad-example": Rule("error", "An example breaks its own schema."),
        "bad-enum": Rule("error", "An enum member breaks its own schema."),
        "unknown-required": Rule("error", "`required` names no property."),
        "signature-mismatch": Rule("error", "The schema and the function list different parameters."),
        "unsupported-type": Rule("error", "A parameter's type has no schema and fell back to `string`."),
        "duplicate-name": Rule("error", "Two tools that a model is sent together have one name."),
        "no-description": Rule("warning", "The tool has no description, or its docstring skips a parameter."),
        "untyped-parameter": Rule("warning", "A parameter has no type."),
        "phantom-parameter": Rule("warning", "The docstring describes a parameter that does not exist."),
        "array-without-items": Rule("warning", "An array does not say what it holds."),
        "python-regex": Rule("warning", "A pattern compiles in Python but not in JSON Schema."),
        "media-type": Rule("warning", "A `type` is `image` or `audio`, which JSON cannot carry."),
    }
)


class Problem(NamedTuple):
    """A breach of a rule, before it is tied to a tool."""

    rule: str
    path: Path
    message: str
    fix: str

    @property
    def is_error(self) -> bool:
        return RULES[self.rule].severity == "error"
