"""Put chores on a household's board through the links that its desktop application opens."""

import re
import subprocess
from urllib.parse import quote

from needle import ToolError, tool

PROGRAM = "choreboard-link"


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _run(*arguments: str) -> str:
    try:
        done = subprocess.run(
            [PROGRAM, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=30,
        )
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"{PROGRAM} did not finish in 30 seconds.") from error
    except OSError as error:
        raise ToolError(f"{PROGRAM} could not be started: {error.strerror}.") from error
    if done.returncode != 0:
        raise ToolError(f"{PROGRAM} failed with status {done.returncode}: {done.stderr.strip()[:300]}")
    return done.stdout


def _open(action: str, **values: str) -> None:
    pairs = [f"{name}={quote(value, safe='')}" for name, value in values.items()]
    _run(f"choreboard:///{action}?{'&'.join(pairs)}")


@tool
def add_chore(title: str, person: str) -> str:
    """Put a chore on the board for a person."""
    _open("add", title=_text(title, "title"), person=_text(person, "person"))
    return f"Sent to the board: {title}"


@tool
def tick_chore(chore_id: str) -> str:
    """Mark a chore as done."""
    _open("tick", id=_code(chore_id, "chore_id"))
    return f"Asked the board to tick {chore_id}."
