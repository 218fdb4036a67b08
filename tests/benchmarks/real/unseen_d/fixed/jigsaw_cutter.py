"""Have pictures turned into jigsaw patterns."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/cutter"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the cutting service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The cutting service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The cutting service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The cutting service's reply is not an object.")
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


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@tool
def cut_puzzle(picture_id: str, pieces: int = 500) -> str:
    """Make a cutting pattern of 12 to 2,000 pieces for a picture, and give the link to it."""
    job = {"picture": _checked(picture_id, "picture_id"), "pieces": _between(pieces, 12, 2000, "pieces")}
    reply = _call("POST", "/patterns", json=job)
    pattern = _field(reply, "pattern", str)
    return f"The pattern is ready: {pattern}"


@tool
def list_pictures() -> list[dict]:
    """List the id and name of every uploaded picture."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/pictures"), "pictures")
    ]
