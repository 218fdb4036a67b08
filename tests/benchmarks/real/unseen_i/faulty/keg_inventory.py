"""List the kegs in a brewery's cellar."""

from typing import Annotated, Literal

import httpx

from needle import Field, ToolError, tool

BASE_URL = "http://127.0.0.1:9/keg"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the cellar was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the cellar is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the cellar is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the cellar is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the cellar failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the cellar has no list of {key}.")
    return rows


@tool
def list_kegs(
    limit: Annotated[int, Field(ge=1, le=100)] = 50,
    offset: Annotated[int, Field(ge=0, le=10**6)] = 0,
    sort: Literal["id", "beer", "filled"] | None = None,
) -> dict:
    """List a page of kegs, with the total."""
    params = {"limit": limit, "offset": offset}
    if sort:
        params["sort"] = sort
    reply = _call("GET", "/kegs", params=params)
    return {"kegs": _rows(reply, "rows"), "total": reply.get("total")}
