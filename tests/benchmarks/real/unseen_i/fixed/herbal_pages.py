"""Keep the pages of a herbal and follow links between them."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from needle import ToolError, tool

SCHEMA = "CREATE TABLE IF NOT EXISTS pages (name TEXT PRIMARY KEY, body TEXT)"


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _run(statement: str, values: tuple = ()) -> list[tuple]:
    try:
        with closing(sqlite3.connect(Path.home() / ".herbal_pages.db", timeout=5)) as connection, connection:
            connection.execute(SCHEMA)
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise ToolError(f"The database could not be used: {error}") from error


@tool
def write_page(name: str, body: str) -> str:
    """Write a page, in place of any with the same name."""
    _run("INSERT OR REPLACE INTO pages VALUES (?, ?)", (_checked(name, "name"), _text(body, "body", 4000)))
    return "Written."


@tool
def follow_link(target: str) -> str:
    """Read the page that a link points to."""
    rows = _run("SELECT body FROM pages WHERE name = ?", (_checked(target, "target"),))
    if not rows:
        alias = target.lower().replace("_", "-")
        rows = _run("SELECT body FROM pages WHERE replace(lower(name), '_', '-') = ?", (alias,))
    if len(rows) != 1:
        raise ToolError("There is no such page.")
    return rows[0][0]
