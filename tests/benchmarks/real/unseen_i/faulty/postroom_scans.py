"""Read the post room's reports on suspicious letters."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/postroom"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the post room was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the post room is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the post room is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the post room is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the post room failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


@tool
def scan_report(item_id: str) -> dict:
    """Get the report on a letter that was opened and scanned."""
    report = _call("GET", f"/reports/{_checked(item_id, 'item_id')}")
    return {"report": report}


@tool
def scans_left() -> dict:
    """Say how much of this month's allowance of scans is left."""
    return _call("GET", "/allowance")
