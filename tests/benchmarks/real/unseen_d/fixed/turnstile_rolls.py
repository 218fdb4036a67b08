"""Watch the ticket rolls in a stadium's turnstiles."""

import re
from urllib.parse import quote

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/stadium"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the ticketing system failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The ticketing system's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The ticketing system did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The ticketing system's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _field(reply: dict, key: str, kind: type):
    if not isinstance(reply.get(key), kind):
        raise ToolError(f"The service's reply has no usable {key}.")
    return reply[key]


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _roll_name(feed: str) -> str:
    name = feed.removeprefix("roll:").replace('"', "")
    if name == feed or not name.strip("."):
        raise ToolError("This turnstile is not fed from a roll.")
    return _text(name, "The roll's name")


@tool
def tickets_left(turnstile_id: str) -> dict:
    """Say how many tickets are left on the roll that feeds a turnstile."""
    turnstile = _call("GET", f"/turnstiles/{_checked(turnstile_id, 'turnstile_id')}")
    name = _roll_name(_field(turnstile, "feed", str))
    return {"roll": name, "left": _field(_call("GET", f"/rolls/{quote(name, safe='')}"), "left", int)}


@tool
def list_turnstiles() -> list[dict]:
    """List the id and name of every turnstile."""
    return [
        {"id": row.get("id"), "name": row.get("name")}
        for row in _rows(_call("GET", "/turnstiles"), "turnstiles")
    ]
