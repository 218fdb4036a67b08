"""Read what brass bands and their players post."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/brass"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the site was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the site is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the site is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the site is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the site failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the site has no list of {key}.")
    return rows


def _posts(page: str) -> list[dict]:
    is_feed = page.endswith(("/activity", "/posts"))
    return _rows(_call("GET", "/render", params={"page": page, "scrolls": 10 if is_feed else 5}), "posts")


@tool
def player_posts(player_id: str) -> list[dict]:
    """List a player's recent posts."""
    return _posts(f"/players/{_checked(player_id, 'player_id')}/activity")


@tool
def band_posts(band_id: str) -> list[dict]:
    """List a band's recent posts."""
    return _posts(f"/bands/{_checked(band_id, 'band_id')}/posts")
