"""Look up an allotment society's plots and report problems on them."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "https://allotment-plots.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(
            f"The allotment society answered with status {error.response.status_code}."
        ) from error
    except httpx.HTTPError as error:
        raise ToolError(f"The allotment society cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the allotment society is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The allotment society did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the allotment society is not an object.")
    if reply.get("error"):
        raise ToolError(f"The allotment society reported an error: {str(reply['error'])[:200]}")
    return reply


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the allotment society has no {key}.")
    return _short(reply[key])


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the allotment society has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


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


def _headers(method: str) -> dict:
    headers = {"Accept": "application/json"}
    if method != "GET":
        headers["Prefer"] = "return=representation"
    return headers


def _society(method: str, path: str, body: dict | None = None) -> dict:
    headers = _headers(method, body)
    return _call(method, path, headers=headers, json=body)


@tool
def get_plot(plot: str) -> dict:
    """Get a plot's size and whether it is let."""
    return _pick(_society("GET", f"/plots/{_code(plot, 'plot')}"), "square_metres", "let")


@tool
def report_problem(plot: str, problem: str) -> dict:
    """Tell the committee about a problem on a plot."""
    reply = _society("POST", f"/plots/{_code(plot, 'plot')}/problems", {"text": _text(problem, "problem")})
    return {"report": _need(reply, "id")}
