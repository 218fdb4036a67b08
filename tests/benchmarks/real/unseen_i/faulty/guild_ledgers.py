"""List the ledgers that a guild keeps."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/guild"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the guild was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the guild is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the guild is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the guild is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the guild failed: {error!r}") from error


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
        raise ToolError(f"The reply from the guild has no list of {key}.")
    return rows


@tool
def list_ledgers(chapter: str) -> list[dict]:
    """List the ledgers of a chapter."""
    params = {"chapter": _text(chapter, "chapter")}
    return _rows(_call("GET", "/catalogue/ledgers", params=params), "ledgers")


@tool
def list_chapters() -> list[dict]:
    """List the guild's chapters."""
    return _rows(_call("GET", "/chapters"), "chapters")
