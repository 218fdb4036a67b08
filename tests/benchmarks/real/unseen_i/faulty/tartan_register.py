"""Export the versions of a registered tartan."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/tartan"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the register was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the register is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the register is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the register is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the register failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the register has no list of {key}.")
    return rows


def _string(record: dict, key: str) -> str:
    if not isinstance(record.get(key), str):
        raise ToolError(f"The reply from the register has no {key}.")
    return record[key]


def _version(row: dict) -> dict:
    for name, least in (("version", 1), ("id", 1)):
        if type(row.get(name)) is not int or row[name] < least:
            raise ToolError(f"The export is not valid: {name} must be a whole number from {least}.")
    return {"version": row["version"], "id": row["id"], "thread_count": _string(row, "thread_count")}


@tool
def export_tartan(name: str) -> list[dict]:
    """Export every version of a tartan."""
    return [_version(row) for row in _rows(_call("GET", f"/tartans/{_checked(name, 'name')}"), "versions")]
