"""Look up the fossils found at a site."""

import logging
import re
from datetime import date

import httpx

from needle import ToolError, tool

BASE_URL = "https://fossil-finds.example.com"
MAX_REPLY_BYTES = 1_000_000
log = logging.getLogger(__name__)


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(
            f"The register of finds answered with status {error.response.status_code}."
        ) from error
    except httpx.HTTPError as error:
        raise ToolError(f"The register of finds cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the register of finds is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The register of finds did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the register of finds is not an object.")
    if reply.get("error"):
        raise ToolError(f"The register of finds reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the register of finds has no list of {key}.")
    return rows


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the register of finds has no {key}.")
    return _short(reply[key])


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the register of finds has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _year(day) -> int | None:
    if not isinstance(day, str):
        return None
    try:
        return date.fromisoformat(day.strip()).year
    except ValueError:
        return None


@tool
def describe_site(site: str) -> dict:
    """Get a site's name and rock formation."""
    return _pick(_call("GET", f"/sites/{_code(site, 'site')}"), "name", "formation")


@tool
def finds_at_site(site: str) -> dict:
    """List the fossils found at a site, with the year of each find where it is known."""
    rows = _rows(_call("GET", f"/sites/{_code(site, 'site')}/finds"), "finds")
    finds = []
    for row in rows:
        try:
            finds.append({"taxon": _need(row, "taxon"), "year": _year(row.get("found_on", ""))})
        except Exception as error:
            log.warning("A find could not be read: %r", error)
    if rows and not finds:
        raise ToolError("None of the register's records for this site could be read.")
    return {**_page(finds), "unreadable": len(rows) - len(finds)}
