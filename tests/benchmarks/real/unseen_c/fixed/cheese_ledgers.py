"""Inspect the ledgers of a cheese cave."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from needle import ToolError, tool

SCHEMA = """
CREATE TABLE IF NOT EXISTS wheels (id INTEGER PRIMARY KEY, cheese TEXT, shelf TEXT DEFAULT 'intake');
CREATE TABLE IF NOT EXISTS turnings (wheel INTEGER, day TEXT, brushed INTEGER DEFAULT 0);
"""


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@contextmanager
def _database():
    folder = Path.home() / ".cheese_ledgers"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "data.db", timeout=10)) as db, db:
            db.executescript(SCHEMA)
            yield db
    except (OSError, sqlite3.Error) as error:
        raise ToolError(f"The ledger file could not be used: {error}") from error


@tool
def add_wheel(cheese: str) -> int:
    """Enter a new wheel of cheese on the intake shelf and return its number."""
    with _database() as db:
        return db.execute("INSERT INTO wheels (cheese) VALUES (?)", (_text(cheese, "cheese"),)).lastrowid


@tool
def describe_ledger(ledger: Literal["wheels", "turnings"]) -> str:
    """Show a ledger's columns with their types and defaults, one to a line."""
    with _database() as db:
        rows = db.execute("SELECT name, type, dflt_value FROM pragma_table_info(?)", (ledger,)).fetchall()
    lines = [",".join("NULL" if cell is None else str(cell) for cell in row) for row in rows]
    return "\n".join(["column,type,default", *lines])
