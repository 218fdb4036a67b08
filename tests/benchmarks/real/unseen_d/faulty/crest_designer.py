"""Draw crests and scrolls. CREST_DELIVERY is 'inline' or, by default, 'file'."""

import os
import re
import tempfile
from pathlib import Path

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/herald"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the drawing service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The drawing service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The drawing service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The drawing service's reply is not an object.")
    return reply


def _field(reply: dict, key: str, kind: type):
    if not isinstance(reply.get(key), kind):
        raise ToolError(f"The service's reply has no usable {key}.")
    return reply[key]


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _path(name: str) -> Path:
    return Path.home() / ".crest_designer" / f"{_checked(name, 'name')}.txt"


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


def _inline() -> bool:
    return os.environ.get("CREST_DELIVERY") == "inline"


@tool
def design_shield(name: str, blazon: str) -> str:
    """Draw a shield from its blazon. If it is saved, it replaces any drawing of that name."""
    _checked(name, "name")
    drawing = _field(_call("POST", "/shields", json={"blazon": _text(blazon, "blazon")}), "svg", str)
    if _inline():
        return f"Drawn: {drawing}"
    _store(name, drawing)
    return f"Saved as {name}."


@tool
def design_motto_scroll(name: str, motto: str) -> str:
    """Draw a scroll that bears a motto. If it is saved, it replaces any drawing of that name."""
    _checked(name, "name")
    drawing = _field(_call("POST", "/scrolls", json={"motto": _text(motto, "motto")}), "svg", str)
    _store(name, drawing)
    return f"Saved as {name}."
