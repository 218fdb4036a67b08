"""An MCP server for an index of folk tales."""

import re

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

BASE_URL = "https://folk-tales.example.com"
MAX_REPLY_BYTES = 1_000_000
server = Server("folk-tales")


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The tale index answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The tale index cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the tale index is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The tale index did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the tale index is not an object.")
    if reply.get("error"):
        raise ToolError(f"The tale index reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the tale index has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the tale index has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@server.tool()
def list_tales(region: str, motif: str = "", count: int = 10) -> list[dict]:
    """List up to 40 tales of a region, with any motif unless one is given."""
    params = {"region": _text(region, "region"), "count": _within(count, 1, 40, "count")}
    if motif:
        params["motif"] = _text(motif, "motif")
    return [
        _pick(row, "tale", "title") for row in _rows(_call("GET", "/tales", params=params), "tales")[:count]
    ]


@server.tool()
def tale_summary(tale: str) -> dict:
    """Get a tale's title and a short summary."""
    return _pick(_call("GET", f"/tales/{_code(tale, 'tale')}"), "title", "summary")
