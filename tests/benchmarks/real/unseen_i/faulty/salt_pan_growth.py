"""Follow the output of a salt works."""

from typing import Annotated, Literal

import httpx

from needle import Field, ToolError, tool

BASE_URL = "http://127.0.0.1:9/salt"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the salt works was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the salt works is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the salt works is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the salt works is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the salt works failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the salt works has no list of {key}.")
    return rows


SOURCES = {"harvest": "/logs/harvest", "stock": "/stores/history"}


@tool
def output_history(
    series: Literal["harvest", "stock"], days: Annotated[int, Field(ge=1, le=365)] = 30
) -> list[dict]:
    """List the daily figures of a series over the last few days."""
    probe = _send("GET", SOURCES["harvest"], params={"days": 1})
    if probe.status_code == 403:
        raise ToolError("History is not available to this account.")
    return _rows(_call("GET", SOURCES[series], params={"days": days}), "days")
