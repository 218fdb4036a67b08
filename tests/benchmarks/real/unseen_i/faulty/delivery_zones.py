"""Find which delivery zone a street is in."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/delivery"
MAX_REPLY_BYTES = 40_000


def _decoded(response, largest: int = MAX_REPLY_BYTES) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the depot was {response.status_code} {response.text[:300]}")
    if len(response.content) > largest:
        raise ToolError("The reply from the depot is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the depot is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the depot is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the depot failed: {error!r}") from error


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the depot has no list of {key}.")
    return rows


def _strings(record: dict, key: str) -> list[str]:
    values = record.get(key)
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ToolError(f"The reply from the depot has no list of {key}.")
    return values


@tool
def list_zones() -> list[dict]:
    """List the delivery zones with their streets. Use it to find the zone of a street."""
    reply = _decoded(_send("GET", "/zones"), largest=20_000_000)
    return _rows(reply, "zones")
