"""Read the statistics of a wind farm's turbines."""

import re

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("turbine-output")
BASE_URL = "http://127.0.0.1:9/farm"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the wind farm failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The wind farm's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The wind farm did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The wind farm's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _field(reply: dict, key: str, kind: type):
    if not isinstance(reply.get(key), kind):
        raise ToolError(f"The service's reply has no usable {key}.")
    return reply[key]


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _columns(generation: int) -> dict[str, str]:
    # The columns were renamed in the fourth generation of controllers.
    if generation >= 4:
        return {"total": "total_active_kw", "mean": "mean_active_kw", "spread": "spread_active_kw"}
    return {"total": "total_kw", "mean": "mean_kw", "spread": "spread_active_kw"}


@server.tool()
def output_statistics(turbine_id: str) -> dict:
    """Get the total, mean and spread of a turbine's output today."""
    path = f"/turbines/{_checked(turbine_id, 'turbine_id')}"
    columns = _columns(_field(_call("GET", path), "generation", int))
    reply = _call("GET", f"{path}/statistics", params={"columns": ",".join(columns.values())})
    return {label: _field(reply, column, int | float) for label, column in columns.items()}


@server.tool()
def list_turbines() -> list[dict]:
    """List the id and name of every turbine."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/turbines"), "turbines")
    ]


if __name__ == "__main__":
    server.run()
