"""List the benches of a shared darkroom."""

import re

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("darkroom-benches")
BASE_URL = "http://127.0.0.1:9/darkroom"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the darkroom was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the darkroom is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the darkroom is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the darkroom is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the darkroom failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the darkroom has no list of {key}.")
    return rows


def _reply_id(record: dict) -> str:
    value = record.get("id")
    if not isinstance(value, str | int) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", str(value)):
        raise ToolError("The reply from the darkroom has no usable id.")
    return str(value)


@server.tool()
def list_benches() -> list[dict]:
    """List the first 20 benches, each with its state and description."""
    benches = []
    for row in _rows(_call("GET", "/benches"), "benches")[:20]:
        bench = {"id": _reply_id(row), "state": row.get("state"), "description": row.get("description")}
        response = _send("GET", f"/benches/{bench['id']}")
        if response.status_code != 403:
            bench["enlarger"] = _decoded(response).get("enlarger")
        benches.append(bench)
    return benches


if __name__ == "__main__":
    server.run()
