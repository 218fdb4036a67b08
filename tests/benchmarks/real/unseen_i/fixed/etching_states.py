"""List the states through which an etching went."""

import re

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("etching-states")
BASE_URL = "http://127.0.0.1:9/etching"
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


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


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
def list_plates(studio: str, series: str) -> list[dict]:
    """List the plates in a studio's series."""
    params = {"studio": _checked(studio, "studio"), "series": _checked(series, "series")}
    return _rows(_call("GET", "/plates", params=params), "plates")


@server.tool()
def list_states(plate: str, studio: str | None = None, series: str | None = None) -> list[dict]:
    """List the states of a plate, named as "studio/series/plate" or by a short name, studio and series."""
    _text(plate, "plate")
    if "/" not in plate and studio is not None and series is not None:
        plate = f"{_checked(studio, 'studio')}/{_checked(series, 'series')}/{plate}"
    return _rows(_call("GET", "/states", params={"plate": plate}), "states")


if __name__ == "__main__":
    server.run()
