"""Read the footfall counters of a high street."""

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/footfall"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the counting service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The counting service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The counting service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The counting service's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@tool
def daily_footfall(site: str) -> list[dict]:
    """Get the number of passers-by at a site on each of the past seven days."""
    query = {"site": _text(site, "site"), "days": 7}
    return _rows(_call("GET", "/counts", params=query), "days")


@tool
def list_sites() -> list[dict]:
    """List the id and name of every site with a counter."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/sites"), "sites")]
