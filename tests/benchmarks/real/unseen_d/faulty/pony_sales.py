"""Look through the ponies that are for sale."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/sales"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the sales service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The sales service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The sales service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The sales service's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@tool
def run_shortlist(shortlist_id: str, count: int = 25) -> list[dict]:
    """Get the first 1 to 100 ponies of a ready-made shortlist."""
    query = {"shortlist": _checked(shortlist_id, "shortlist_id"), "count": _between(count, 1, 100, "count")}
    return _rows(_call("GET", "/ponies", params=query), "ponies")[:count]


@tool
def list_shortlists() -> list[dict]:
    """List the id and name of every ready-made shortlist."""
    return [
        {"id": row.get("id"), "name": row.get("name")}
        for row in _rows(_call("GET", "/shortlists"), "shortlists")
    ]
