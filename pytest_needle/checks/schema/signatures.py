"""Whether a schema agrees with the function behind it: its parameters, their types and its docstring."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from needle.inspection import ToolRecord, nearest, read_docstring
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.schemas.documents import TYPES
from pytest_needle.schemas.problems import Problem, show

_USE_JSON = "Use a type that JSON can carry, or mark the parameter as Injected if the model must not set it."
_PLAIN_TYPE = re.compile(r"(?:str|int|float|bool|list|dict|List|Dict)\b")


def signature_problems(tool: ToolUnderTest, properties: Mapping[str, Any]) -> Iterator[Problem]:
    """`properties` holds the schema of each published parameter."""
    names = tool.parameter_names
    if names is None and tool.record is not None:
        names = tool.record.parameter_names
    parameters = _parameters(tool.function) if tool.function is not None else None
    if parameters is not None and (names is not None or parameters.keys() >= properties.keys()):
        yield from _unannotated(parameters, properties)
        yield from _contexts(parameters, properties)
        if tool.record is None and tool.checks_input:  # Ours takes a null for the default.
            yield from _null_defaults(parameters, properties)
    if names is None:
        return  # There is no function, or one that serves many tools.
    yield from _mismatches(names, properties)
    if tool.record is not None:
        yield from _fallbacks(tool.record)
    if parameters is not None:
        yield from _docstring_problems(tool.function.__doc__, parameters, properties)


def _fallbacks(record: ToolRecord) -> Iterator[Problem]:
    for name, reason in record.fallbacks.items():
        message = f"The type of {show(name)} fell back to string: {reason.rstrip('.')}."
        fix = _USE_JSON
        if name in record.undefined:
            fix = "Define the name at run time: move its import out of `if TYPE_CHECKING:`."
        yield Problem("unsupported-type", ("properties", name), message, fix)


def _mismatches(names: frozenset[str], properties: Mapping[str, Any]) -> Iterator[Problem]:
    for name in properties:
        if name not in names:
            message = f"The schema offers {show(name)}, which the function does not take."
            fix = "Add the parameter to the function, or take it out of the schema."
            yield Problem("signature-mismatch", ("properties", name), message, fix)
    for name in sorted(names - properties.keys()):
        message = f"The function takes {show(name)}, which the schema leaves out."
        fix = "Add the parameter to the schema, or take it out of the function."
        yield Problem("signature-mismatch", ("properties", name), message, fix)


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter] | None:
    try:
        if sys.version_info >= (3, 14):
            from annotationlib import Format

            # A lazy annotation may name something that exists only for type checkers.
            return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return None


def _unannotated(
    parameters: Mapping[str, inspect.Parameter], properties: Mapping[str, Any]
) -> Iterator[Problem]:
    """Builders publish a parameter with no annotation as text, which is only a guess."""
    for name, schema in properties.items():
        parameter = parameters.get(name)
        if parameter is None or parameter.annotation is not parameter.empty:
            continue
        is_text = isinstance(schema, dict) and schema.get("type") == "string"
        if is_text and not isinstance(parameter.default, str):
            message = f"The parameter {show(name)} has no annotation, and is published as text."
            yield Problem("untyped-parameter", ("properties", name), message, "Annotate it.")


def _contexts(
    parameters: Mapping[str, inspect.Parameter], properties: Mapping[str, Any]
) -> Iterator[Problem]:
    """A framework fills in only its own class of that name."""
    if "ctx" in properties and "ctx" in parameters:
        annotation = parameters["ctx"].annotation
        if annotation is inspect.Parameter.empty or re.search(r"Context\b", str(annotation)):
            message = (
                'The schema asks the model for "ctx", which the framework has not taken for its context.'
            )
            fix = "Annotate it with the context class of the framework that serves this tool."
            yield Problem("published-context", ("properties", "ctx"), message, fix)


def _null_defaults(
    parameters: Mapping[str, inspect.Parameter], properties: Mapping[str, Any]
) -> Iterator[Problem]:
    """Some builders drop the null from the schema and still accept it, so the annotation decides."""
    for name, schema in properties.items():
        if name not in parameters or not isinstance(schema, dict) or schema.get("default", ...) is not None:
            continue
        annotation = parameters[name].annotation
        is_typed = schema.get("type") in TYPES and schema["type"] != "null" and not schema.get("nullable")
        is_plain = _PLAIN_TYPE.match(getattr(annotation, "__name__", str(annotation)))
        if is_typed and is_plain and "None" not in str(annotation):
            message = f"The default of {show(name)} is null, but a model that sends null is refused."
            yield Problem("null-default", ("properties", name), message, "Add `| None` to its annotation.")


def _docstring_problems(
    docstring: object, parameters: Mapping[str, inspect.Parameter], properties: Mapping[str, Any]
) -> Iterator[Problem]:
    documented = read_docstring(docstring).args if isinstance(docstring, str) else {}
    if not documented:
        return
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    skipped = [name for name in properties if name in parameters and name not in documented]
    for name in () if takes_any else documented:
        # "None" stands in the section of a function that takes nothing.
        is_name = name.isidentifier() and name not in ("None", "self", "cls")
        if is_name and name not in parameters and name not in properties:
            meant = nearest(name, skipped)
            fix = f"Did you mean {show(meant)}?" if meant else "Take it out of the docstring."
            message = f"The docstring describes {show(name)}, which is not a parameter."
            yield Problem("phantom-parameter", (), message, fix)
    for name in skipped:
        if isinstance(properties[name], dict) and "description" not in properties[name]:
            message = f"The docstring describes other parameters, but not {show(name)}."
            yield Problem("no-description", ("properties", name), message, "Describe it too.")
