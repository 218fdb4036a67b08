"""List the sources of water in a survey."""

from enum import Enum

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/spring"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the survey was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the survey is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the survey is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the survey is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the survey failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the survey has no list of {key}.")
    return rows


class Kind(Enum):
    WELL = "well"
    SPRING = "spring"
    BOREHOLE = "borehole"


@tool
def list_sources(kind: str | None = None) -> list[dict]:
    """List the sources, optionally of one kind: well, spring or borehole."""
    params = {}
    if kind is not None:
        try:
            params["kind"] = Kind[kind.upper()].value
        except KeyError:
            raise ToolError("That is not a kind of source.") from None
    return _rows(_call("GET", "/sources", params=params), "sources")
