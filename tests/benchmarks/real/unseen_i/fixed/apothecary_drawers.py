"""Describe the drawers of an apothecary's cabinet."""

import re
from typing import Any

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("apothecary-drawers")
BASE_URL = "http://127.0.0.1:9/apothecary"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the museum was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the museum is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the museum is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the museum is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the museum failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the museum has no list of {key}.")
    return rows


@server.tool()
def drawer_details(cabinet_id: str) -> dict[str, Any]:
    """Describe each drawer of a cabinet."""
    drawers = _rows(_call("GET", f"/cabinets/{_checked(cabinet_id, 'cabinet_id')}"), "drawers")
    return {"cabinet": cabinet_id, "drawers": drawers}


@server.tool()
def list_cabinets() -> list[dict]:
    """List the cabinets."""
    return _rows(_call("GET", "/cabinets"), "cabinets")


if __name__ == "__main__":
    server.run()
