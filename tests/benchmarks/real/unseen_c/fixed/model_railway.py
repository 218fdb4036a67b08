"""Question and operate a model railway through its controller."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "https://model-railway.example.com"
MAX_REPLY_BYTES = 1_000_000
CHANGING_VERBS = {"SET", "RUN", "STOP", "COUPLE", "RELEASE", "THROW"}


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(
            f"The layout controller answered with status {error.response.status_code}."
        ) from error
    except httpx.HTTPError as error:
        raise ToolError(f"The layout controller cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the layout controller is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The layout controller did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the layout controller is not an object.")
    if reply.get("error"):
        raise ToolError(f"The layout controller reported an error: {str(reply['error'])[:200]}")
    return reply


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the layout controller has no {key}.")
    return _short(reply[key])


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _send(verb: str, subject: str) -> dict:
    reply = _call(
        "POST", "/desk", json={"verb": _code(verb, "verb").upper(), "subject": _code(subject, "subject")}
    )
    return {"answer": _need(reply, "answer")}


@tool
def ask_layout(verb: str, subject: str) -> dict:
    """Ask the controller about a train, signal or turnout, with a verb such as WHERE. Changes nothing."""
    if verb.upper() in CHANGING_VERBS:
        raise ToolError(f"{verb} changes the layout; use operate_layout.")
    return _send(verb, subject)


@tool
def operate_layout(verb: str, subject: str) -> dict:
    """Give the controller an order for a train, signal or turnout, with a verb such as STOP."""
    return _send(verb, subject)
