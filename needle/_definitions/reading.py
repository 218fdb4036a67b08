"""One reading of a callable or a model: its definition, and what a call to it needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from needle._definitions.callables import Outline, outline_of
from needle._docstrings import read_docstring
from needle._errors import DefinitionError
from needle._schema.nulls import is_nullable, without_null
from needle._schema.walk import Schema, resolve
from needle._types.members import EMPTY
from needle._types.pydantic_types import is_model, pydantic_shape
from needle._types.reader import Properties, Reader, own_docstring
from needle._types.shapes import Convert, NoMapping, Unknown
from needle._wording import printable


class Options(NamedTuple):
    """What was passed to `@tool`."""

    name: str | None = None
    description: str | None = None
    raises: tuple[type[BaseException], ...] = ()


class Reading(NamedTuple):
    options: Options
    definition: dict[str, Any]
    parameters: Properties
    optional: frozenset[str]
    injected: dict[str, bool]
    """Whether each injected parameter has a default."""
    fallbacks: dict[str, NoMapping]
    output_schema: Schema | None
    outline: Outline | None
    """None for a model."""
    build_model: Convert | None
    is_provisional: bool
    """A name was not defined yet, so a later reading may differ."""


def read(target: Any, options: Options, earlier: Reading | None = None) -> Reading:
    """Read a callable or a model. Raises DefinitionError, listing every problem."""
    if is_model(target):
        return _read_model(target, options)
    outline = outline_of(target, earlier.outline.scope if earlier and earlier.outline else None)
    docstring = read_docstring(outline.docstring)
    name = options.name or outline.name
    reader, result_reader = Reader(), Reader(as_result=True)
    try:
        parameters = reader.properties(outline.members, docstring.args)
    except DefinitionError as error:
        raise _wrong(name, [*reader.problems, str(error)]) from None
    output_schema = _output_schema(outline, result_reader)
    if problems := reader.problems + result_reader.problems:
        raise _wrong(name, problems)
    parameters.schema.update(reader.unfolding.root)

    fallbacks: dict[str, NoMapping] = {}
    for (parameter, *inner), reason in reader.fallbacks:
        fallbacks.setdefault(parameter, type(reason)(f"in {'.'.join(inner)}, {reason}") if inner else reason)
    is_provisional = any(isinstance(why, Unknown) for _, why in reader.fallbacks + result_reader.fallbacks)
    if not is_provisional:
        outline.scope.frames = ()  # They keep every local of the defining function alive.
    return Reading(
        options,
        _definition(name, docstring.description, options, parameters.schema),
        parameters,
        frozenset(reader.optional),
        reader.injected,
        fallbacks,
        output_schema,
        outline,
        None,
        is_provisional,
    )


def _output_schema(outline: Outline, reader: Reader) -> Schema | None:
    if outline.returns is EMPTY:
        return None
    try:
        schema = reader.read(outline.returns, outline.scope).schema
    except DefinitionError:  # Past a limit. No model is sent this schema, so the tool still works.
        return None
    return schema | reader.unfolding.root if schema else None


def _read_model(model: type, options: Options) -> Reading:
    name = options.name or model.__name__
    reader = Reader()
    root = reader.unfolding.root
    try:
        schema, build = pydantic_shape(model, reader.unfolding, as_result=False)
    except (DefinitionError, NoMapping) as error:
        raise _wrong(name, [str(error)]) from None
    if isinstance(recursive := resolve(root, schema.get("$ref", "-")), dict):
        schema = recursive
    if "properties" not in schema:
        raise _wrong(
            name, ["a tool takes named arguments, and this model has a root value instead of fields"]
        )

    docstring = read_docstring(own_docstring(model))
    optional = frozenset(field for field, held in schema["properties"].items() if is_nullable(held))
    properties = {}
    for field, held in schema["properties"].items():
        properties[field] = without_null(held) if field in optional else dict(held)
        if docstring.args.get(field):
            properties[field].setdefault("description", docstring.args[field])
    required = schema.get("required", ())
    fills: dict[str, Callable[[], Any]] = {field: type(None) for field in required if field in optional}
    parameters: Schema = {"type": "object", "properties": properties}
    if still_required := [field for field in required if field not in optional]:
        parameters["required"] = still_required
    parameters |= root
    definition = _definition(name, docstring.description, options, parameters)
    return Reading(
        options, definition, Properties(parameters, {}, fills), optional, {}, {}, None, None, build, False
    )


def _definition(name: str, description: str, options: Options, parameters: Schema) -> dict[str, Any]:
    if options.description is not None:
        description = options.description
    described = {"description": description} if description else {}
    return {"name": name, **described, "parameters": parameters}


def _wrong(name: str, problems: list[str]) -> DefinitionError:
    lines = "".join(f"\n  - {printable(problem)}" for problem in dict.fromkeys(problems))
    return DefinitionError(f"the tool {printable(name)} cannot be defined:{lines}")
