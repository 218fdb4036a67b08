"""Find scans of old map sheets."""

import httpx

from needle import ToolError, tool

BASE_URL = "https://map-sheets.example.com"
MAX_REPLY_BYTES = 1_000_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPStatusError as error:
        raise ToolError(f"The map library answered with status {error.response.status_code}.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"The map library cannot be reached ({type(error).__name__}).") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the map library is too large to use.")
    try:
        reply = {} if response.status_code == 204 else response.json()
    except ValueError as error:
        raise ToolError("The map library did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the map library is not an object.")
    if reply.get("error"):
        raise ToolError(f"The map library reported an error: {str(reply['error'])[:200]}")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the map library has no list of {key}.")
    return rows


def _need(reply: dict, key: str):
    if reply.get(key) is None:
        raise ToolError(f"The reply from the map library has no {key}.")
    return _short(reply[key])


def _pick(row: dict, *keys: str) -> dict:
    if not any(key in row for key in keys):
        raise ToolError(f"A record from the map library has none of {', '.join(keys)}.")
    return {key: _short(row.get(key)) for key in keys}


def _short(value):
    text = str(value)
    return value if len(text) <= 300 else text[:300] + " [cut]"


def _page(items: list) -> dict:
    return {"results": items[:40], "not_shown": max(len(items) - 40, 0)}


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@tool
def list_collections() -> dict:
    """List the collections that the map library searches."""
    return _page([_pick(row, "name", "sheets") for row in _rows(_call("GET", "/collections"), "collections")])


@tool
def find_scan(place: str) -> dict:
    """Find the first map sheet of a place that has a scan, with the scan's address."""
    for sheet in _rows(_call("GET", "/sheets", params={"place": _text(place, "place")}), "sheets"):
        address = str(sheet.get("scan_url") or "").strip()
        if address:
            return {"sheet": str(_need(sheet, "id")).strip(), "scan": _short(address)}
    raise ToolError(f"No sheet of {place} has been scanned.")
