"""Search a directory of podcasts."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "https://podcast-search.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
    except requests.RequestException as error:
        raise ToolError(f"The podcast directory cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The podcast directory answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the podcast directory is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The podcast directory did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the podcast directory is not an object.")
    if reply.get("error"):
        raise ToolError(f"The podcast directory reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the podcast directory has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the podcast directory has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@tool
def search_episodes(topic: str, limit: int = 10) -> list[dict]:
    """Find episodes on a topic, at most 40."""
    params = {"q": _text(topic, "topic"), "count": _within(limit, 1, 40, "limit")}
    reply = _call("GET", "/episodes", params={**params, "order": "match"})
    return [_pick(row, "episode", "title") for row in _rows(reply, "episodes")[:limit]]


@tool
def get_episode(episode: str) -> dict:
    """Get an episode's title, show and length."""
    return _pick(_call("GET", f"/episodes/{_code(episode, 'episode')}"), "title", "show", "minutes")
