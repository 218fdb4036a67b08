"""Count the swans on a river."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/swan"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the census was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the census is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the census is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the census is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the census failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the census has no list of {key}.")
    return rows


current_key = ContextVar("current_key", default=None)


def _sign_in() -> None:
    current_key.set(os.environ.get("SWAN_KEY"))


def _get(path: str, **params) -> dict:
    key = current_key.get()
    if not key:
        raise ToolError("No key is set for the census.")
    return _call("GET", path, params=params, headers={"X-Key": key})


@tool
def list_rivers() -> list[dict]:
    """List the rivers in the census."""
    _sign_in()
    return _rows(_get("/rivers"), "rivers")


@tool
def count_swans(river_id: str) -> dict:
    """Count the adults and the cygnets on a river."""
    _checked(river_id, "river_id")
    _sign_in()
    with ThreadPoolExecutor(2) as pool:
        jobs = {age: pool.submit(_get, "/count", river=river_id, age=age) for age in ("adults", "cygnets")}
        return {age: job.result().get("count") for age, job in jobs.items()}
