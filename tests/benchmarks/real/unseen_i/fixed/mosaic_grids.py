"""Plan a mosaic on a grid of tiles."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

from pydantic import Field

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("mosaic-grids")
SCHEMA = "CREATE TABLE IF NOT EXISTS tiles (y INTEGER, x INTEGER, colour TEXT, PRIMARY KEY (y, x))"


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _run(statement: str, values: tuple = ()) -> list[tuple]:
    try:
        with closing(sqlite3.connect(Path.home() / ".mosaic_grids.db", timeout=5)) as connection, connection:
            connection.execute(SCHEMA)
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise ToolError(f"The database could not be used: {error}") from error


Place = Annotated[int, Field(ge=1, le=20)]


@server.tool()
def lay_tile(row: Place, column: Place, colour: str) -> str:
    """Lay a tile, in place of any that is there."""
    _run("INSERT OR REPLACE INTO tiles VALUES (?, ?, ?)", (row, column, _text(colour, "colour", 30)))
    return "Laid."


@server.tool()
def read_grid() -> list[dict]:
    """List the tiles of the whole mosaic, row by row."""
    tiles = _run("SELECT y, x, colour FROM tiles ORDER BY y, x")
    return [{"row": y, "column": x, "colour": colour} for y, x, colour in tiles]


if __name__ == "__main__":
    server.run()
