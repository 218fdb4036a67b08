"""Search a regional film archive."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "https://film-archive.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
    except requests.RequestException as error:
        raise ToolError(f"The film archive cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The film archive answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the film archive is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The film archive did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the film archive is not an object.")
    if reply.get("error"):
        raise ToolError(f"The film archive reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the film archive has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the film archive has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _film(row: dict) -> dict:
    genres = row.get("genres") or []
    if not isinstance(genres, list):
        genres = [genres]
    return {**_pick(row, "reel", "title"), "genres": _short("; ".join(map(str, genres)))}


@tool
def search_films(words: str) -> dict:
    """Search the films by title, giving each one's reel and genres."""
    reply = _call("GET", "/films", params={"title": _text(words, "words")})
    return _page([_film(row) for row in _rows(reply, "films")])


@tool
def reel_condition(reel: str) -> dict:
    """Get a reel's gauge and condition."""
    return _pick(_call("GET", f"/reels/{_code(reel, 'reel')}"), "gauge", "condition")
