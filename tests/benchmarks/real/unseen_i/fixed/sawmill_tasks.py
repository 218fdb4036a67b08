"""See what a sawmill is cutting."""

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("sawmill-tasks")
BASE_URL = "http://127.0.0.1:9/sawmill"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the mill was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the mill is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the mill is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the mill is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the mill failed: {error!r}") from error


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the mill has no list of {key}.")
    return rows


SOURCES = ("/control/cuts", "/views/cuts")


def _available() -> bool:
    return any(_send("GET", source, params={"limit": 1}).status_code != 403 for source in SOURCES)


@server.tool()
def running_cuts() -> list[dict]:
    """List the cuts that are under way."""
    if not _available():
        raise ToolError("This account may not see the cuts.")
    for source in SOURCES:
        response = _send("GET", source)
        if response.status_code != 403:
            break
    return _rows(_decoded(response), "cuts")


if __name__ == "__main__":
    server.run()
