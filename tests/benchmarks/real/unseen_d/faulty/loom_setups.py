"""See how the looms of a weaving shed are set up."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/shed"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the shed controller failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The shed controller's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The shed controller did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The shed controller's reply is not an object.")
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


def _summary(loom: dict) -> dict:
    settings = loom.get("settings", {})
    if settings and not isinstance(settings, dict):
        raise ToolError("The loom's settings are not an object.")
    return {"name": loom.get("name"), "state": loom.get("state"), "weave": settings.get("weave")}


@tool
def get_loom(loom_id: str) -> dict:
    """Get a loom's name and state, and the weave that it is set up for, if any."""
    return _summary(_call("GET", f"/looms/{_checked(loom_id, 'loom_id')}"))


@tool
def list_looms() -> list[dict]:
    """List the id and name of every loom."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/looms"), "looms")]
