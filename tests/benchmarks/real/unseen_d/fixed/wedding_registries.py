"""Set up lists of wedding presents."""

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/presents"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the shop failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The shop's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The shop did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The shop's reply is not an object.")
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


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@tool
def create_registry(name: str) -> dict:
    """Start an empty list of presents, and give its id."""
    registry = {"name": _text(name, "name")}
    return {"id": _field(_call("POST", "/registries", json=registry), "id", str)}


@tool
def list_registries() -> list[dict]:
    """List the id and name of every list of presents."""
    return [
        {"id": row.get("id"), "name": row.get("name")}
        for row in _rows(_call("GET", "/registries"), "registries")
    ]
