"""Record what is picked in an orchard, and report on it."""

import re
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from needle import ToolError, tool

SCHEMA = "CREATE TABLE IF NOT EXISTS pickings (variety TEXT, kilos INTEGER)"


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@contextmanager
def _database():
    folder = Path.home() / ".orchard_pickings"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "data.db", timeout=10)) as db, db:
            db.executescript(SCHEMA)
            yield db
    except (OSError, sqlite3.Error) as error:
        raise ToolError(f"The database could not be used: {error}") from error


Column = Literal["variety", "kilos", "upper(variety)", "length(variety)"]
COLUMNS = ("variety", "kilos", "upper(variety)", "length(variety)")


def _view_name(columns: list[str]) -> str:
    return "report_" + re.sub(r"\W+", "_", "_".join(columns))


@tool
def record_picking(variety: str, kilos: int) -> str:
    """Record that 1 to 5,000 kilos of a variety were picked."""
    row = (_text(variety, "variety"), _between(kilos, 1, 5000, "kilos"))
    with _database() as db:
        db.execute("INSERT INTO pickings VALUES (?, ?)", row)
    return "Recorded."


@tool
def preview_report(columns: list[Column]) -> list[list]:
    """Show the first 20 rows of a report on the pickings, with one to four columns."""
    if not 1 <= len(columns) <= 4 or not set(columns) <= set(COLUMNS):
        raise ToolError(f"Give one to four columns from {COLUMNS}.")
    view = _view_name(columns)
    with _database() as db:
        db.execute(f"CREATE TEMP VIEW {view} AS SELECT {', '.join(columns)} FROM pickings ORDER BY rowid")
        return [list(row) for row in db.execute(f"SELECT * FROM {view} LIMIT 20")]
