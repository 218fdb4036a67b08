"""Set up parties in a planning service."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "https://party-plans.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The party planner answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The party planner cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the party planner is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The party planner did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the party planner is not an object.")
    if reply.get("error"):
        raise ToolError(f"The party planner reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the party planner has no list of {key}.")
    return rows


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the party planner has no {key}.")
    return _short(reply[key])


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the party planner has none of {', '.join(keys)}.")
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


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _form(**fields) -> dict:
    return {
        name: ",".join(value) if isinstance(value, list) else value for name, value in fields.items() if value
    }


@tool
def plan_party(title: str, errands: list[str], themes: list[str] | None = None) -> dict:
    """Create a party with up to 30 errands and up to 5 one-word themes."""
    _within(len(errands), 0, 30, "The number of errands")
    _within(len(themes or []), 0, 5, "The number of themes")
    form = _form(
        title=_text(title, "title"),
        errands="\n".join(_text(errand, "An errand") for errand in errands),
        themes=[_code(theme, "A theme") for theme in themes or []],
    )
    return {"party": _need(_call("POST", "/parties", data=form), "id")}


@tool
def list_parties() -> dict:
    """List the parties that are being planned."""
    return _page([_pick(row, "id", "title") for row in _rows(_call("GET", "/parties"), "parties")])
