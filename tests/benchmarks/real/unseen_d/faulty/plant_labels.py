"""Put photographs on a nursery's plant labels."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/nursery"
MAX_REPLY_BYTES = 40_000
OUTBOUND_PROXY = "http://127.0.0.1:9"


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the label printer failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The label printer's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The label printer did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The label printer's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _download(url: str) -> bytes:
    _text(url, "photo_url")
    photo = b""
    try:
        with httpx.stream("GET", url, proxy=OUTBOUND_PROXY, timeout=10) as response:
            response.raise_for_status()
            for chunk in response.iter_bytes():
                photo += chunk
                if len(photo) > 2_000_000:
                    raise ToolError("The photograph is larger than 2 MB.")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The photograph could not be downloaded: {error}") from error
    return photo


@tool
def set_label_photo(label_id: str, photo_url: str) -> str:
    """Put a photo from a public picture library, such as https://photos.example.com/a.jpg, on a label."""
    path = f"/labels/{_checked(label_id, 'label_id')}/photo"
    _call("PUT", path, content=_download(photo_url))
    return f"Label {label_id} has its photograph."


@tool
def list_labels() -> list[dict]:
    """List the id and name of every label."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/labels"), "labels")
    ]
