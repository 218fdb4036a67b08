"""Estimate passages along a canal."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

from needle import ToolError, tool

SCHEMA = """
CREATE TABLE IF NOT EXISTS locks (name TEXT PRIMARY KEY, minutes INTEGER);
INSERT OR IGNORE INTO locks VALUES ('Mill', 10), ('Tannery', 15), ('Summit', 20);
CREATE TEMP TABLE supposed (name TEXT);
"""


@contextmanager
def _database():
    folder = Path.home() / ".canal_passage"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "data.db", timeout=10)) as db, db:
            db.executescript(SCHEMA)
            yield db
    except (OSError, sqlite3.Error) as error:
        raise ToolError(f"The database could not be used: {error}") from error


def _suppose(db: sqlite3.Connection, locks: list[str]) -> None:
    known = {name for (name,) in db.execute("SELECT name FROM locks")}
    if not set(locks) <= known:
        raise ToolError("Every lock must be one that list_locks names.")
    db.executemany("INSERT INTO supposed VALUES (?)", [(lock,) for lock in set(locks)])


@tool
def list_locks() -> dict[str, int]:
    """List the canal's locks, with the minutes that each usually takes."""
    with _database() as db:
        return dict(db.execute("SELECT name, minutes FROM locks"))


@tool
def estimate_passage(single_handed: list[str] | None = None) -> dict:
    """Estimate the minutes spent in locks. Those supposed to be worked single-handed take twice as long."""
    with _database() as db:
        _suppose(db, single_handed or [])
    with _database() as db:
        (minutes,) = db.execute("SELECT SUM(minutes * (1 + (name IN supposed))) FROM locks").fetchone()
    return {"minutes": minutes}
