"""Set how a tower clock chimes."""

import re
from typing import Literal

import httpx
from typing_extensions import TypedDict

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("belfry-modes")
BASE_URL = "http://127.0.0.1:9/belfry"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the tower was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the tower is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the tower is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the tower is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the tower failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


Mode = Literal["quarters", "hours", "silent"]


class Setting(TypedDict):
    tower: str
    mode: str


@server.tool()
def set_chime_mode(tower: str, mode: Mode) -> Setting:
    """Set when a tower's clock chimes."""
    reply = _call("PUT", f"/towers/{_checked(tower, 'tower')}/mode", json={"mode": mode})
    return {**reply, "tower": tower}


if __name__ == "__main__":
    server.run()
