"""An MCP server that spells numbers in Morse code for a signal lamp."""

import re

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

DIGITS = ["-----", ".----", "..---", "...--", "....-", ".....", "-....", "--...", "---..", "----."]
SIGNALS = {"distress": "...---...", "wait": ".-...", "end": ".-.-."}
EXTRA_RULES = {"to_morse": {"oneOf": [{"required": ["number"]}, {"required": ["signal"]}]}}


class RuledServer(Server):
    """Adds to the schemas what the signatures cannot say."""

    async def list_tools(self):
        listed = []
        for entry in await super().list_tools():
            data = entry.model_dump(by_alias=True)
            data["inputSchema"].update(EXTRA_RULES.get(entry.name, {}))
            listed.append(type(entry).model_validate(data))
        return listed


server = RuledServer("morse-lamp")


@server.tool()
def list_signals() -> list[str]:
    """List the names of the standard signals."""
    return list(SIGNALS)


@server.tool()
def to_morse(number: str = "", signal: str = "") -> str:
    """Spell either a number of up to 20 digits or a standard signal (distress, wait, end)."""
    if bool(number) == bool(signal):
        raise ToolError("Give exactly one of number and signal.")
    if signal:
        if signal not in SIGNALS:
            raise ToolError(f"signal must be one of {', '.join(SIGNALS)}.")
        return SIGNALS[signal]
    if not re.fullmatch(r"[0-9]{1,20}", number):
        raise ToolError("number must be 1 to 20 digits.")
    return " ".join(DIGITS[int(digit)] for digit in number)
