"""See which lifts of a ski resort are running."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "https://ski-lifts.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, **options)
    except requests.RequestException as error:
        raise ToolError(f"The resort cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The resort answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the resort is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The resort did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the resort is not an object.")
    if reply.get("error"):
        raise ToolError(f"The resort reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the resort has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the resort has none of {', '.join(keys)}.")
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


@tool
def list_lifts() -> dict:
    """List the resort's lifts."""
    return _page([_pick(row, "lift", "name") for row in _rows(_call("GET", "/lifts"), "lifts")])


@tool
def lift_status(lift: str) -> dict:
    """Say whether a lift is running and how long its queue is."""
    return _pick(_call("GET", f"/lifts/{_code(lift, 'lift')}"), "running", "queue_minutes")
