"""Look up the pledges in a pawnshop."""

import re
from typing import Annotated

import httpx

from needle import Field, ToolError, tool

BASE_URL = "http://127.0.0.1:9/pawn"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the shop was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the shop is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the shop is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the shop is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the shop failed: {error!r}") from error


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
        raise ToolError(f"The reply from the shop has no list of {key}.")
    return rows


@tool
def search_pledges(words: str) -> str:
    """Search the pledges. Use get_pledge for the details of one."""
    lines = []
    for pledge in _rows(_call("GET", "/pledges", params={"query": _text(words, "words")}), "pledges"):
        lines.append(f"Pledge #{pledge.get('number')}: {pledge.get('item')}")
        lines.append(f"  id: {pledge.get('id')}")
        lines.append(f"  state: {pledge.get('state')}")
    return "\n".join(lines) or "Nothing was found."


@tool
def get_pledge(pledge_id: Annotated[int, Field(ge=1, le=10**9)]) -> dict:
    """Get a pledge by its id."""
    return _call("GET", f"/pledges/{pledge_id}")
