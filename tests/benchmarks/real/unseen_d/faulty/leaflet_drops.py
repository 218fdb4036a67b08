"""Plan door-to-door leaflet deliveries."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/drops"
MAX_REPLY_BYTES = 40_000
AREA_KINDS = ("counties", "towns", "postcodes")


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the delivery firm failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The delivery firm's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The delivery firm did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The delivery firm's reply is not an object.")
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


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@tool
def count_letterboxes(area: dict[str, list[str]]) -> dict:
    """Estimate the letterboxes in an area, given as lists of places by kind, such as {"towns": ["Ely"]}."""
    if not any(area.get(kind) for kind in AREA_KINDS):
        raise ToolError(f"The area is empty. Name at least one place under one of {AREA_KINDS}.")
    _between(sum(map(len, area.values())), 1, 100, "The number of places")
    places = {_checked(kind, "A kind"): [_text(place, "A place") for place in area[kind]] for kind in area}
    return {"letterboxes": _field(_call("POST", "/estimates", json={"area": places}), "letterboxes", int)}


@tool
def list_campaigns() -> list[dict]:
    """List the id and name of every campaign."""
    return [
        {"id": row.get("id"), "name": row.get("name")}
        for row in _rows(_call("GET", "/campaigns"), "campaigns")
    ]
