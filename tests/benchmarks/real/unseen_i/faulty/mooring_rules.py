"""List a harbour's mooring rules."""

import re
from typing import Literal

import requests

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("mooring-rules")
BASE_URL = "http://127.0.0.1:9/mooring"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the harbour office was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the harbour office is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the harbour office is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the harbour office is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the harbour office failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the harbour office has no list of {key}.")
    return rows


@server.tool()
def list_rules(kind: Literal["access", "length", "stay"]) -> list[dict]:
    """List the mooring rules of one kind."""
    return _rows(_call("GET", f"/rules/{kind}"), "rules")


@server.tool()
def get_rule(rule_id: str) -> dict:
    """Get one rule."""
    return _call("GET", f"/rule/{_checked(rule_id, 'rule_id')}")


if __name__ == "__main__":
    server.run()
