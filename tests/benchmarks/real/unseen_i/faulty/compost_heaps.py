"""Keep track of compost heaps."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from mcp.types import ToolAnnotations

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("compost-heaps")
SCHEMA = "CREATE TABLE IF NOT EXISTS heaps (name TEXT PRIMARY KEY, bay TEXT)"


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _run(statement: str, values: tuple = ()) -> list[tuple]:
    try:
        with closing(sqlite3.connect(Path.home() / ".compost_heaps.db", timeout=5)) as connection, connection:
            connection.execute(SCHEMA)
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise ToolError(f"The database could not be used: {error}") from error


HINTS = {
    "add": ToolAnnotations(readOnlyHint=False),
    "list": ToolAnnotations(readOnlyHint=True, idempotentHint=True),
    "heap": ToolAnnotations(readOnlyHint=True, idempotentHint=True),
}


def hinted(function):
    return server.tool(annotations=HINTS[function.__name__.split("_")[0]])(function)


@hinted
def add_heap(name: str) -> str:
    """Add a heap, in no bay yet, unless it is there already."""
    _run("INSERT OR IGNORE INTO heaps VALUES (?, NULL)", (_text(name, "name", 60),))
    return "The heap is on the list."


@hinted
def list_heaps() -> list[dict]:
    """List the first 100 heaps by name, with their bays."""
    return [{"name": name, "bay": bay} for name, bay in _run("SELECT * FROM heaps ORDER BY name LIMIT 100")]


@hinted
def heap_regroup(bay: str) -> int:
    """Group all the heaps in one bay, and say how many there are."""
    return len(_run("UPDATE heaps SET bay = ? RETURNING name", (_text(bay, "bay", 60),)))


if __name__ == "__main__":
    server.run()
