"""Keep knitting patterns as text files."""

import re
from contextlib import contextmanager
from pathlib import Path

from needle import ToolError, tool

MAX_CHARACTERS = 8000


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@contextmanager
def _folder():
    folder = Path.home() / ".knitting_patterns"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise ToolError(f"The folder of patterns could not be used: {error.strerror}.") from error
    except UnicodeError as error:
        raise ToolError("The text is not valid UTF-8.") from error


def _locate(folder: Path, path: str) -> Path:
    if not 1 <= len(path) <= 200:
        raise ToolError("path must have 1 to 200 characters.")
    if "\0" in path:
        raise ToolError("path must not contain a null character.")
    target = (folder / path).resolve()
    if folder.resolve() not in target.parents:
        raise ToolError("path must name a file inside the folder of patterns.")
    return target


@tool
def save_pattern(name: str, instructions: str) -> str:
    """Save a new pattern of up to 8000 characters and return its path."""
    path = f"{_code(name, 'name')}.txt"
    _within(len(instructions), 1, MAX_CHARACTERS, "The length of instructions")
    with _folder() as folder:
        content = instructions.encode("utf-8")
        with (folder / path).open("xb") as file:
            file.write(content)
    return path


@tool
def read_pattern(path: str) -> dict:
    """Read a pattern by its path within the folder of patterns."""
    with _folder() as folder, _locate(folder, path).open(encoding="utf-8", newline="") as file:
        text = file.read(MAX_CHARACTERS + 1)
    return {"instructions": text[:MAX_CHARACTERS], "cut": len(text) > MAX_CHARACTERS}
