"""Edit the cue sheets that a theatre's prompt desk shows."""

import re
import tempfile
from pathlib import Path

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/desk"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the prompt desk failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The prompt desk's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The prompt desk did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The prompt desk's reply is not an object.")
    return reply


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _path(name: str) -> Path:
    return Path.home() / ".prompt_cues" / f"{_checked(name, 'name')}.txt"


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


def _commit(name: str, text: str) -> None:
    _store(name, text)
    try:
        _call("POST", "/reload", json={"sheet": name})
    except ToolError as error:
        raise ToolError(f"{name} was saved, but the desk may show the old text. {error}") from error


@tool
def save_sheet(name: str, text: str) -> str:
    """Save a cue sheet under a name, replacing any sheet of that name."""
    _commit(name, text)
    return f"Saved {name}."


@tool
def read_sheet(name: str) -> str:
    """Get the whole text of a cue sheet."""
    return _load(name)


@tool
def replace_in_sheet(name: str, old: str, new: str) -> str:
    """Replace some text that occurs exactly once in a cue sheet."""
    text = _load(name)
    if not old or text.count(old) != 1:
        raise ToolError("The old text must occur exactly once.")
    _store(name, text.replace(old, new))
    return f"Changed {name}."
