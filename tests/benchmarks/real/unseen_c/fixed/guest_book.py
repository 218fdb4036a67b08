"""Read and sign the guest books of mountain huts."""

import re
from contextlib import closing
from http.client import HTTPException, HTTPSConnection

from needle import ToolError, tool

HOST = "guest-book.example.com"
MAX_SHOWN = 8000


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _exchange(method: str, hut: str, body=None, headers=None) -> bytes:
    path = f"/huts/{_code(hut, 'hut')}/book"
    try:
        with closing(HTTPSConnection(HOST, timeout=10)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            if not 200 <= response.status < 300:
                raise ToolError(f"The guest book answered with status {response.status}.")
            return response.read(MAX_SHOWN + 1)
    except (OSError, HTTPException) as error:
        raise ToolError(f"The guest book cannot be reached ({type(error).__name__}).") from error


@tool
def read_book(hut: str) -> dict:
    """Read the newest entries in a hut's guest book."""
    content = _exchange("GET", hut)
    return {"text": content[:MAX_SHOWN].decode("utf-8", "replace"), "cut": len(content) > MAX_SHOWN}


@tool
def sign_book(hut: str, message: str) -> str:
    """Add a one-line message to a hut's guest book."""
    message = _text(message, "message")
    _exchange("POST", hut, message.encode("utf-8"), {"Content-Type": "text/plain; charset=utf-8"})
    return f"Signed the book of {hut}."
