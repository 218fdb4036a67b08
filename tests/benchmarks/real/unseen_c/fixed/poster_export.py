"""Draft posters and render them as images."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from needle import ToolError, tool

PROGRAM = "poster-render"


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@contextmanager
def _folder():
    folder = Path.home() / ".poster_export"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise ToolError(f"The folder of posters could not be used: {error.strerror}.") from error
    except UnicodeError as error:
        raise ToolError("The text is not valid UTF-8.") from error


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


@tool
def draft_poster(name: str, slogan: str) -> str:
    """Save a poster's slogan, replacing any draft of that name."""
    name, slogan = _code(name, "name"), _text(slogan, "slogan")
    with _folder() as folder:
        (folder / f"{name}.txt").write_text(slogan, encoding="utf-8")
    return f"Saved the draft {name}."


@tool
def export_poster(name: str) -> str:
    """Render a drafted poster as a PNG image beside the draft, replacing an earlier image."""
    with _folder() as folder:
        draft = folder / f"{_code(name, 'name')}.txt"
        if not draft.is_file():
            raise ToolError(f"There is no draft called {name}.")
        image = draft.with_suffix(".png")
        image.unlink(missing_ok=True)
        _run("--output", str(image), str(draft))
        if not image.is_file():
            raise ToolError(f"{PROGRAM} reported success but wrote no image.")
    return f"Rendered {image.name}."
