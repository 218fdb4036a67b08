"""Lend a village hall's trestle tables."""

from typing import Annotated

import requests
from pydantic import Field

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("trestle-loans")
BASE_URL = "http://127.0.0.1:9/trestle"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the hall was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the hall is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the hall is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the hall is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the hall failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the hall has no list of {key}.")
    return rows


Id = Annotated[int, Field(ge=1, le=10**9)]


@server.tool()
def lend_trestle(trestle_id: Id, member_id: Id) -> dict:
    """Lend a trestle to a member."""
    return _call("POST", f"/trestles/{trestle_id}/loans", json={"lent_member": member_id})


@server.tool()
def list_loans(trestle_id: Id) -> list[dict]:
    """List the loans of a trestle."""
    return _rows(_call("GET", f"/trestles/{trestle_id}/loans"), "loans")


if __name__ == "__main__":
    server.run()
