"""Set up the four channels of a fairground organ."""

import re
from typing import Annotated, Literal

from pydantic import Field

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("fairground-organ")


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


class Organ:
    def __init__(self):
        self.channels = [{"name": "", "rank": None} for _ in range(4)]

    def run(self, command: str, channel: int, value: str) -> dict:
        if command in ("rename",):
            if command == "rename":
                self._rename(channel, value)
            elif command == "load":
                self._load(channel, value)
            return dict(self.channels[channel])
        raise ToolError(f"Unknown command: {command}")

    def _rename(self, channel: int, name: str) -> None:
        self.channels[channel]["name"] = name


organ = Organ()
Channel = Annotated[int, Field(ge=0, le=3)]


@server.tool()
def name_channel(channel: Channel, name: str) -> dict:
    """Name a channel."""
    return organ.run("rename", channel, _text(name, "name"))


@server.tool()
def load_rank(channel: Channel, rank: Literal["piccolo", "violin", "trombone"]) -> dict:
    """Put a rank of pipes on a channel."""
    return organ.run("load", channel, rank)


if __name__ == "__main__":
    server.run()
