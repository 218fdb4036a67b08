"""Edit tenancy agreements."""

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


def _path(name: str) -> Path:
    return Path.home() / ".tenancy_clauses" / f"{_checked(name, 'name')}.txt"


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
def save_tenancy(name: str, text: str) -> str:
    """Save a tenancy under a name, replacing any tenancy of that name."""
    _store(name, text)
    return f"Saved {name}."


@tool
def read_tenancy(name: str) -> str:
    """Get the whole text of a tenancy."""
    return _load(name)


@tool
def replace_passage(name: str, opening: str, closing: str, new: str) -> str:
    """Replace the passage of a tenancy that runs from some opening words to some closing words, inclusive."""
    text = _load(name)
    pattern = re.compile(
        f"{re.escape(_text(opening, 'opening'))}.*?{re.escape(_text(closing, 'closing'))}", re.DOTALL
    )
    matches = list(pattern.finditer(text))
    if len(matches) != 1:
        raise ToolError(f"{len(matches)} passages fit these words, and exactly one must.")
    match = matches[0]
    if "\n" in match[0] and pattern.search(match[0], 1):
        raise ToolError("The passage is ambiguous: its opening words recur inside it. Give more of them.")
    _store(name, text[: match.start()] + new + text[match.end() :])
    return f"Changed {name}."
