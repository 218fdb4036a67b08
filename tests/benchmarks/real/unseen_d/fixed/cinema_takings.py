"""Report on a cinema's takings."""

import re
from typing import Literal

import requests

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("cinema-takings")
BASE_URL = "http://127.0.0.1:9/boxoffice"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the box office failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The box office's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The box office did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The box office's reply is not an object.")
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


@server.tool()
def takings(film_id: str, by: Literal["day", "screen", "seat_row"] = "day") -> list[dict]:
    """Get a film's sales figures for the past week, broken down by day, screen or row of seats."""
    measures = ["admissions", "gross", "concessions", "refunds"]
    groups = [by]
    if by == "seat_row":
        # The service refuses rows unless they come with their screen.
        groups.insert(0, "screen")
    query = {"measures": ",".join(measures), "by": ",".join(groups)}
    return _rows(_call("GET", f"/films/{_checked(film_id, 'film_id')}/takings", params=query), "rows")


@server.tool()
def list_films() -> list[dict]:
    """List the id and name of every film now showing."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/films"), "films")]


if __name__ == "__main__":
    server.run()
