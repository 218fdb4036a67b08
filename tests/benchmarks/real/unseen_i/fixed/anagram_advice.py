"""Ask a word store for anagrams."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/anagram"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the word store was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the word store is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the word store is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the word store is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the word store failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the word store has no list of {key}.")
    return rows


@tool
def suggest_anagrams(phrase: str) -> list[dict]:
    """Suggest anagrams of a phrase."""
    _text(phrase, "phrase")
    body = {"statement": "SELECT ANAGRAMS($phrase) AS found", "values": {"phrase": phrase}}
    return _rows(_call("POST", "/query", json=body), "rows")
