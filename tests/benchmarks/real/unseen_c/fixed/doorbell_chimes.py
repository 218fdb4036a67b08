"""Compose doorbell chimes and keep the good ones."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "https://doorbell-chimes.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The chime studio answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The chime studio cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the chime studio is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The chime studio did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the chime studio is not an object.")
    if reply.get("error"):
        raise ToolError(f"The chime studio reported an error: {str(reply['error'])[:200]}")
    return reply


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the chime studio has no {key}.")
    return _short(reply[key])


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


class Chimes:
    """The studio's client."""

    def sketch(self, *, mood: str) -> dict:
        return _call("POST", "/sketches", json={"mood": mood})

    def save(self, *, sketch_id: str, name: str) -> dict:
        return _call("POST", "/chimes", json={"sketch": sketch_id, "name": name})


chimes = Chimes()


@tool
def sketch_chime(mood: str) -> dict:
    """Have the studio sketch a chime for a mood."""
    return {"sketch_id": _need(chimes.sketch(mood=_text(mood, "mood")), "id")}


@tool
def keep_chime(sketch_id: str, name: str) -> dict:
    """Keep a sketched chime under a name."""
    sketch_id, name = _code(sketch_id, "sketch_id"), _text(name, "name")
    kept = chimes.save(sketch_id=sketch_id, name=name)
    return {"chime": _need(kept, "id")}
