"""List the cipher puzzles that a society has set."""

import re
from urllib.parse import quote

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/cipher"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the puzzle store was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the puzzle store is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the puzzle store is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the puzzle store is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the puzzle store failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the puzzle store has no list of {key}.")
    return rows


def _path(tail: str, collection: str | None) -> str:
    if collection is None:
        return tail
    if not _text(collection, "collection").strip("."):
        raise ToolError("collection must not be only dots.")
    return f"/collections/{quote(collection, safe='')}{tail}"


@tool
def list_puzzles(collection: str | None = None) -> list[dict]:
    """List the puzzles in a collection, or in the main one."""
    return _rows(_call("GET", _path("/puzzles", collection)), "puzzles")
