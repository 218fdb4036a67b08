"""Keep the words of sea shanties."""

import re
import tempfile
from pathlib import Path

from needle import ToolError, tool


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _path(name: str) -> Path:
    return Path.home() / ".sea_shanties" / f"{_checked(name, 'name')}.txt"


def _load(name: str) -> str:
    try:
        return _path(name).read_bytes().decode()
    except FileNotFoundError as error:
        raise ToolError(f"Nothing is saved as {name}.") from error
    except (OSError, UnicodeError) as error:
        raise ToolError(f"{name} could not be read ({type(error).__name__}).") from error


def _store(name: str, text: str) -> None:
    path = _path(name)
    if len(text) > 20_000:
        raise ToolError("The text may have at most 20,000 characters.")
    try:
        content = text.encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch) / path.name
            draft.write_bytes(content)
            draft.replace(path)
    except (OSError, UnicodeError) as error:
        raise ToolError(f"{name} could not be saved ({type(error).__name__}).") from error


@tool
def save_shanty(name: str, text: str) -> str:
    """Save a shanty under a name, replacing any shanty of that name."""
    _store(name, text)
    return f"Saved {name}."


@tool
def get_line(name: str, number: int) -> str:
    """Get one line of a shanty by its number, counting from 0."""
    lines = _load(name).split("\n")
    return lines[_between(number, 0, len(lines) - 1, "number")]


@tool
def find_words(name: str, words: str) -> list[int]:
    """Give the numbers of a shanty's lines that contain some words."""
    _text(words, "words")
    return [number for number, line in enumerate(_load(name).split("\n"), 1) if words in line]
