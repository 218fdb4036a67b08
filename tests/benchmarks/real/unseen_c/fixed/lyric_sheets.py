"""Write song lyrics and read them by line."""

import re
from contextlib import contextmanager
from pathlib import Path

from needle import ToolError, tool


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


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
    folder = Path.home() / ".lyric_sheets"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise ToolError(f"The folder of lyrics could not be used: {error.strerror}.") from error
    except UnicodeError as error:
        raise ToolError("The text is not valid UTF-8.") from error


@tool
def add_line(song: str, line: str) -> str:
    """Add a line to the end of a song, starting the song if it is new."""
    song, line = _code(song, "song"), _text(line, "line")
    with _folder() as folder, (folder / f"{song}.txt").open("a", encoding="utf-8") as sheet:
        sheet.write(line + "\n")
    return f"Added to {song}."


@tool
def read_lines(song: str, first: int = 1, last: int = 40) -> dict:
    """Read up to 40 lines of a song, counted from 1. The result says which lines it holds."""
    with _folder() as folder:
        lines = (folder / f"{_code(song, 'song')}.txt").read_text(encoding="utf-8").splitlines()
    if not lines:
        raise ToolError(f"{song} has no lines.")
    _within(first, 1, len(lines), "first")
    end = min(_within(last, first, first + 39, "last"), len(lines))
    shown = [_short(line) for line in lines[first - 1 : end]]
    return {"lines": shown, "first": first, "last": end, "total": len(lines)}
