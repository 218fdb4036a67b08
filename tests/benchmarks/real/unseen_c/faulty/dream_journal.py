"""A journal of dreams, kept in notebooks."""

import json
import re
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

from needle import ToolError, tool

SCHEMA = """
CREATE TABLE IF NOT EXISTS dreams (id INTEGER PRIMARY KEY, notebook TEXT NOT NULL, account TEXT, moods TEXT)
"""
DEFAULT_NOTEBOOK = "bedside"


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@contextmanager
def _database():
    folder = Path.home() / ".dream_journal"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "data.db", timeout=10)) as db, db:
            db.executescript(SCHEMA)
            yield db
    except (OSError, sqlite3.Error) as error:
        raise ToolError(f"The journal could not be used: {error}") from error


def _store(account, notebook, moods) -> str:
    if len(moods or []) > 10:
        raise ToolError("A dream can have at most 10 moods.")
    row = (notebook, _text(account, "account"), json.dumps([_text(mood, "A mood") for mood in moods or []]))
    with _database() as db:
        db.execute("INSERT INTO dreams (notebook, account, moods) VALUES (?, ?, ?)", row)
    return f"Written in the notebook {notebook}."


@tool
def note_dream(account: str, moods: list[str] | None = None) -> str:
    """Write a dream in the default notebook, bedside."""
    return _store(account, moods, DEFAULT_NOTEBOOK)


@tool
def note_dream_in(notebook: str, account: str, moods: list[str] | None = None) -> str:
    """Write a dream in a notebook of your choice."""
    return _store(account, _code(notebook, "notebook"), moods)


@tool
def recent_dreams(notebook: str = DEFAULT_NOTEBOOK) -> list[dict]:
    """List the last ten dreams in a notebook, newest first."""
    with _database() as db:
        rows = db.execute(
            "SELECT account, moods FROM dreams WHERE notebook = ? ORDER BY id DESC LIMIT 10",
            (_code(notebook, "notebook"),),
        )
        return [{"account": account, "moods": json.loads(moods)} for account, moods in rows]
