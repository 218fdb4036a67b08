"""Read play scripts saved by a theatre's prompt-book program."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from needle import ToolError, tool


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the folder of scripts has no list of {key}.")
    return rows


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the folder of scripts has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


@contextmanager
def _folder():
    folder = Path.home() / ".play_scripts"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise ToolError(f"The folder of scripts could not be used: {error.strerror}.") from error
    except UnicodeError as error:
        raise ToolError("The text is not valid UTF-8.") from error


@dataclass
class Script:
    title: str
    links: list[dict]


def _open(play: str) -> Script:
    with _folder() as folder:
        text = (folder / f"{_code(play, 'play')}.json").read_text(encoding="utf-8")
    try:
        saved = json.loads(text)
        return Script(str(saved["title"]), [dict(link) for link in saved.get("links", [])])
    except (ValueError, KeyError, TypeError) as error:
        raise ToolError(f"{play} is not a script from the prompt-book program.") from error


@tool
def list_plays() -> dict:
    """List the plays that have a script."""
    with _folder() as folder:
        return _page(sorted(path.stem for path in folder.glob("*.json")))


@tool
def director_notes(play: str) -> dict:
    """List the director's notes on a play."""
    script = _open(play)
    part = next((link for link in script.links if link.get("role") == "notes"), None)
    notes = _rows(part, "entries") if part else []
    return {"title": _short(script.title), **_page([_pick(note, "scene", "text") for note in notes])}
