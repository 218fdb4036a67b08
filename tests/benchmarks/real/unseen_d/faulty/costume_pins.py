"""Collect costumes on a theatre company's mood boards."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/wardrobe"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the wardrobe service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The wardrobe service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The wardrobe service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The wardrobe service's reply is not an object.")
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


@tool
def pin_costume(board_id: str, costume_id: str) -> dict:
    """Pin a costume to a board, and give the pin's id."""
    pin = {"board": _checked(board_id, "board_id"), "costume": _checked(costume_id, "costume_id")}
    return {"pin": _field(_call("POST", "/pins", json=pin), "id", str)}


@tool
def list_boards() -> list[dict]:
    """List the id and name of every board."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/boards"), "boards")
    ]
