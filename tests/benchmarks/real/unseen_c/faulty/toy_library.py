"""Look up the toys of a lending library."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "https://toy-library.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The toy library answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The toy library cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the toy library is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The toy library did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the toy library is not an object.")
    if reply.get("error"):
        raise ToolError(f"The toy library reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the toy library has no list of {key}.")
    return rows


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the toy library has no {key}.")
    return _short(reply[key])


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the toy library has none of {', '.join(keys)}.")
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
def toys_on_shelf() -> dict:
    """List the toys that can be borrowed now."""
    return _page([_pick(row, "toy", "name") for row in _rows(_call("GET", "/shelf"), "toys")])


@tool
def describe_toy(toy: str) -> str:
    """Describe a toy in a few lines."""
    record = _call("GET", f"/toys/{_code(toy, 'toy')}")
    lines = [f"Toy: {_need(record, 'name')}"]
    if record.get("from_age") is not None:
        lines.append(f"From age: {_short(record['from_age'])}")
    labels = record.get("label_refs")
    if isinstance(labels, list) and labels:
        lines.append(f"Labels: {_short(', '.join(map(str, labels)))}")
    return "\n".join(lines)
