"""Look up bobbin lace patterns."""

import re

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("lace-patterns")


PATTERNS = {
    "torchon/fan@1.0": {"bobbins": 24, "ground": "torchon"},
    "bucks/pea@2.1+r7": {"bobbins": 36, "ground": "point"},
    "honiton/rose@1.3": {"bobbins": 18, "ground": "none"},
}
REFERENCE = re.compile(r"[A-Za-z0-9_./@-]{1,100}")


@server.tool()
def list_patterns() -> list[str]:
    """List the exact reference of every pattern."""
    return sorted(PATTERNS)


@server.tool()
def get_pattern(reference: str) -> dict:
    """Get a pattern by a reference from list_patterns."""
    if not REFERENCE.fullmatch(reference):
        raise ToolError("That reference is malformed.")
    if reference not in PATTERNS:
        raise ToolError("There is no such pattern.")
    return dict(PATTERNS[reference])


if __name__ == "__main__":
    server.run()
