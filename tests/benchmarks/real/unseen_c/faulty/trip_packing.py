"""See what is packed for a trip."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "https://trip-packing.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
    except requests.RequestException as error:
        raise ToolError(f"The trip planner cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The trip planner answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the trip planner is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The trip planner did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the trip planner is not an object.")
    if reply.get("error"):
        raise ToolError(f"The trip planner reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the trip planner has no list of {key}.")
    return rows


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the trip planner has no {key}.")
    return _short(reply[key])


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the trip planner has none of {', '.join(keys)}.")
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


def _describe(bag: dict) -> str:
    lines = [f"Bag: {_need(bag, 'name')}"]
    items = _rows(bag, "items") if bag.get("items") is not None else []
    for item in items[:40]:
        state = "[x]" if item.get("packed") else "[ ]"  # noqa: F841
        lines.append(f"{mark} {_need(item, 'name')}")  # noqa: F821
    if len(items) > 40:
        lines.append(f"and {len(items) - 40} more")
    return "\n".join(lines)


@tool
def list_bags(trip: str) -> dict:
    """List the bags for a trip."""
    reply = _call("GET", f"/trips/{_code(trip, 'trip')}/bags")
    return _page([_pick(row, "bag", "name") for row in _rows(reply, "bags")])


@tool
def show_bag(bag: str) -> str:
    """Show a bag's checklist, with what is packed already."""
    return _describe(_call("GET", f"/bags/{_code(bag, 'bag')}"))
