"""Collect proverbs and find them again."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

from needle import ToolError, tool

SCHEMA = "CREATE TABLE IF NOT EXISTS proverbs (wording TEXT PRIMARY KEY)"


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@contextmanager
def _database():
    folder = Path.home() / ".proverb_finder"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "data.db", timeout=10)) as db, db:
            db.executescript(SCHEMA)
            yield db
    except (OSError, sqlite3.Error) as error:
        raise ToolError(f"The collection could not be used: {error}") from error


@tool
def keep_proverb(wording: str) -> str:
    """Add a proverb to the collection, unless it is there already."""
    with _database() as db:
        db.execute("INSERT OR IGNORE INTO proverbs VALUES (?)", (_text(wording, "wording"),))
    return "The proverb is in the collection."


@tool
def find_proverbs(phrase: str) -> list[str]:
    """List the newest 30 proverbs that contain a phrase exactly."""
    with _database() as db:
        rows = db.execute(
            "SELECT wording FROM proverbs WHERE instr(wording, ?) ORDER BY rowid DESC LIMIT 30",
            (_text(phrase, "phrase"),),
        ).fetchall()
    return [wording for (wording,) in rows]
