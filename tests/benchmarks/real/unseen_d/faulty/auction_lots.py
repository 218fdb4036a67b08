"""Browse the lots of an auction house."""

import re

import requests

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("auction-lots")
BASE_URL = "http://127.0.0.1:9/auctions"
MAX_REPLY_BYTES = 40_000
USUAL_PAGE = 10
LARGEST_PAGE = 100


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the auction house failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The auction house's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The auction house did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The auction house's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _size(limit: int) -> int:
    return limit if 0 < limit <= LARGEST_PAGE else USUAL_PAGE


@server.tool()
def list_lots(sale_id: str, limit: int = USUAL_PAGE, offset: int = 0) -> dict:
    """List a page of a sale's lots. A limit out of range is adjusted, and the one used is returned."""
    query = {"size": _size(limit), "skip": _between(offset, 0, 100_000, "offset")}
    reply = _call("GET", f"/sales/{_checked(sale_id, 'sale_id')}/lots", params=query)
    return {
        "lots": _rows(reply, "lots")[: query["size"]],
        "limit": query["size"],
        "total": reply.get("total"),
    }


@server.tool()
def list_sales() -> list[dict]:
    """List the id and name of every coming sale."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/sales"), "sales")]


if __name__ == "__main__":
    server.run()
