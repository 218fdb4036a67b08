"""Read the sensors in barn owls' nest boxes."""

import re
from datetime import datetime

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/owls"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the sensor network failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The sensor network's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The sensor network did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The sensor network's reply is not an object.")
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


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _when(seconds: int) -> str:
    epoch = datetime(2010, 1, 1)
    moment = epoch.timestamp() + _between(seconds, 0, 2**32, "A sensor's clock")
    return datetime.fromtimestamp(moment).strftime("%Y-%m-%d %H:%M")


@tool
def box_visits(box_id: str) -> list[str]:
    """List the times at which an owl entered a box last night."""
    reply = _call("GET", f"/boxes/{_checked(box_id, 'box_id')}/visits")
    return [_when(_field(visit, "clock", int)) for visit in _rows(reply, "visits")]


@tool
def list_boxes() -> list[dict]:
    """List the id and name of every nest box."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/boxes"), "boxes")]
