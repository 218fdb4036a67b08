"""List the deckchairs on a pier."""

from typing import Annotated

import httpx
from pydantic import Field

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("deckchair-stock")
BASE_URL = "http://127.0.0.1:9/deckchair"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the pier was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the pier is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the pier is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the pier is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the pier failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the pier has no list of {key}.")
    return rows


@server.tool()
def list_deckchairs(
    limit: Annotated[int, Field(ge=1, le=100)] = 50, offset: Annotated[int, Field(ge=0, le=10**6)] = 0
) -> dict:
    """List deckchairs."""
    reply = _call("GET", "/deckchairs", params={"limit": limit, "offset": offset, "sort": "id"})
    rows = _rows(reply, "rows")
    return {"count": len(rows), "deckchairs": rows}


if __name__ == "__main__":
    server.run()
