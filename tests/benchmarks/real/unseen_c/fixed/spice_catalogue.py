"""Browse a spice wholesaler's catalogue."""

import time

import requests

from needle import ToolError, tool

BASE_URL = "https://spice-catalogue.example.com"
MAX_REPLY_BYTES = 1_000_000
CACHE_SECONDS = 300
_cache = {}


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
    except requests.RequestException as error:
        raise ToolError(f"The wholesaler cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The wholesaler answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the wholesaler is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The wholesaler did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the wholesaler is not an object.")
    if reply.get("error"):
        raise ToolError(f"The wholesaler reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the wholesaler has no list of {key}.")
    return rows


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the wholesaler has no {key}.")
    return _short(reply[key])


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _fetch_names() -> list[str]:
    return [str(_need(row, "name")) for row in _rows(_call("GET", "/spices"), "spices")]


def _cached_names() -> list[str]:
    if not _cache or time.monotonic() - _cache["at"] > CACHE_SECONDS:
        _cache.update(names=_fetch_names(), at=time.monotonic())
    return _cache["names"]


@tool
def is_listed(name: str) -> bool:
    """Say whether the catalogue has a spice. The answer may be five minutes old."""
    return _text(name, "name").casefold() in {known.casefold() for known in _cached_names()}


@tool
def list_spices(offset: int = 0) -> dict:
    """List the names in the catalogue, 40 at a time from an offset."""
    _within(offset, 0, 1_000_000, "offset")
    return _page(_cached_names()[offset:])
