"""Collect riddles in any language."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("riddle-search")
SCHEMA = "CREATE TABLE IF NOT EXISTS riddles (body TEXT)"


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _run(statement: str, values: tuple = ()) -> list[tuple]:
    try:
        with closing(sqlite3.connect(Path.home() / ".riddle_search.db", timeout=5)) as connection, connection:
            connection.execute(SCHEMA)
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise ToolError(f"The database could not be used: {error}") from error


@server.tool()
def add_riddle(riddle: str) -> str:
    """Add a riddle to the collection."""
    _run("INSERT INTO riddles VALUES (?)", (_text(riddle, "riddle", 500),))
    return "Added."


@server.tool()
def search_riddles(query: str) -> list[str]:
    """Find up to 20 riddles that suit a query."""
    query = _text(query, "query").casefold()
    riddles = [body for (body,) in _run("SELECT body FROM riddles ORDER BY rowid")]
    found = [body for body in riddles if all(word in body.casefold() for word in query.split())]
    words = re.findall(r"[^\W_]+", query)
    if not found and len(words) >= 3:
        found = [body for body in riddles if any(word in body.casefold() for word in words)]
    return found[:20]


if __name__ == "__main__":
    server.run()
