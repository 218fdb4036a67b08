"""Find beds in hostels. HOSTEL_PAGE_SIZE sets the usual length of a list."""

import os
import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/beds"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the booking system failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The booking system's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The booking system did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The booking system's reply is not an object.")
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


def _page_size() -> int:
    setting = os.environ.get("HOSTEL_PAGE_SIZE", "10")
    if not re.fullmatch(r"[1-9][0-9]?", setting):
        raise ToolError("HOSTEL_PAGE_SIZE must be from 1 to 99.")
    return int(setting)


@tool
def free_beds(hostel_id: str, limit: int | None = 10) -> list[dict]:
    """List beds that are free tonight, up to a limit from 1 to 99."""
    size = _page_size() if limit is None else _between(limit, 1, 99, "limit")
    path = f"/hostels/{_checked(hostel_id, 'hostel_id')}/free-beds"
    return _rows(_call("GET", path, params={"size": size}), "beds")[:size]


@tool
def list_hostels() -> list[dict]:
    """List the id and name of every hostel."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/hostels"), "hostels")
    ]
