"""A stud book of horses and their dams."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

from needle import ToolError, tool

SCHEMA = "CREATE TABLE IF NOT EXISTS horses (name TEXT PRIMARY KEY, dam TEXT)"


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@contextmanager
def _database():
    folder = Path.home() / ".stud_book"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "data.db", timeout=10)) as db, db:
            db.executescript(SCHEMA)
            yield db
    except (OSError, sqlite3.Error) as error:
        raise ToolError(f"The stud book could not be used: {error}") from error


@tool
def register_horse(name: str, dam: str) -> str:
    """Enter a new horse with the name of its dam."""
    with _database() as db:
        added = db.execute(
            "INSERT OR IGNORE INTO horses VALUES (?, ?)", (_text(name, "name"), _text(dam, "dam"))
        ).rowcount
    if not added:
        raise ToolError(f"{name} is registered already.")
    return f"Registered {name}."


@tool
def find_horses(names: list[str]) -> dict:
    """Look up 1 to 20 horses by their exact names, with their dams."""
    _within(len(names), 1, 20, "The number of names")
    marks = ", ".join("?" * len(names))
    with _database() as db:
        rows = db.execute(
            f"SELECT name, dam FROM horses WHERE name IN ({marks}) ORDER BY name",
            [_text(name, "A name") for name in names],
        ).fetchall()
    horses = []
    for name, dam in rows:
        horses.append({"name": name, "dam": dam})
    return {"horses": horses, "dams": sorted({horse["dam"] for horse in horses})}
