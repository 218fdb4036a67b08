"""List the clubs of a croquet association."""

import requests

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("croquet-clubs")
BASE_URL = "http://127.0.0.1:9/croquet"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the association was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the association is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the association is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the association is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the association failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the association has no list of {key}.")
    return rows


def _badge(club: dict):
    return club.get("badge", "")


@server.tool()
def list_clubs() -> list[dict]:
    """List the clubs, each with its id, name and the address of its badge, if it has one."""
    clubs = _rows(_call("GET", "/clubs"), "clubs")
    return [{"id": club.get("id"), "name": club.get("name"), "badge": _badge(club)} for club in clubs]


if __name__ == "__main__":
    server.run()
