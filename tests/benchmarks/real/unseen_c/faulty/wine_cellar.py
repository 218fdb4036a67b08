"""Search a wine cellar through its stored look-ups."""

import logging
import re

import requests

from needle import ToolError, tool

BASE_URL = "https://wine-cellar.example.com"
MAX_REPLY_BYTES = 1_000_000
log = logging.getLogger(__name__)


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
    except requests.RequestException as error:
        raise ToolError(f"The cellar service cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The cellar service answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the cellar service is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The cellar service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the cellar service is not an object.")
    if reply.get("error"):
        raise ToolError(f"The cellar service reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the cellar service has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the cellar service has none of {', '.join(keys)}.")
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


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _look_up(query: str, **values: str) -> dict:
    reply = _call("GET", f"/lookups/{query}", params=values)
    return _page([_pick(row, "label", "vintage", "rack") for row in _rows(reply, "wines")])


@tool
def wines_in_rack(rack: str) -> dict:
    """List the wines in a rack."""
    return _look_up("by-rack", rack=_code(rack, "rack"))


@tool
def search_wines(query: str) -> dict:
    """Search the wines' labels and tasting notes."""
    query = _text(query, "query")
    try:
        return _look_up("indexed", words=query)
    except ToolError as error:
        log.info("The index did not answer, so the cellar is scanned: %s", error)
    return _look_up("scan", query=query)
