"""Read the epitaphs in a churchyard survey."""

import json
import re
from typing import Annotated

import requests
from pydantic import Field

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("epitaph-lines")
BASE_URL = "http://127.0.0.1:9/epitaph"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the survey was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the survey is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the survey is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the survey is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the survey failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the survey has no list of {key}.")
    return rows


def _paged(path: str, key: str, offset: int) -> dict:
    reply = _call("GET", path, params={"offset": offset, "count": 20})
    try:
        reply = json.loads(reply)
        return {"offset": offset, "items": _rows(reply, key)}
    except (TypeError, ValueError) as error:
        return {"error": f"The page could not be read: {error}"}


@server.tool()
def list_epitaphs(offset: Annotated[int, Field(ge=0, le=10_000)] = 0) -> dict:
    """List up to 20 epitaphs, from an offset."""
    return _paged("/epitaphs", "epitaphs", offset)


@server.tool()
def get_grave(grave_id: str) -> dict:
    """Get what is known of a grave."""
    return _call("GET", f"/graves/{_checked(grave_id, 'grave_id')}")


if __name__ == "__main__":
    server.run()
