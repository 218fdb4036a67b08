"""Search a museum's coin cabinet."""

import json
import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/cabinet"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the catalogue failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The catalogue's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The catalogue did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The catalogue's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@tool
def search_coins(tray_id: str, search: dict) -> list[dict]:
    """Search a tray's coins with a search written in the catalogue's own JSON language."""
    try:
        size = len(json.dumps(search, allow_nan=False, ensure_ascii=False).encode())
    except ValueError as error:
        raise ToolError("The search is not valid JSON.") from error
    _between(size, 2, 4000, "The search's size in bytes")
    path = f"/trays/{_checked(tray_id, 'tray_id')}/search"
    return _rows(_call("POST", path, json={"where": search}), "coins")


@tool
def list_trays() -> list[dict]:
    """List the id and name of every tray."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/trays"), "trays")]
