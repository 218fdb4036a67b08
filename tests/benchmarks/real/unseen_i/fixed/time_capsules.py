"""Keep the letters that go into time capsules."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from needle import ToolError, tool

SCHEMA = (
    "CREATE TABLE IF NOT EXISTS letters (capsule TEXT, name TEXT, body TEXT, PRIMARY KEY (capsule, name))"
)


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
        with closing(sqlite3.connect(Path.home() / ".time_capsules.db", timeout=5)) as connection, connection:
            connection.execute(SCHEMA)
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise ToolError(f"The database could not be used: {error}") from error


def _letters(capsule: str) -> dict[str, str]:
    return dict(_run("SELECT name, body FROM letters WHERE capsule = ?", (_checked(capsule, "capsule"),)))


@tool
def update_capsule(capsule: str, name: str, body: str) -> str:
    """Add a letter to a capsule, or update the letter of that name. A capsule holds 30."""
    letters = _letters(capsule)
    _checked(name, "name")
    if name not in letters and len(letters) >= 30:
        raise ToolError("The capsule is full.")
    _run("INSERT OR REPLACE INTO letters VALUES (?, ?, ?)", (capsule, name, _text(body, "body", 500)))
    return "Updated."


@tool
def read_capsule(capsule: str) -> dict[str, str]:
    """Read the letters in a capsule, by name."""
    return _letters(capsule)
