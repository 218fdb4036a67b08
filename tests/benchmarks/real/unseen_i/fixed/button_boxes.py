"""Browse a haberdasher's boxes of buttons."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/button"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the catalogue was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the catalogue is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the catalogue is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the catalogue is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the catalogue failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the catalogue has no list of {key}.")
    return rows


def _strings(record: dict, key: str) -> list[str]:
    values = record.get(key)
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ToolError(f"The reply from the catalogue has no list of {key}.")
    return values


@tool
def list_boxes() -> list[str]:
    """List the names of the boxes. The default box is called "."."""
    return _strings(_call("GET", "/boxes"), "boxes")


@tool
def list_buttons(box: str | None = None) -> list[dict]:
    """List the buttons in a box, or in the default box if none is named."""
    if box is not None and box != ".":
        _checked(box, "box")
    prefix = f"/boxes/{box}" if box and box != "." else ""
    return _rows(_call("GET", f"{prefix}/buttons"), "buttons")
