"""Keep the logbooks of a sailing club's boats."""

import re
from contextlib import contextmanager
from pathlib import Path

from needle import ToolError, tool


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@contextmanager
def _folder():
    folder = Path.home() / ".ship_logs"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise ToolError(f"The folder of logs could not be used: {error.strerror}.") from error
    except UnicodeError as error:
        raise ToolError("The text is not valid UTF-8.") from error


@tool
def add_entry(boat: str, entry: str) -> str:
    """Add a line to a boat's logbook, starting the book if there is none."""
    boat, entry = _code(boat, "boat"), _text(entry, "entry")
    with _folder() as folder, (folder / f"{boat}.log").open("a", encoding="utf-8") as book:
        book.write(entry + "\n")
    return f"Added to the logbook of {boat}."


@tool
def read_log(boat: str, first_line: int | None = 1) -> dict:
    """Read up to 40 lines of a boat's logbook. Lines are counted from 1."""
    if first_line is None:
        first_line = 1
    skipped = _within(first_line, 1, 1_000_000, "first_line") - 1
    with _folder() as folder:
        lines = (folder / f"{_code(boat, 'boat')}.log").read_text(encoding="utf-8").splitlines()
    return _page([_short(line) for line in lines[skipped:]])
