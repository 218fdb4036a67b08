"""An MCP server that estimates paint for a room."""

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


class ClosedServer(Server):
    """Tells clients that the tools take no arguments but those listed."""

    async def list_tools(self):
        listed = []
        for entry in await super().list_tools():
            data = entry.model_dump(by_alias=True)
            data["inputSchema"]["additionalProperties"] = False
            listed.append(type(entry).model_validate(data))
        return listed


server = ClosedServer("paint-estimates")


@server.tool()
def litres_needed(square_metres: int, coats: int = 2) -> float:
    """Estimate the litres of paint for a wall area, at 12 square metres a litre."""
    return round(_within(square_metres, 1, 10_000, "square_metres") * _within(coats, 1, 5, "coats") / 12, 1)


@server.tool()
def tins_needed(litres: int) -> int:
    """Work out how many five-litre tins hold an amount of paint."""
    return -(-_within(litres, 1, 10_000, "litres") // 5)
