"""Write tunes for a carillon and have them rung."""

import re
import tempfile
from pathlib import Path

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/tower"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the carillon failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The carillon's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The carillon did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The carillon's reply is not an object.")
    return reply


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _path(name: str) -> Path:
    return Path.home() / ".carillon_tunes" / f"{_checked(name, 'name')}.txt"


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
def save_tune(name: str, text: str) -> str:
    """Save a tune under a name, replacing any tune of that name."""
    _store(name, text)
    return f"Saved {name}."


@tool
def read_tune(name: str) -> str:
    """Get the whole text of a tune."""
    return _load(name)


@tool
def ring_tune(name: str) -> str:
    """Send a saved tune to the carillon to be rung."""
    try:
        notes = _path(name).open("rb").read()
    except OSError as error:
        raise ToolError(f"The tune {name} cannot be read: {error.strerror}.") from error
    _call("POST", "/queue", files={"tune": (name, notes)})
    return f"{name} is in the queue."
