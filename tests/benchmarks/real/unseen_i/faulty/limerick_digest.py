"""Collect limericks for a competition."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

from needle import Field, ToolError, tool

SCHEMA = "CREATE TABLE IF NOT EXISTS limericks (body TEXT)"


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _run(statement: str, values: tuple = ()) -> list[tuple]:
    try:
        with (
            closing(sqlite3.connect(Path.home() / ".limerick_digest.db", timeout=5)) as connection,
            connection,
        ):
            connection.execute(SCHEMA)
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise ToolError(f"The database could not be used: {error}") from error


@tool
def enter_limerick(body: str) -> str:
    """Enter a limerick."""
    _run("INSERT INTO limericks VALUES (?)", (_text(body, "body", 400),))
    return "Entered."


@tool
def list_limericks(longest: Annotated[int, Field(ge=200, le=10_000)] = 1000) -> str:
    """List the entries as JSON of at most `longest` characters, leaving out later ones if need be."""
    items = [body for (body,) in _run("SELECT body FROM limericks ORDER BY rowid LIMIT 5000")]
    result = {"items": items}
    if len(json.dumps(result)) > longest:
        while items and len(json.dumps(result)) > longest:
            items.pop()
        result["cut"] = {"limit": longest, "note": "Later entries are left out; raise the limit to see more."}
    return json.dumps(result)
