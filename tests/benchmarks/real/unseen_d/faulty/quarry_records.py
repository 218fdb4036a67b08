"""Read a quarry's records."""

from typing import Literal

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/quarry"
MAX_REPLY_BYTES = 40_000
PATHS = {"loads": "/works/loads", "blasts": "/works/blasts", "permits": "/office/permits"}


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the site office failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The site office's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The site office did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The site office's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


@tool
def latest_records(kind: Literal["loads", "blasts", "permits"]) -> list[dict]:
    """Get the 20 latest records of one kind."""
    if kind not in PATHS:
        raise ToolError(f"kind must be one of {list(PATHS)}.")
    return _rows(_call("GET", PATHS[kind], params={"latest": 20}), "records")


@tool
def list_faces() -> list[dict]:
    """List the id and name of every working face."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/faces"), "faces")]
