"""Find free pitches at a campsite."""

import calendar
import re
from datetime import date

import requests

from needle import ToolError, tool

BASE_URL = "https://campsite-pitches.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
    except requests.RequestException as error:
        raise ToolError(f"The campsite cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The campsite answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the campsite is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The campsite did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the campsite is not an object.")
    if reply.get("error"):
        raise ToolError(f"The campsite reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the campsite has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the campsite has none of {', '.join(keys)}.")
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


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _span(period: str) -> tuple[date, date]:
    try:
        if re.fullmatch(r"\d{4}-\d{2}", period):
            first = date.fromisoformat(f"{period}-01")
            return first, first.replace(day=calendar.monthrange(first.year, first.month)[1])
        return date.fromisoformat(period), date.fromisoformat(period)
    except ValueError as error:
        raise ToolError(f"'{period}' is not a day like 2025-07-14 or a month like 2025-07.") from error


@tool
def free_pitches(period: str) -> dict:
    """List the pitches that are free throughout a day (2025-07-14) or a month (2025-07)."""
    first, last = _span(_text(period, "period"))
    reply = _call("GET", "/pitches", params={"from": first.isoformat(), "to": last.isoformat()})
    return _page([_pick(row, "pitch", "price") for row in _rows(reply, "pitches")])


@tool
def describe_pitch(pitch: str) -> dict:
    """Get a pitch's size and whether it has electricity."""
    return _pick(_call("GET", f"/pitches/{_code(pitch, 'pitch')}"), "square_metres", "electricity")
