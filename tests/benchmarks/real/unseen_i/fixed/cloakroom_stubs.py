"""Issue rolls of numbered cloakroom stubs."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

from needle import Field, ToolError, tool

SCHEMA = "CREATE TABLE IF NOT EXISTS stubs (roll TEXT, number INTEGER, PRIMARY KEY (roll, number))"


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _run(statement: str, values: tuple = ()) -> list[tuple]:
    try:
        with (
            closing(sqlite3.connect(Path.home() / ".cloakroom_stubs.db", timeout=5)) as connection,
            connection,
        ):
            connection.execute(SCHEMA)
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise ToolError(f"The database could not be used: {error}") from error


@tool
def issue_roll(roll: str, stubs: Annotated[int, Field(ge=1, le=20_000)]) -> str:
    """Issue a new roll of stubs, numbered from 1."""
    if _run("SELECT 1 FROM stubs WHERE roll = ? LIMIT 1", (_text(roll, "roll", 30),)):
        raise ToolError("That roll has been issued already.")
    _run(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
        "INSERT INTO stubs SELECT ?, i FROM n",
        (stubs, roll),
    )
    return "Issued."


@tool
def read_stubs(roll: str) -> dict:
    """Read the stubs of a roll."""
    rows = _run("SELECT roll, number FROM stubs WHERE roll = ? ORDER BY number", (_text(roll, "roll", 30),))
    stubs = [{"roll": name, "number": number} for name, number in rows[:200]]
    return {"stubs": stubs, "truncated": len(rows) > 200}
