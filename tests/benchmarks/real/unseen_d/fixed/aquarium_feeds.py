"""Read the feeding plans of a public aquarium."""

import re

import requests
from pydantic import BaseModel, ValidationError

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/aquarium"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the keepers' system failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The keepers' system's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The keepers' system did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The keepers' system's reply is not an object.")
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


class Feed(BaseModel):
    food: str
    grams: int
    remark: str | None = None


class Plan(BaseModel):
    tank: str
    feeds: list[Feed]


@tool
def feeding_plan(tank_id: str) -> dict:
    """Get what a tank is fed each day."""
    return _parsed(Plan, _call("GET", f"/tanks/{_checked(tank_id, 'tank_id')}/plan")).model_dump()


@tool
def list_tanks() -> list[dict]:
    """List the id and name of every tank."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/tanks"), "tanks")]
