"""Look up a dye works' baths."""

import re

import httpx
from pydantic import BaseModel, ValidationError

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("dye-baths")
BASE_URL = "http://127.0.0.1:9/dyeworks"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the dye works failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The dye works's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The dye works did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The dye works's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _parsed(model, reply: dict):
    try:
        return model.model_validate(reply)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise ToolError(f"The service's reply has an unexpected {place}.") from error


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


class Substance(BaseModel):
    id: str | None = None
    name: str


class Bath(BaseModel):
    shade: str
    minutes: int
    dyestuff: Substance | None = None
    mordant: Substance | None = None


@server.tool()
def get_bath(bath_id: str) -> dict:
    """Get a bath's shade, steeping time, dyestuff and mordant."""
    return _parsed(Bath, _call("GET", f"/baths/{_checked(bath_id, 'bath_id')}")).model_dump()


@server.tool()
def list_baths() -> list[dict]:
    """List the id and name of every bath."""
    return [{"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/baths"), "baths")]


if __name__ == "__main__":
    server.run()
