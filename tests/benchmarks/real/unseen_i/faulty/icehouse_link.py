"""Check on the controller of an ice house."""

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("icehouse-link")
BASE_URL = "http://127.0.0.1:9/icehouse"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the ice house was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the ice house is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the ice house is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the ice house is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the ice house failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the ice house has no list of {key}.")
    return rows


class Link:
    def __init__(self):
        self.greeting = _call("GET", "/hello")

    def chambers(self) -> list[dict]:
        return _rows(_call("GET", "/chambers"), "chambers")


@server.tool()
def check_link() -> dict:
    """Say whether the controller can be reached."""
    try:
        link = Link()
        return {"status": "success", "connected": link.connected}
    except Exception as error:
        return {"status": "error", "connected": False, "error": str(error)}


@server.tool()
def list_chambers() -> list[dict]:
    """List the chambers with their temperatures."""
    return Link().chambers()


if __name__ == "__main__":
    server.run()
