"""Read the records of a ferret rescue."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/ferret"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the rescue was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the rescue is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the rescue is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the rescue is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the rescue failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the rescue has no list of {key}.")
    return rows


def _envelope(results) -> dict:
    return {"status": "success", "results": results}


def _formatted(value) -> str:
    if isinstance(value, str):
        return value
    return str(value)


@tool
def ferret_record(ferret_id: str) -> str:
    """Get a ferret's weighings, as JSON."""
    reply = _call("GET", f"/ferrets/{_checked(ferret_id, 'ferret_id')}")
    return _formatted(_envelope(_rows(reply, "weighings")))
