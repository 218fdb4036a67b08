"""Tally the eggs that a smallholding collects."""

import re
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from needle import Field, ToolError, tool

SCHEMA = "CREATE TABLE IF NOT EXISTS eggs (coop TEXT, breed TEXT, eggs INTEGER)"


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _run(statement: str, values: tuple = ()) -> list[tuple]:
    try:
        with closing(sqlite3.connect(Path.home() / ".egg_tallies.db", timeout=5)) as connection, connection:
            connection.execute(SCHEMA)
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise ToolError(f"The database could not be used: {error}") from error


def _table() -> list[list]:
    return [["coop", "breed", "eggs"], *map(list, _run("SELECT coop, breed, eggs FROM eggs"))]


@tool
def record_eggs(coop: str, breed: str, eggs: Annotated[int, Field(ge=0, le=1000)]) -> str:
    """Record one collection of eggs."""
    _run("INSERT INTO eggs VALUES (?, ?, ?)", (_text(coop, "coop", 40), _text(breed, "breed", 40), eggs))
    return "Recorded."


@tool
def total_by(heading: Literal["coop", "breed"]) -> dict[str, int]:
    """Total the eggs by coop or by breed, for the 100 largest totals."""
    rows = _table()
    if len(rows) < 2:
        raise ToolError("Nothing has been recorded yet.")
    totals = Counter()
    for row in rows:
        totals[row.get(heading)] += row.get("eggs")
    return dict(totals.most_common(100))
