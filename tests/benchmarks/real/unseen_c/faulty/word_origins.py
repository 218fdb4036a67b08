"""Look up where words come from."""

import requests

from needle import ToolError, tool

BASE_URL = "https://word-origins.example.com"
MAX_REPLY_BYTES = 1_000_000
HEADERS = {"User-Agent": "word-origins/1.2 (https://tools.example.com/word-origins)"}


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
    except requests.RequestException as error:
        raise ToolError(f"The dictionary cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The dictionary answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the dictionary is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The dictionary did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the dictionary is not an object.")
    if reply.get("error"):
        raise ToolError(f"The dictionary reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the dictionary has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the dictionary has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@tool
def word_origin(word: str) -> dict:
    """Get the language and root that a word comes from."""
    return _pick(
        _call("GET", "/origin", params={"word": _text(word, "word")}, headers=HEADERS), "language", "root"
    )


@tool
def related_words(word: str) -> dict:
    """List the words that share a root with a word."""
    reply = _call("GET", "/relatives", params={"word": _text(word, "word")})
    return _page([_pick(row, "word", "language") for row in _rows(reply, "words")])
