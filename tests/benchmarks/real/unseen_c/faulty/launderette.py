"""An MCP server for the machines of a launderette."""

import asyncio
import re
from contextlib import suppress

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

BASE_URL = "https://launderette.example.com"
MAX_REPLY_BYTES = 1_000_000
server = Server("launderette")


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The launderette answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The launderette cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the launderette is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The launderette did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the launderette is not an object.")
    if reply.get("error"):
        raise ToolError(f"The launderette reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the launderette has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the launderette has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


@server.tool()
def time_left(machine: str) -> dict:
    """Get the programme that a machine is running and the minutes left."""
    return _pick(_call("GET", f"/machines/{_code(machine, 'machine')}"), "programme", "minutes")


@server.tool()
async def list_machines(ctx=None) -> dict:
    """List the washers and dryers and whether each is free."""
    reply = await asyncio.to_thread(_call, "GET", "/machines")
    if ctx is not None:
        # Progress is a courtesy, and there is nobody to tell outside a client's request.
        with suppress(ValueError):
            await ctx.report_progress(1, 1)
    return _page([_pick(row, "machine", "kind", "free") for row in _rows(reply, "machines")])
