"""Read the scenes of a pantomime."""

from typing import Annotated

import httpx

from needle import Field, ToolError, tool

BASE_URL = "http://127.0.0.1:9/pantomime"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the theatre was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the theatre is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the theatre is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the theatre is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the theatre failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the theatre has no list of {key}.")
    return rows


def _page(path: str, key: str, offset: int) -> list[dict]:
    reply = _call("GET", path, params={"offset": offset, "count": 20})
    return _rows(reply, key) if key in reply else []


@tool
def list_scenes(offset: Annotated[int, Field(ge=0, le=10_000)] = 0) -> list[dict]:
    """List up to 20 scenes of the main script, from an offset."""
    return _page("/scenes", "scenes", offset)


@tool
def list_songs(offset: Annotated[int, Field(ge=0, le=10_000)] = 0) -> list[dict]:
    """List up to 20 songs, from an offset."""
    return _page("/songs", "songs", offset)
