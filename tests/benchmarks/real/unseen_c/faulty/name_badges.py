"""Write name badges for a conference."""

import os
import re
from pathlib import Path

from needle import ToolError, tool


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


def _output_folder() -> Path:
    chosen = os.environ.get("BADGE_FOLDER", "").strip()
    folder = Path(chosen).expanduser() if chosen else Path.home() / "Badges"
    if chosen and not folder.is_dir():
        raise ToolError(f"BADGE_FOLDER names {chosen}, which is not a folder.")
    return folder


@tool
def make_badge(ticket: str, name: str) -> str:
    """Write the badge for a ticket, replacing an earlier one."""
    path = _output_folder() / f"{_code(ticket, 'ticket')}.txt"
    text = f"HELLO, I AM\n{_text(name, 'name')}\n"
    try:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ToolError(f"The badge could not be written: {error.strerror}.") from error
    return f"Wrote {path.name}."


@tool
def list_badges() -> dict:
    """List the tickets that have a badge."""
    return _page(sorted(path.stem for path in _output_folder().glob("*.txt")))
