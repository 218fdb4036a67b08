"""See where things stand with a pen pal."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/pen"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the site was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the site is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the site is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the site is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the site failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the site has no list of {key}.")
    return rows


@tool
def friendship_state(pal_id: str) -> str:
    """Say how we stand with someone: "friends", "pending" (we asked), "incoming" (they asked) or "none"."""
    controls = _rows(_call("GET", f"/pals/{_checked(pal_id, 'pal_id')}"), "controls")
    header = [control for control in controls if control.get("area") == "header"]
    has_compose = any(control.get("kind") == "compose" for control in header)
    if any(control.get("kind") == "link" for control in (header if has_compose else controls)):
        return "pending"
    if any(control.get("label") == "Accept" for control in header):
        return "incoming"
    return "friends" if has_compose else "none"
