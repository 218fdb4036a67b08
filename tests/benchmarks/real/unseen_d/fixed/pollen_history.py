"""Look up past pollen counts."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/pollen"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the pollen service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The pollen service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The pollen service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The pollen service's reply is not an object.")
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


def _history(station: str, days: int, strict: bool = False) -> list[dict]:
    try:
        return _rows(_call("GET", f"/stations/{station}/counts", params={"days": days}), "counts")
    except ToolError:
        if strict:
            raise
        return []


@tool
def pollen_counts(station_id: str, days: int = 7) -> dict:
    """Get a station's daily pollen counts for the past 1 to 90 days."""
    counts = _history(_checked(station_id, "station_id"), _between(days, 1, 90, "days"), strict=True)
    if not counts:
        return {"counts": [], "note": "The station has no counts for these days. Try a longer period."}
    return {"counts": counts}


@tool
def list_stations() -> list[dict]:
    """List the id and name of every station."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/stations"), "stations")
    ]
