"""Search for caravans to hire."""

from typing import Literal

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/hire"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the hire service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The hire service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The hire service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The hire service's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@tool
def search_caravans(
    kind: Literal["featured", "words"], query: str, top: int | None = None, page_size: int | None = None
) -> list[dict]:
    """Get a featured list by name (sized by top), or search by words (sized by page_size), 1 to 50 long."""
    if kind == "featured" and page_size is not None:
        raise ToolError("A featured list is sized by top, not page_size.")
    if kind == "words" and top is not None:
        raise ToolError("A search by words is sized by page_size, not top.")
    search = {"kind": kind, "query": _text(query, "query")}
    for name, size in (("top", top), ("page_size", page_size)):
        if size is not None:
            search[name] = _between(size, 1, 50, name)
    return _rows(_call("GET", "/caravans", params=search), "caravans")


@tool
def list_parks() -> list[dict]:
    """List the id and name of every caravan park."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/parks"), "parks")]
