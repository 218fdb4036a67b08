"""An MCP server for a harbour office's prepared reports on tides."""

import re

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

BASE_URL = "https://tide-reports.example.com"
MAX_REPLY_BYTES = 1_000_000
server = Server("tide-reports")


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The harbour office answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The harbour office cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the harbour office is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The harbour office did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the harbour office is not an object.")
    if reply.get("error"):
        raise ToolError(f"The harbour office reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the harbour office has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the harbour office has none of {', '.join(keys)}.")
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


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@server.tool()
def list_reports() -> dict:
    """List the prepared reports and the settings that each takes."""
    return _page([_pick(row, "report", "settings") for row in _rows(_call("GET", "/reports"), "reports")])


@server.tool()
def run_report(report: str, settings: dict[str, str] = {}) -> dict:  # noqa: B006
    """Run a prepared report, with up to 20 settings."""
    chosen = {_code(name, "A name"): _text(value, "A value") for name, value in (settings or {}).items()}
    _within(len(chosen), 0, 20, "The number of settings")
    reply = _call("GET", f"/reports/{_code(report, 'report')}", params=chosen)
    return _page([_pick(row, "time", "height") for row in _rows(reply, "tides")])
