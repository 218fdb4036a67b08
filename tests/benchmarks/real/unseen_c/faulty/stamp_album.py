"""A collector's album of postage stamps."""

import json
import sqlite3
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

from needle import ToolError, tool

SCHEMA = "CREATE TABLE IF NOT EXISTS stamps (id BLOB PRIMARY KEY, country TEXT, motif TEXT)"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@contextmanager
def _database():
    folder = Path.home() / ".stamp_album"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "data.db", timeout=10)) as db, db:
            db.executescript(SCHEMA)
            yield db
    except (OSError, sqlite3.Error) as error:
        raise ToolError(f"The album could not be used: {error}") from error


def _stamps_from(country: str) -> list[dict]:
    with _database() as db:
        rows = db.execute("SELECT id, motif FROM stamps WHERE country = ? ORDER BY rowid", (country,))
        return [{"id": uuid.UUID(bytes=raw), "motif": motif} for raw, motif in rows]


@tool
def add_stamp(country: str, motif: str) -> str:
    """Put a stamp in the album and return its identifier."""
    identifier = uuid.uuid4()
    row = (identifier.bytes, _text(country, "country"), _text(motif, "motif"))
    with _database() as db:
        db.execute("INSERT INTO stamps VALUES (?, ?, ?)", row)
    return str(identifier)


@tool
def find_stamps(country: str) -> str:
    """List the album's stamps from a country, as JSON."""
    found = _page(_stamps_from(_text(country, "country")))
    return json.dumps(found)
