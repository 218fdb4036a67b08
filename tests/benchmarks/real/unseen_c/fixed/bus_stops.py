"""An MCP server for the departures at bus stops."""

import re

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

BASE_URL = "https://bus-stops.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The bus company answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The bus company cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the bus company is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The bus company did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the bus company is not an object.")
    if reply.get("error"):
        raise ToolError(f"The bus company reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the bus company has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the bus company has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _without_null(field: dict) -> dict:
    choices = [choice for choice in field.get("anyOf", []) if choice != {"type": "null"}]
    if len(choices) != 1:
        return field
    rest = {key: value for key, value in field.items() if key not in {"anyOf", "default"}}
    return {**rest, **choices[0], "nullable": True}


class PortableServer(Server):
    async def list_tools(self):
        listed = []
        for entry in await super().list_tools():
            data = entry.model_dump(by_alias=True)
            fields = data["inputSchema"].get("properties", {})
            fields.update({name: _without_null(field) for name, field in fields.items()})
            listed.append(type(entry).model_validate(data))
        return listed


server = PortableServer("bus-stops")


@server.tool()
def find_stops(street: str) -> dict:
    """List the stops on a street."""
    reply = _call("GET", "/stops", params={"street": _text(street, "street")})
    return _page([_pick(row, "stop", "name") for row in _rows(reply, "stops")])


@server.tool()
def next_buses(stop: str, route: str | None = None) -> dict:
    """List the next departures from a stop, on one route or on all."""
    params = {} if route is None else {"route": _code(route, "route")}
    reply = _call("GET", f"/stops/{_code(stop, 'stop')}/departures", params=params)
    return _page([_pick(row, "route", "leaves") for row in _rows(reply, "departures")])
