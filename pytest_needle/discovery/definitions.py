"""Tool definitions as people save them: one or a list, bare or in any provider's envelope."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from needle.inspection import Path as Place
from needle.inspection import format_path, walk
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.storage import parse_json

_INPUT_KEYS = (
    "parameters",
    "inputSchema",
    "input_schema",
    "parametersJsonSchema",
    "parameters_json_schema",
    "params_json_schema",
)
_OUTPUT_KEYS = ("outputSchema", "output_schema", "responseJsonSchema", "response_json_schema", "response")
# Each holds a definition, a list of them, or another envelope.
_ENVELOPE_KEYS = (
    "tools",
    "function",
    "functions",
    "functionDeclarations",
    "function_declarations",
    "toolSpec",
    "toolConfig",
    "result",
)
# All that a tool with no parameters holds. Any other key may be its schema, misspelt.
_PLAIN_KEYS = frozenset(
    {"name", "description", "title", "type", "strict", "annotations", "behavior", "cache_control"}
    | {"defer_loading", "icons", "_meta", *_INPUT_KEYS, *_OUTPUT_KEYS}
)
# MCP's other fields about a tool.
_EXTRAS = ("title", "icons", "_meta")
_MOST_KEYS_SHOWN = 5
# Gemini's wire format writes these as text.
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_EXPECTED = 'A definition looks like {"name": "add", "parameters": {"type": "object", "properties": {...}}}'


def read_definitions(path: Path) -> list[ToolUnderTest]:
    """Read every definition in a JSON file. Raises ValueError, naming the file and what is wrong."""
    try:
        document = parse_json(path.read_bytes())
    except OSError as error:
        raise ValueError(f"{path} cannot be read ({error.strerror})") from None
    except ValueError as error:
        raise ValueError(f"{path} {error}") from None
    try:
        return from_document(document)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def from_document(document: object) -> list[ToolUnderTest]:
    """Return every definition in parsed JSON. Raises ValueError if there is none, or a malformed one."""
    tools = [_tool(entry, place) for place, entry in _entries(document)]
    if not tools:
        raise ValueError(f"there is no tool definition in it. {_EXPECTED}")
    return tools


def from_definition(definition: Mapping[str, Any]) -> ToolUnderTest:
    """Return the tool that one definition describes, bare or in an envelope."""
    tools = from_document(definition)
    if len(tools) > 1:
        raise ValueError(f"expected one tool definition, and got {len(tools)}")
    return tools[0]


def is_definition(candidate: object) -> bool:
    """Tell one definition with a schema, bare or in an envelope, from any other object."""
    if not isinstance(candidate, dict):
        return False
    entry = _first(candidate, ("function", "toolSpec")) or candidate
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("name"), str)
        and isinstance(_first(entry, _INPUT_KEYS), dict)
    )


def _first(entry: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    """SDKs dump the fields that are not set as null, so null counts as absent."""
    return next((entry[key] for key in keys if entry.get(key) is not None), None)


def _entries(document: object) -> Iterator[tuple[Place, Mapping[str, Any]]]:
    pending: list[tuple[Place, object]] = [((), document)]
    while pending:
        place, held = pending.pop()
        if isinstance(held, list | tuple):
            pending.extend(reversed([((*place, index), entry) for index, entry in enumerate(held)]))
        elif not isinstance(held, Mapping):
            raise ValueError(f"{_at(place)} is not an object. {_EXPECTED}")
        elif _first(held, _INPUT_KEYS) is not None and not _is_index(held):
            yield place, held
        elif keys := [key for key in _ENVELOPE_KEYS if isinstance(held.get(key), Mapping | list)]:
            pending.extend(((*place, key), held[key]) for key in reversed(keys))
        elif _is_index(held):
            pending.extend(((*place, name), {"name": name, **held[name]}) for name in reversed(list(held)))
        elif not (place and _is_built_in(held)):
            yield place, held


def _is_index(held: Mapping[str, Any]) -> bool:
    """Whether this holds definitions by name."""
    return bool(held) and all(
        isinstance(entry, Mapping) and _first(entry, _INPUT_KEYS) is not None for entry in held.values()
    )


def _is_built_in(entry: Mapping[str, Any]) -> bool:
    """Whether this switches on a provider's own feature, such as web search, and so has no schema."""
    if any(isinstance(held, Mapping) and held.get("type") == "object" for held in entry.values()):
        return False  # A schema under a key that is not known.
    if isinstance(entry.get("type"), str):
        return entry["type"] not in ("function", "object")
    settings = [value for value in entry.values() if value is not None]
    return bool(settings) and all(isinstance(value, Mapping) and "name" not in value for value in settings)


def _at(place: Place) -> str:
    return f"the entry at {format_path(place)}" if place else "the document"


def _tool(entry: Mapping[str, Any], place: Place) -> ToolUnderTest:
    if not isinstance(entry.get("name"), str):
        raise ValueError(f'{_at(place)} has no "name" that is text. {_EXPECTED}')
    parameters = _first(entry, _INPUT_KEYS)
    # MCP and Anthropic refuse a null schema, so there it is left for the schema check to report.
    if parameters is None and entry.keys().isdisjoint({"inputSchema", "input_schema"}):
        if others := [key for key, value in entry.items() if key not in _PLAIN_KEYS and value is not None]:
            keys = ", ".join(map(ascii, others[:_MOST_KEYS_SHOWN]))
            raise ValueError(
                f'{_at(place)} has no "parameters", "inputSchema" or "input_schema", but has {keys}. '
                + _EXPECTED
            )
        parameters = {"type": "object", "properties": {}}
    definition = {"name": entry["name"], "description": entry.get("description")}
    annotations = entry.get("annotations")
    return ToolUnderTest(
        definition={**_without_nulls(definition), "parameters": _json_schema(parameters)},
        framework="json",
        output_schema=_json_schema(_first(entry, _OUTPUT_KEYS)),
        annotations=_without_nulls(annotations) if isinstance(annotations, Mapping) else {},
        extras=_without_nulls({key: entry.get(key) for key in _EXTRAS}),
    )


def _without_nulls(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _json_schema(schema: Any) -> Any:
    """Undo Bedrock's wrapper and Gemini's spelling. What is malformed is left for the schema check."""
    if not isinstance(schema, dict):
        return schema
    if schema.keys() == {"json"}:
        return schema["json"]
    if not (isinstance(schema.get("type"), str) and schema["type"].isupper()):
        return schema
    with contextlib.suppress(TypeError, ValueError, RecursionError):
        schema = json.loads(json.dumps(schema))
        for _, node in walk(schema):
            if isinstance(node.get("type"), str):
                node["type"] = node["type"].lower()
            node.update({key: int(node[key]) for key in _COUNTS if isinstance(node.get(key), str)})
    return schema
