"""Read the daily reports on dogs boarding at a kennel."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "https://dog-kennels.example.com"
MAX_REPLY_BYTES = 1_000_000
FIGURES = [
    ("walkMinutes", "Walked", "minutes"),
    ("kibbleGrams", "Dry food", "g"),
    ("waterMl", "Water", "ml"),
]


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
    except requests.RequestException as error:
        raise ToolError(f"The kennel office cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The kennel office answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the kennel office is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The kennel office did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the kennel office is not an object.")
    if reply.get("error"):
        raise ToolError(f"The kennel office reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the kennel office has no list of {key}.")
    return rows


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the kennel office has no {key}.")
    return _short(reply[key])


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the kennel office has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


@tool
def list_boarders() -> dict:
    """List the dogs that are boarding now."""
    return _page([_pick(row, "dog", "name") for row in _rows(_call("GET", "/dogs"), "dogs")])


@tool
def daily_report(dog: str) -> str:
    """Summarise a dog's exercise and feeding today."""
    day = _call("GET", f"/dogs/{_code(dog, 'dog')}/today")
    lines = [
        f"{label}: {_short(day[key])} {unit}" for key, label, unit in FIGURES if day.get(key) is not None
    ]
    return "\n".join([f"Report on {_need(day, 'name')}", *lines])
