"""List the matches of a water polo league."""

import re
from typing import Annotated

import httpx

from needle import Field, ToolError, tool

BASE_URL = "http://127.0.0.1:9/water"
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


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the league has no list of {key}.")
    return rows


@tool
def season_matches(team_id: str, season: Annotated[int, Field(ge=1990, le=2100)]) -> list[dict]:
    """List a team's matches in a season."""
    params = {"season": season}
    return _rows(_call("GET", f"/teams/{_checked(team_id, 'team_id')}/matches", params=params), "matches")


@tool
def list_teams() -> list[dict]:
    """List the league's teams."""
    return _rows(_call("GET", "/teams"), "teams")
