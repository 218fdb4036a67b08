"""Read the inspection reports on passenger lifts."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/inspectorate"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the inspectorate failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The inspectorate's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The inspectorate did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The inspectorate's reply is not an object.")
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


def _result(report: dict) -> dict:
    defects = report.get("defects", 0)
    return {"date": report.get("date"), "defects": defects, "verdict": "attend" if defects > 0 else "clear"}


@tool
def inspection_results(lift_id: str) -> list[dict]:
    """List a lift's inspections, each with its number of defects and a verdict."""
    reply = _call("GET", f"/lifts/{_checked(lift_id, 'lift_id')}/reports")
    return [_result(report) for report in _rows(reply, "reports")]


@tool
def list_lifts() -> list[dict]:
    """List the id and name of every lift."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/lifts"), "lifts")]
