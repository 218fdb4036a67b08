"""See what can be worked out about a glacier."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/glacier"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the observatory was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the observatory is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the observatory is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the observatory is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the observatory failed: {error!r}") from error


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the observatory has no list of {key}.")
    return rows


@tool
def available_analyses(glacier_id: str) -> list[str]:
    """List the analyses that are available for a glacier."""
    response = _send("GET", f"/glaciers/{_checked(glacier_id, 'glacier_id')}/history", params={"limit": 2})
    if response.status_code == 403:
        return ["outline"]
    days = _rows(_decoded(response), "days")
    has_history = days is not None
    return ["outline", "trend"] if has_history else ["outline"]
