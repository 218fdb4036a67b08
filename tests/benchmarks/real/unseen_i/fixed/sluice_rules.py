"""List the rules by which a drainage board works its sluices."""

from typing import Literal

import httpx
from pydantic import BaseModel

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("sluice-rules")
BASE_URL = "http://127.0.0.1:9/sluice"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the drainage board was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the drainage board is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the drainage board is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the drainage board is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the drainage board failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the drainage board has no list of {key}.")
    return rows


def _string(record: dict, key: str) -> str:
    if not isinstance(record.get(key), str):
        raise ToolError(f"The reply from the drainage board has no {key}.")
    return record[key]


class Summary(BaseModel):
    name: str
    action: str | None


def _action(rule: dict):
    action = rule.get("action")
    if isinstance(action, dict):
        action = action.get("type")
    return action if isinstance(action, str) else None


@server.tool()
def list_rules(family: Literal["rain", "tide", "frost"]) -> list[Summary]:
    """List the rules of a family, each with its name and what it does."""
    rules = _rows(_call("GET", f"/rules/{family}"), "rules")
    return [Summary(name=_string(rule, "name"), action=_action(rule)) for rule in rules]


if __name__ == "__main__":
    server.run()
