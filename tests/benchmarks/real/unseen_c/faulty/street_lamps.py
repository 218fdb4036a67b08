"""Look up a town's street lamps."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "https://street-lamps.example.com"


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(
            f"The lighting register answered with status {error.response.status_code}."
        ) from error
    except httpx.HTTPError as error:
        raise ToolError(f"The lighting register cannot be reached ({type(error).__name__}).") from error
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The lighting register did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the lighting register is not an object.")
    if reply.get("error"):
        raise ToolError(f"The lighting register reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the lighting register has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the lighting register has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@tool
def get_lamp(lamp: str) -> dict:
    """Get a lamp's street, state and wattage."""
    return _pick(_call("GET", f"/lamps/{_code(lamp, 'lamp')}"), "street", "state", "watts")


@tool
def list_lamps() -> dict:
    """List the street lamps."""
    rows = _rows(_call("GET", "/lamps"), "lamps")
    return {"lamps": [_pick(row, "lamp", "street", "state") for row in rows]}
