"""An MCP server for the silos of a grain store."""

import asyncio
import re

import requests

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

BASE_URL = "https://grain-silos.example.com"
MAX_REPLY_BYTES = 1_000_000
server = Server("grain-silos")


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
    except requests.RequestException as error:
        raise ToolError(f"The silo monitor cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The silo monitor answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the silo monitor is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The silo monitor did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the silo monitor is not an object.")
    if reply.get("error"):
        raise ToolError(f"The silo monitor reported an error: {str(reply['error'])[:200]}")
    return reply


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the silo monitor has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@server.tool()
def tonnes_to_bushels(tonnes: int) -> int:
    """Convert whole tonnes of wheat to bushels, rounded."""
    return round(_within(tonnes, 0, 1_000_000, "tonnes") * 36.744)


@server.tool()
async def silo_level(silo: str) -> dict:
    """Get a silo's crop and how many tonnes it holds."""
    path = f"/silos/{_code(silo, 'silo')}"
    reply = await asyncio.to_thread(_call, "GET", path)
    return _pick(reply, "crop", "tonnes")
