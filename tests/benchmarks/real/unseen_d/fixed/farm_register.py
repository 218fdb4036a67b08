"""Keep a farm's registers."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/farm"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the register service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The register service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The register service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The register service's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _field(reply: dict, key: str, kind: type):
    if not isinstance(reply.get(key), kind):
        raise ToolError(f"The service's reply has no usable {key}.")
    return reply[key]


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@tool
def add_entry(register_id: str, values: dict[str, str]) -> dict:
    """Add an entry of 1 to 20 values to a register, and give its id and caption."""
    _between(len(values), 1, 20, "The number of values")
    entry = {_checked(field, "A field"): _text(value, "A value") for field, value in values.items()}
    path = f"/registers/{_checked(register_id, 'register_id')}/entries"
    number = _field(_call("POST", path, json=entry), "id", int)
    try:
        stored = _call("GET", f"{path}/{number}", params={"fields": "caption"})
    except ToolError as error:
        raise ToolError(f"Entry {number} was made, but could not be read back. {error}") from error
    return {"id": number, "caption": stored.get("caption")}


@tool
def list_registers() -> list[dict]:
    """List the id and name of every register."""
    return [
        {"id": row.get("id"), "name": row.get("name")}
        for row in _rows(_call("GET", "/registers"), "registers")
    ]
