"""Show the fixtures of a twelve-week skittles league."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/skittles"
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
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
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
def team_fixtures(team_id: str) -> dict:
    """Get a team's fixtures and its rest week, which is null if not known."""
    fixtures = _rows(_call("GET", f"/teams/{_checked(team_id, 'team_id')}/fixtures"), "fixtures")
    weeks = [fixture.get("week") for fixture in fixtures]
    free = [week for week in range(1, 13) if week not in weeks]
    rest = free[0] if len(free) == 1 else None
    return {"fixtures": fixtures, "rest_week": rest}
