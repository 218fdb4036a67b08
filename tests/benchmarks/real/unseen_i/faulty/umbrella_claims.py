"""Search the claims for lost umbrellas."""

import re
from typing import Annotated

import requests
from pydantic import Field

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("umbrella-claims")
BASE_URL = "http://127.0.0.1:9/umbrella"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(
            f"The reply from the lost property office was {response.status_code} {response.text[:300]}"
        )
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the lost property office is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the lost property office is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the lost property office is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the lost property office failed: {error!r}") from error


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
        raise ToolError(f"The reply from the lost property office has no list of {key}.")
    return rows


@server.tool()
def search_claims(words: str, page: Annotated[int, Field(ge=1, le=1000)] = 1) -> list[dict]:
    """Search the claims, 25 to a page."""
    params = {"query": _text(words, "words"), "page": page, "per_page": 25, "expand": True}
    return _rows(_call("GET", "/claims/search", params=params), "claims")


if __name__ == "__main__":
    server.run()
