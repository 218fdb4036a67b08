"""Update the records of marquees for hire."""

import re

import requests
from pydantic import BaseModel, Field

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("marquee-assets")
BASE_URL = "http://127.0.0.1:9/marquee"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the hire firm was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the hire firm is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the hire firm is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the hire firm is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the hire firm failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


class Details(BaseModel):
    name: str | None = Field(None, max_length=100)
    poles: int | None = Field(None, ge=1, le=100)


@server.tool()
def update_marquee(
    marquee_id: str,
    details: Details | None = None,
) -> dict:
    """Change the details that are given and return the record. With no details, just return it."""
    path = f"/marquees/{_checked(marquee_id, 'marquee_id')}"
    changes = details.model_dump(exclude_none=True) if details else {}
    return _call("PATCH", path, json=changes) if changes else _call("GET", path)


if __name__ == "__main__":
    server.run()
