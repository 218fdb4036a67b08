"""File interviews in an archive. ARCHIVE_ENGINE is 'classic' or, by default, 'current'."""

import os
import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/archive"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = requests.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except requests.RequestException as error:
        raise ToolError(f"The request to the archive failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The archive's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The archive did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The archive's reply is not an object.")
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


class CurrentClient:
    def add(self, *, shelf: str, record: dict) -> dict:
        return _call("POST", f"/v2/shelves/{shelf}/records", json=record)


class ClassicClient:
    def add(self, *, shelf: str, entry: dict) -> dict:
        return _call("POST", "/v1/add", json={"shelf": shelf, "entry": entry})


def _client() -> CurrentClient | ClassicClient:
    return ClassicClient() if os.environ.get("ARCHIVE_ENGINE") == "classic" else CurrentClient()


@tool
def file_interview(shelf_id: str, speaker: str, summary: str) -> dict:
    """File the summary of an interview on a shelf of the archive."""
    shelf = _checked(shelf_id, "shelf_id")
    interview = {"speaker": _text(speaker, "speaker"), "summary": _text(summary, "summary")}
    client = _client()
    if isinstance(client, ClassicClient):
        reply = client.add(shelf=shelf, entry=interview)
    else:
        reply = client.add(shelf=shelf, record=interview)
    return {"id": _field(reply, "id", str)}


@tool
def list_shelves() -> list[dict]:
    """List the id and name of every shelf."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/shelves"), "shelves")
    ]
