"""Find parts in a scaffolder's yards."""

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/stock"
MAX_REPLY_BYTES = 40_000
FIELDS = ("kind", "yard", "length")
SUFFIXES = ("not", "over", "under", "among")


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the stock system failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The stock system's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The stock system did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The stock system's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _filters(filters: dict[str, str]) -> dict[str, str]:
    _between(len(filters), 0, 10, "The number of filters")
    for name, value in filters.items():
        field, _, suffix = name.partition("__")
        if field not in FIELDS or (suffix and suffix not in SUFFIXES):
            raise ToolError(f"A filter is one of {FIELDS}, alone or with __ and one of {SUFFIXES}.")
        _text(value, "A filter's value")
    return filters


@tool
def find_parts(filters: dict[str, str]) -> list[dict]:
    """Find parts by kind, yard or length, as in {"kind": "tube", "length__over": "3"}."""
    return _rows(_call("GET", "/parts", params=_filters(filters)), "parts")


@tool
def list_yards() -> list[dict]:
    """List the id and name of every yard."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/yards"), "yards")]
