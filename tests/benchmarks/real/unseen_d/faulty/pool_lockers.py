"""Look after the lockers of a swimming pool."""

import time

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/pool"
MAX_REPLY_BYTES = 40_000
_cache: dict[int, tuple[float, dict]] = {}


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the locker system failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The locker system's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The locker system did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The locker system's reply is not an object.")
    return reply


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@tool
def get_locker(number: int) -> dict:
    """Get the size and state of a locker, numbered from 1 to 400."""
    _between(number, 1, 400, "number")
    if number in _cache and time.monotonic() - _cache[number][0] < 300:
        return dict(_cache[number][1])
    reply = _call("GET", f"/lockers/{number}")
    locker = {"size": reply.get("size"), "state": reply.get("state")}
    _cache[number] = (time.monotonic(), dict(locker))
    return locker


@tool
def release_locker(number: int) -> str:
    """Unlock a locker, numbered from 1 to 400, and mark it as free."""
    _call("POST", f"/lockers/{_between(number, 1, 400, 'number')}/release")
    _cache.pop(number, None)
    return f"Locker {number} is free."
