"""Book repairs at a cobbler's."""

import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/cobbler"
MAX_REPLY_BYTES = 40_000
SITE = "https://cobbler.example.com"


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the workshop system failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The workshop system's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The workshop system did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The workshop system's reply is not an object.")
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


def _link(job: dict) -> str:
    number = _field(job, "number", int)
    return f"{SITE}/desk#job={number}"


@tool
def book_repair(customer_id: str, work: str) -> dict:
    """Book a repair, and give its number and a link to its page."""
    order = {"customer": _checked(customer_id, "customer_id"), "work": _text(work, "work")}
    job = _call("POST", "/jobs", json=order)
    return {"link": _link(job), "number": job["number"]}


@tool
def list_customers() -> list[dict]:
    """List the id and name of customers with an account."""
    return [
        {"id": row.get("id"), "name": row.get("name")}
        for row in _rows(_call("GET", "/customers"), "customers")
    ]
