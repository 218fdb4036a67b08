"""Keep an angling club's members and the catches that they send in."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

from needle import ToolError, tool

SCHEMA = """
CREATE TABLE IF NOT EXISTS members (name TEXT, phone TEXT UNIQUE, email TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS catches (sender TEXT, fish TEXT);
"""


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@contextmanager
def _database():
    folder = Path.home() / ".angling_club"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "data.db", timeout=10)) as db, db:
            db.executescript(SCHEMA)
            yield db
    except (OSError, sqlite3.Error) as error:
        raise ToolError(f"The database could not be used: {error}") from error


@tool
def add_member(name: str, phone: str, email: str) -> str:
    """Add a member, whose telephone number and e-mail address no other member may have."""
    row = (_text(name, "name"), _text(phone, "phone"), _text(email, "email"))
    with _database() as db:
        db.execute("INSERT INTO members VALUES (?, ?, ?)", row)
    return f"Added {name}."


@tool
def log_catch(sender: str, fish: str) -> str:
    """Log a catch that was sent in, with the sender as the message shows it."""
    row = (_text(sender, "sender"), _text(fish, "fish"))
    with _database() as db:
        db.execute("INSERT INTO catches VALUES (?, ?)", row)
    return "Logged."


@tool
def recent_catches() -> list[dict]:
    """List the 20 latest catches, newest first, and who sent each."""
    with _database() as db:
        names = dict(db.execute("SELECT phone, name FROM members"))
        names.update(db.execute("SELECT email, name FROM members"))
        rows = db.execute("SELECT sender, fish FROM catches ORDER BY rowid DESC LIMIT 20")
        return [{"from": names.get(sender, sender), "fish": fish} for sender, fish in rows]
