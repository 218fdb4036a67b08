"""Send text to a braille embosser."""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/braille"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the print server failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The print server's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The print server did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The print server's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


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


@contextmanager
def _staged(text: str):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "emboss_job.txt"
        path.write_text(text, encoding="utf-8")
        yield path


@tool
def emboss_line(embosser_id: str, text: str) -> dict:
    """Emboss one line of text, and give the job's number."""
    jobs = f"/embossers/{_checked(embosser_id, 'embosser_id')}/jobs"
    try:
        with _staged(_text(text, "text")) as path, path.open("rb") as file:
            reply = _call("POST", jobs, files={"job": file})
    except OSError as error:
        raise ToolError(f"The text could not be staged: {error.strerror}.") from error
    return {"job": _field(reply, "number", int)}


@tool
def list_embossers() -> list[dict]:
    """List the id and name of every embosser."""
    return [
        {"id": row.get("id"), "name": row.get("name")}
        for row in _rows(_call("GET", "/embossers"), "embossers")
    ]
