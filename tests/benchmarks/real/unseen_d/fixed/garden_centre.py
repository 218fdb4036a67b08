"""Search a garden centre's catalogue."""

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/centre"
MAX_REPLY_BYTES = 40_000
DEPARTMENTS = ("plants", "pots")


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the catalogue failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The catalogue's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The catalogue did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The catalogue's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _field(reply: dict, key: str, kind: type):
    if not isinstance(reply.get(key), kind):
        raise ToolError(f"The service's reply has no usable {key}.")
    return reply[key]


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _page(department: str, words: str, size: int) -> dict:
    return _call("GET", f"/{department}", params={"q": _text(words, "words"), "size": size})


@tool
def search_everything(words: str) -> dict[str, list[dict]]:
    """Search every department, and give a list of the five best matches in each."""
    return {name: _rows(_page(name, words, 5), "matches") for name in DEPARTMENTS}


@tool
def count_plants(words: str) -> int:
    """Count the plants that match some words."""
    return _field(_page("plants", words, 1), "total", int)
