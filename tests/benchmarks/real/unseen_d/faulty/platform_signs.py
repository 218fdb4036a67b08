"""Put messages on the signs of a heritage railway."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/railway"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the sign controller failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The sign controller's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The sign controller did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The sign controller's reply is not an object.")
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


def _quoted(message: str) -> str:
    escaped = message.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


@tool
def show_message(sign_id: str, message: str) -> str:
    """Show a message of up to 200 characters on a sign."""
    _text(re.sub("[\r\n\t\u2028\u2029]", " ", message), "Apart from its line breaks, the message")
    _call(
        "POST",
        f"/signs/{_checked(sign_id, 'sign_id')}/commands",
        json={"command": f"SHOW {_quoted(message)}"},
    )
    return f"The message is on sign {sign_id}."


@tool
def list_signs() -> list[dict]:
    """List the id and name of every sign."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/signs"), "signs")]
