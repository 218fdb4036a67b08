"""Find stalls in a covered market."""

from typing import Literal
from urllib.parse import quote

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("market-stalls")
BASE_URL = "http://127.0.0.1:9/market"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the market office failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The market office's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The market office did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The market office's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _trade_path(trade: str) -> str:
    return "/trades/" + quote(_text(trade, "trade").lower().replace(" ", "-"), safe="")


@server.tool()
def busiest_stalls(trade: Literal["Fresh Fish", "Cut Flowers", "Hardware"]) -> list[dict]:
    """List the ten busiest stalls of a trade."""
    return _rows(_call("GET", f"{_trade_path(trade)}/busiest"), "stalls")[:10]


@server.tool()
def list_halls() -> list[dict]:
    """List the id and name of every hall of the market."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/halls"), "halls")]


if __name__ == "__main__":
    server.run()
