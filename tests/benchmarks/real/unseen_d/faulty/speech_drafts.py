"""Draft speeches, line by line."""

import re
import tempfile
from pathlib import Path

from needle import ToolError, tool


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _path(name: str) -> Path:
    return Path.home() / ".speech_drafts" / f"{_checked(name, 'name')}.txt"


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
def save_speech(name: str, text: str) -> str:
    """Save a speech under a name, replacing any speech of that name."""
    _store(name, text)
    return f"Saved {name}."


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


@tool
def numbered_lines(name: str) -> list[str]:
    """Get a speech's lines, each after its number, counting from 1."""
    lines = _load(name).splitlines()
    return [f"{number}: {line}" for number, line in enumerate(lines, 1)]


@tool
def delete_line(name: str, number: int) -> str:
    """Delete a line of a speech, by its number, counting from 1."""
    lines = _lines(_load(name))
    if not 1 <= number <= len(lines):
        raise ToolError(f"There is no such line: the speech has {len(lines)}.")
    del lines[number - 1]
    _store(name, "".join(lines))
    return f"Deleted line {number}."
