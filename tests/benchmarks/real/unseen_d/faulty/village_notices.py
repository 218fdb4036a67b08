"""Read a village's notice board."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/village"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the notice board failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The notice board's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The notice board did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The notice board's reply is not an object.")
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


@tool
def read_notice(notice_id: str) -> str:
    """Get the text of a notice. One of over 8,000 characters is cut short, and says so."""
    url = f"{BASE_URL}/notices/{_checked(notice_id, 'notice_id')}/text"
    try:
        response = requests.get(url)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The notice could not be fetched: {error}") from error
    text = re.sub(r"\n{3,}", "\n\n", response.text).strip()
    return text if len(text) <= 8000 else text[:8000] + "\n[Cut short.]"


@tool
def list_notices() -> list[dict]:
    """List the id and name of every notice on the board."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/notices"), "notices")
    ]
