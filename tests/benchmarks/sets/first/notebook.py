"""Notes and contacts, kept in SQLite."""

import re
import sqlite3
from functools import cache
from typing import Annotated

from needle import Field, ToolError, tool

RowId = Annotated[int, Field(ge=1, le=2**31)]
EMAIL = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+")


@cache
def _database():
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    connection.executescript("""
        create virtual table notes using fts5(title, body);
        create table contacts (id integer primary key, email text unique, name text);
        insert into notes values ('Groceries', 'oat milk and lemons'), ('Ideas', 'a quieter kettle');
    """)
    return connection


@tool
def search_notes(query: str) -> list[str]:
    """Find the titles of the notes that mention some words."""
    rows = _database().execute("select title from notes where notes match ? limit 20", (query,))
    return [title for (title,) in rows]


@tool
def write_note(title: str, body: str = "") -> dict:
    """Save a new note."""
    if not title.strip():
        raise ValueError("a note needs a title")
    cursor = _database().execute("insert into notes values (?, ?)", (title, body))
    return {"note_id": cursor.lastrowid}


@tool
def read_note(note_id: RowId) -> dict:
    """Read a note."""
    row = _database().execute("select title, body from notes where rowid = ?", (note_id,)).fetchone()
    if row is None:
        raise LookupError(f"no note {note_id}")
    return {"title": row[0], "body": row[1]}


@tool
def add_contact(email: str, name: str) -> dict:
    """Add someone to the address book."""
    if not EMAIL.fullmatch(email):
        raise ToolError(f"{email!r} is not an e-mail address")
    cursor = _database().execute("insert into contacts (email, name) values (?, ?)", (email.lower(), name))
    return {"contact_id": cursor.lastrowid}


@tool
def list_contacts(page: Annotated[int, Field(ge=1)] = 1) -> list[dict]:
    """List the address book, twenty contacts a page."""
    rows = _database().execute("select email, name from contacts limit 20 offset ?", ((page - 1) * 20,))
    return [{"email": email, "name": name} for email, name in rows]
