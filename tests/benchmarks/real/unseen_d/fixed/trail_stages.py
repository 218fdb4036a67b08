"""Look up the stages of long-distance footpaths."""

import re

import httpx
from pydantic import BaseModel, Field, ValidationError

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/paths"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the footpath service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The footpath service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The footpath service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The footpath service's reply is not an object.")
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


class Stage(BaseModel):
    name: str
    position: float = Field(ge=0, le=1_000_000)


@tool
def list_stages(trail_id: str) -> list[str]:
    """List the names of a trail's stages, in walking order."""
    reply = _call("GET", f"/trails/{_checked(trail_id, 'trail_id')}/stages")
    stages = [_parsed(Stage, row) for row in _rows(reply, "stages")]
    return [stage.name for stage in sorted(stages, key=lambda stage: stage.position)]


@tool
def list_trails() -> list[dict]:
    """List the id and name of every trail."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/trails"), "trails")
    ]
