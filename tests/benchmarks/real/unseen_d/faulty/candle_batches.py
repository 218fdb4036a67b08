"""Keep a candle maker's batch sheets."""

import re

import httpx
from pydantic import BaseModel

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/chandlery"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the workshop book failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The workshop book's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The workshop book did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The workshop book's reply is not an object.")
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


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


class Sheet(BaseModel):
    name: str | None = None
    wax: str
    candles: int


@tool
def revise_batch(name: str, wax: str, candles: int) -> str:
    """Change a batch's wax and its number of candles (1 to 5,000)."""
    path = f"/batches/{_checked(name, 'name')}"
    sheet = Sheet(wax=_text(wax, "wax"), candles=_between(candles, 1, 5000, "candles"))
    _call("PUT", path, json=sheet.model_dump(exclude_none=True))
    return f"Revised {name}."


@tool
def list_batches() -> list[dict]:
    """List the id and name of every open batch."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/batches"), "batches")
    ]
