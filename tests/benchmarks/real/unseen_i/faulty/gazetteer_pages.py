"""Read the entries of a gazetteer."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/gazetteer"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the gazetteer was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the gazetteer is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the gazetteer is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the gazetteer is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the gazetteer failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the gazetteer has no list of {key}.")
    return rows


def _string(record: dict, key: str) -> str:
    if not isinstance(record.get(key), str):
        raise ToolError(f"The reply from the gazetteer has no {key}.")
    return record[key]


def _is_content(block: dict) -> bool:
    classes = str(block.get("class", ""))
    if "hidden" in classes or "footer" in classes:
        return False
    return block.get("tag") not in ("nav", "script", "footer")


@tool
def read_entry(place_id: str) -> str:
    """Read the entry for a place, without the page's furniture."""
    blocks = _rows(_call("GET", f"/places/{_checked(place_id, 'place_id')}"), "blocks")
    return "\n\n".join(_string(block, "text") for block in blocks if _is_content(block))
