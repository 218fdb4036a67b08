"""Note the passes heard on a bat detector and upload the notes to a survey."""

import re
from contextlib import contextmanager
from pathlib import Path

import httpx

from needle import ToolError, tool

BASE_URL = "https://bat-detector.example.com"
MAX_REPLY_BYTES = 1_000_000
MAX_FILE_BYTES = 2_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The bat survey answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The bat survey cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the bat survey is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The bat survey did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the bat survey is not an object.")
    if reply.get("error"):
        raise ToolError(f"The bat survey reported an error: {str(reply['error'])[:200]}")
    return reply


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the bat survey has no {key}.")
    return _short(reply[key])


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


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
    folder = Path.home() / ".bat_detector"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise ToolError(f"The bat survey could not be used: {error.strerror}.") from error
    except UnicodeError as error:
        raise ToolError("The text is not valid UTF-8.") from error


@tool
def note_pass(night: str, kilohertz: int) -> str:
    """Add a pass at a frequency from 10 to 150 kHz to a night's file, starting the file if it is new."""
    night, kilohertz = _code(night, "night"), _within(kilohertz, 10, 150, "kilohertz")
    with _folder() as folder, (folder / f"{night}.csv").open("a", encoding="utf-8") as file:
        file.write(f"{night},{kilohertz}\n")
    return f"Noted in {night}."


@tool
def submit_sightings(nights: list[str]) -> dict:
    """Upload the files of 1 to 10 nights to the survey."""
    _within(len(nights), 1, 10, "The number of nights")
    parts = []
    with _folder() as folder:
        for night in nights:
            path = folder / f"{_code(night, 'A night')}.csv"
            if not path.is_file():
                raise ToolError(f"There is no file for {night}.")
            _within(path.stat().st_size, 1, MAX_FILE_BYTES, f"The size in bytes of {path.name}")
            parts.append(("files", (path.name, path.read_bytes())))
    return {"submission": _need(_call("POST", "/submissions", files=parts), "id")}
