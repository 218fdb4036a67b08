"""Rate the fields on which ploughing matches are held."""

import re
from typing import Annotated

import httpx
from pydantic import Field

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("ploughing-rankings")
BASE_URL = "http://127.0.0.1:9/ploughing"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the archive was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the archive is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the archive is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the archive is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the archive failed: {error!r}") from error


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the archive has no list of {key}.")
    return rows


@server.tool()
def soil_difficulty(year: Annotated[int, Field(ge=1990, le=2100)], field_id: str) -> dict:
    """Rate a field from 1 to 10. If that year's ratings are not published, gives 5 and sets is_fallback."""
    _checked(field_id, "field_id")
    response = _send("GET", f"/field_ratings/by_match_{year}.json")
    if response.status_code == 404:
        return {"rating": 5, "is_fallback": True}
    for row in _rows(_decoded(response), "fields"):
        if row.get("id") == field_id:
            return {"rating": row.get("rating"), "is_fallback": False}
    raise ToolError("There is no such field in that year's ratings.")


if __name__ == "__main__":
    server.run()
