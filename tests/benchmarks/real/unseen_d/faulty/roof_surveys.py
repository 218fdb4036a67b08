"""Look at drone surveys of roofs."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/drones"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the survey service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The survey service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The survey service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The survey service's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


@tool
def get_survey(survey_id: str) -> dict:
    """Get a survey's address and the link to a preview picture."""
    survey = _call("GET", f"/surveys/{_checked(survey_id, 'survey_id')}")
    preview = survey.get("cover")
    return {"address": survey.get("address"), "preview": preview}


@tool
def list_surveys() -> list[dict]:
    """List the id and name of this month's surveys."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/surveys"), "surveys")
    ]
