"""Describe the processes of a tannery."""

import re
from enum import Enum

import httpx
from pydantic import BaseModel, ValidationError

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("tannery-processes")
BASE_URL = "http://127.0.0.1:9/tannery"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the tannery was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the tannery is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the tannery is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the tannery is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the tannery failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _parsed(model, reply: dict):
    try:
        return model.model_validate(reply)
    except ValidationError as error:
        raise ToolError("The reply from the tannery is not in the expected form.") from error


class Kind(Enum):
    BARK = "bark"
    ALUM = "alum"


class Process(BaseModel):
    name: str
    days: int
    kind: Kind | None = None


@server.tool()
def describe_process(process_id: str) -> str:
    """Describe a process: its name, length and kind."""
    process = _parsed(Process, _call("GET", f"/processes/{_checked(process_id, 'process_id')}"))
    kind = process.kind.value
    return f"Name: {process.name}\nDays: {process.days}\nKind: {kind}"


if __name__ == "__main__":
    server.run()
