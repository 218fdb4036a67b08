"""Answer enquiries about allotments."""

import re
from typing import Literal

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/allotment"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the office was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the office is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the office is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the office is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the office failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


@tool
def add_message(enquiry_id: str, body: str, kind: Literal["note", "email"] = "note") -> dict:
    """Add a note or an email to an enquiry."""
    message = {"kind": kind, "body": _text(body, "body", 4000)}
    return _call("POST", f"/enquiries/{_checked(enquiry_id, 'enquiry_id')}/messages", json=message)


@tool
def get_enquiry(enquiry_id: str) -> dict:
    """Get an enquiry with its messages."""
    return _call("GET", f"/enquiries/{_checked(enquiry_id, 'enquiry_id')}")
