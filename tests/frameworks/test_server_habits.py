"""Faults that only a tool on an MCP server can have."""

import pytest

SERVER = '''
import json
from urllib.request import urlopen

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("harbour")

def _depth():
    try:
        with urlopen("http://127.0.0.1:9/depth", timeout=5) as reply:
            return str(json.load(reply)["metres"])
    except OSError as error:
        raise ToolError(f"The gauge failed: {error}")

@server.tool()
def marked() -> str:
    """Give the depth."""
    return _depth()

@server.tool()
def unmarked() -> str:
    """Give the depth."""
    try:
        return _depth()
    except ToolError as error:
        return f"Error: {error}"

@server.tool()
def noisy(berth: str = None) -> str:
    """Greet a berth."""
    print("hello")
    return "Hello."
'''


def test_unmarked_errors_prints_and_null_defaults(pytester, run_needle):
    pytest.importorskip("mcp")
    pytester.makepyfile(harbour=SERVER)
    run = run_needle("--needle-tools=harbour", "--needle-calls=20")
    rules = {tool["name"]: {each["rule"] for each in tool["findings"]} for tool in run.report["tools"]}
    assert "hidden-failure" in rules["unmarked"] - rules["marked"]
    # Version 2 of the SDK diverts a print, but this server may also run on version 1.
    assert {"stdout", "null-default"} <= rules["noisy"]
