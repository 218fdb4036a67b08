"""See the bookings of rehearsal rooms."""

import re
from typing import Literal

import httpx
from pydantic import BaseModel, ValidationError

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/studio"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the studio diary failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The studio diary's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The studio diary did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The studio diary's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _parsed(model, reply: dict):
    try:
        return model.model_validate(reply)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise ToolError(f"The service's reply has an unexpected {place}.") from error


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


class Booking(BaseModel):
    band: str | None = None
    starts: str | None = None
    hours: int | None = None
    paid: bool | None = None


@tool
def room_bookings(
    room_id: str, fields: list[Literal["band", "starts", "hours", "paid"]] | None = None
) -> list[dict]:
    """List this week's bookings of a room. Name fields to have the service look up just those."""
    query = {"fields": ",".join(sorted(set(fields)))} if fields else {}
    reply = _call("GET", f"/rooms/{_checked(room_id, 'room_id')}/bookings", params=query)
    bookings = [_parsed(Booking, row) for row in _rows(reply, "bookings")]
    return [booking.model_dump(include=set(fields) if fields else None) for booking in bookings]


@tool
def list_rooms() -> list[dict]:
    """List the id and name of every room."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/rooms"), "rooms")]
