"""An MCP server that orders from a firewood merchant."""

import re
from enum import StrEnum

import requests

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

BASE_URL = "https://firewood-orders.example.com"
MAX_REPLY_BYTES = 1_000_000
server = Server("firewood-orders")


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
    except requests.RequestException as error:
        raise ToolError(f"The wood merchant cannot be reached ({type(error).__name__}).") from error
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The wood merchant answered with status {response.status_code}.")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the wood merchant is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The wood merchant did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the wood merchant is not an object.")
    if reply.get("error"):
        raise ToolError(f"The wood merchant reported an error: {str(reply['error'])[:200]}")
    return reply


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the wood merchant has no {key}.")
    return _short(reply[key])


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the wood merchant has none of {', '.join(keys)}.")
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


class Drying(StrEnum):
    AIR = "air"
    KILN = "kiln"


@server.tool()
def order_status(order: str) -> dict:
    """Get an order's state and day of delivery."""
    return _pick(_call("GET", f"/orders/{_code(order, 'order')}"), "state", "due")


@server.tool()
def order_firewood(crates: int, drying: Drying = Drying.AIR) -> dict:
    """Order 1 to 12 crates of logs. drying is air or kiln."""
    reply = _call(
        "POST", "/orders", json={"crates": _within(crates, 1, 12, "crates"), "drying": drying.value}
    )
    return {"order": _need(reply, "id")}
