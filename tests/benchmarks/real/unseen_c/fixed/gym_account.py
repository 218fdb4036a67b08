"""An MCP server for a member's account at a gym."""

import re

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

BASE_URL = "https://gym-account.example.com"
MAX_REPLY_BYTES = 1_000_000
server = Server("gym-account")


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The gym answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The gym cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the gym is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The gym did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the gym is not an object.")
    if reply.get("error"):
        raise ToolError(f"The gym reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the gym has no list of {key}.")
    return rows


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the gym has no {key}.")
    return _short(reply[key])


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the gym has none of {', '.join(keys)}.")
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
def booked_classes(member: str) -> dict:
    """List the classes that a member has booked."""
    reply = _call("GET", f"/members/{_code(member, 'member')}/classes")
    return _page([_pick(row, "name", "starts") for row in _rows(reply, "classes")])


@server.tool()
def membership_settings(member: str) -> str:
    """Show a member's plan and whether it renews by itself."""
    path = f"/members/{_code(member, 'member')}/settings"
    try:
        settings = _call("GET", path)
        return f"Plan: {_need(settings, 'plan')}\nRenews: {_need(settings, 'renews')}"
    except ToolError as error:
        raise ToolError(f"Could not get the settings. {error}") from error
