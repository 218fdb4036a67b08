"""Follow the figures of a cliff railway."""

from typing import Annotated

import requests
from pydantic import Field

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("funicular-trends")
BASE_URL = "http://127.0.0.1:9/funicular"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the railway was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the railway is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the railway is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the railway is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the railway failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the railway has no list of {key}.")
    return rows


PATHS = {"rider_volume": "/riders", "car_trips": "/trips", "water_ballast": "/ballast"}


@server.tool()
def weekly_trend(
    measure: Annotated[str, Field(description="The kind of measure.")],
    weeks: Annotated[int, Field(ge=1, le=52)] = 8,
) -> list[dict]:
    """List the weekly figures of a measure."""
    if measure not in PATHS:
        raise ToolError("That measure is not supported.")
    return _rows(_call("GET", PATHS[measure], params={"weeks": weeks}), "weeks")


if __name__ == "__main__":
    server.run()
