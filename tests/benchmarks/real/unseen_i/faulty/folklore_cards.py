"""Keep index cards on folklore that link to one another."""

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

server = Server("folklore-cards")
SCHEMA = "CREATE TABLE IF NOT EXISTS cards (title TEXT PRIMARY KEY, body TEXT)"


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _run(statement: str, values: tuple = ()) -> list[tuple]:
    try:
        with (
            closing(sqlite3.connect(Path.home() / ".folklore_cards.db", timeout=5)) as connection,
            connection,
        ):
            connection.execute(SCHEMA)
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise ToolError(f"The database could not be used: {error}") from error


LINK = r"\[\[([^\[\]]+)\]\]"


@server.tool()
def write_card(title: str, body: str) -> str:
    """Write a card, in place of any with the same title."""
    _run("INSERT OR REPLACE INTO cards VALUES (?, ?)", (_text(title, "title"), _text(body, "body", 4000)))
    return "Written."


@server.tool()
def card_links(title: str) -> list[dict]:
    """List every [[link]] on a card. A line "- kind [[Target]]" names a kind; others are "mentions"."""
    rows = _run("SELECT body FROM cards WHERE title = ?", (_text(title, "title"),))
    if not rows:
        raise ToolError("There is no such card.")
    links = []
    for line in rows[0][0].split("\n"):
        if typed := re.match(r"- (\w+) " + LINK, line.strip()):
            links.append({"kind": typed[1], "target": typed[2]})
        else:
            links += [{"kind": "mentions", "target": target} for target in re.findall(LINK, line)]
    return links


if __name__ == "__main__":
    server.run()
