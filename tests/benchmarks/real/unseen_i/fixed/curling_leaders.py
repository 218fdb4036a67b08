"""Show who leads a curling league."""

from typing import Annotated, Literal

import httpx

from needle import Field, ToolError, tool

BASE_URL = "http://127.0.0.1:9/curling"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the league was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the league is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the league is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the league is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the league failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the league has no list of {key}.")
    return rows


@tool
def season_leaders(
    season: Annotated[int, Field(ge=1990, le=2100)], measure: Literal["draws", "takeouts"]
) -> list[dict]:
    """List a season's leading players by one measure, best first."""
    leaders = _rows(_call("GET", f"/seasons/{season}/{measure}"), "leaders")
    return [
        {"rank": rank, "player": entry.get("player"), "value": entry.get("value")}
        for rank, entry in enumerate(leaders, 1)
    ]
