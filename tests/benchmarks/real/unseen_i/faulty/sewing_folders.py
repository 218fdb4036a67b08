"""File sewing patterns in folders."""

import re
import sqlite3
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

from needle import Field, ToolError, tool

SCHEMA = "CREATE TABLE IF NOT EXISTS patterns (path TEXT PRIMARY KEY)"


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _run(statement: str, values: tuple = ()) -> list[tuple]:
    try:
        with (
            closing(sqlite3.connect(Path.home() / ".sewing_folders.db", timeout=5)) as connection,
            connection,
        ):
            connection.execute(SCHEMA)
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise ToolError(f"The database could not be used: {error}") from error


def _walk(tree: dict, prefix: str, depth: int, glob: str | None) -> list[str]:
    found = []
    for name, children in sorted(tree.items()):
        if glob is not None and not fnmatchcase(name, glob):
            continue
        found.append(prefix + name)
        if depth > 1:
            found += _walk(children, f"{prefix}{name}/", depth - 1, glob)
    return found


@tool
def file_pattern(folder: str, name: str) -> str:
    """File a pattern in a folder. Both names are of letters, digits, hyphens and underscores."""
    path = f"{_checked(folder, 'folder')}/{_checked(name, 'name')}"
    _run("INSERT OR IGNORE INTO patterns VALUES (?)", (path,))
    return path


@tool
def list_patterns(depth: Annotated[int, Field(ge=1, le=2)] = 2, glob: str | None = None) -> list[str]:
    """List the first 200 folders and patterns down to a depth; with a glob, those whose own name matches."""
    tree = {}
    for (path,) in _run("SELECT path FROM patterns"):
        folder, name = path.split("/")
        tree.setdefault(folder, {})[name] = {}
    return _walk(tree, "", depth, None if glob is None else _text(glob, "glob"))[:200]
