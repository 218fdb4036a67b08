"""Book cabins at a bathhouse, with parameter types taken from its published booking form."""

import re
from typing import Literal

import httpx

from needle import ToolError, tool

BASE_URL = "https://sauna-bookings.example.com"
MAX_REPLY_BYTES = 1_000_000
FORM = {"cabin": {"type": "string"}, "length": {"oneOf": [{"type": "integer"}, {"enum": ["until-closing"]}]}}
TYPES = {"string": str, "integer": int, "boolean": bool}


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The bathhouse answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The bathhouse cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the bathhouse is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The bathhouse did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the bathhouse is not an object.")
    if reply.get("error"):
        raise ToolError(f"The bathhouse reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the bathhouse has no list of {key}.")
    return rows


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the bathhouse has no {key}.")
    return _short(reply[key])


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the bathhouse has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _annotation(field: dict):
    if "oneOf" in field:
        return _annotation(field["oneOf"][0])
    if "enum" in field:
        return Literal[tuple(field["enum"])]
    return TYPES[field["type"]]


Cabin = _annotation(FORM["cabin"])
Length = _annotation(FORM["length"])


@tool
def free_cabins() -> dict:
    """List the cabins that are free now."""
    return _page([_pick(row, "cabin", "seats") for row in _rows(_call("GET", "/cabins/free"), "cabins")])


@tool
def book_cabin(cabin: Cabin, length: Length) -> dict:
    """Book a cabin from now. A length given as a number is in minutes, from 15 to 240."""
    if not isinstance(length, str):
        _within(length, 15, 240, "length")
    reply = _call("POST", "/bookings", json={"cabin": _code(cabin, "cabin"), "length": length})
    return {"booking": _need(reply, "id")}
