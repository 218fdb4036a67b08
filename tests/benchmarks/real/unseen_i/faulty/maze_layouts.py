"""Export the layouts of hedge mazes."""

import re

import requests
from typing_extensions import TypedDict

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("maze-layouts")
BASE_URL = "http://127.0.0.1:9/maze"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the maze store was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the maze store is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the maze store is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the maze store is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the maze store failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


class Export(TypedDict):
    name: str
    layout: dict


@server.tool()
def export_maze(name: str) -> Export:
    """Export a maze with its layout."""
    layout = _call("GET", f"/mazes/{_checked(name, 'name')}").get("layout")
    if not isinstance(layout, str | dict):
        raise ToolError("The maze has no layout.")
    return {"name": name, "layout": layout}


if __name__ == "__main__":
    server.run()
