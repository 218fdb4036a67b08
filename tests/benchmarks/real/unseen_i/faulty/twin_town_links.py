"""Follow the links on the pages of a directory of twinned towns."""

import re

import requests

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("twin-town-links")
BASE_URL = "http://127.0.0.1:9/twin"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the directory was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the directory is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the directory is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the directory is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the directory failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the directory has no list of {key}.")
    return rows


def _string(record: dict, key: str) -> str:
    if not isinstance(record.get(key), str):
        raise ToolError(f"The reply from the directory has no {key}.")
    return record[key]


def _label(link: dict) -> str | None:
    label = " ".join(_string(link, "label").split())
    return label if re.search(r"[A-Za-z0-9]", label) else None


@server.tool()
def town_links(town_id: str) -> list[dict]:
    """List the links on a town's page, except those whose label has no letter or digit."""
    links = _rows(_call("GET", f"/towns/{_checked(town_id, 'town_id')}"), "links")
    return [{"label": label, "target": _string(link, "target")} for link in links if (label := _label(link))]


if __name__ == "__main__":
    server.run()
