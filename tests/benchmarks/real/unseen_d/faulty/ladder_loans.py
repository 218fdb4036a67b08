"""Lend out a street's shared ladders."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/street"
MAX_REPLY_BYTES = 40_000
ACTIONS = {"status": "GET", "borrow": "POST", "return": "DELETE"}


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the loan book failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The loan book's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The loan book did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The loan book's reply is not an object.")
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


@tool
def ladder(action: str, ladder_id: str) -> dict:
    """Act on a ladder. The action is 'status', 'borrow' or 'return'."""
    if not action:
        raise ToolError("action is required.")
    if action not in ACTIONS:
        raise ToolError(f"action must be one of: {', '.join(ACTIONS)}.")
    reply = _call(ACTIONS[action], f"/ladders/{_checked(ladder_id, 'ladder_id')}/loan")
    return {"ladder": ladder_id, "on_loan": _field(reply, "on_loan", bool)}


@tool
def list_ladders() -> list[dict]:
    """List the id and name of every ladder."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/ladders"), "ladders")
    ]
