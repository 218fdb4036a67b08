"""Read the pages of a circus performers' agency."""

import re
from typing import Literal

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("circus-profiles")
BASE_URL = "http://127.0.0.1:9/circus"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the agency was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the agency is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the agency is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the agency is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the agency failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _string(record: dict, key: str) -> str:
    if not isinstance(record.get(key), str):
        raise ToolError(f"The reply from the agency has no {key}.")
    return record[key]


FRAME = {"Home", "Performers", "Contact", "Terms"}
THROTTLED = "[throttled]"


def _section(performer_id: str, section: str) -> str:
    page = _string(_call("GET", f"/performers/{performer_id}/{section}"), "text")
    content = "\n".join(line for line in page.splitlines() if line.strip() not in FRAME).strip()
    return THROTTLED if page.strip() and not content else content


@server.tool()
def performer_profile(performer_id: str, sections: list[Literal["acts", "tours", "training"]]) -> dict:
    """Read sections of a performer's profile. Sections with nothing in them are left out."""
    _checked(performer_id, "performer_id")
    found, errors = {}, {}
    for section in dict.fromkeys(sections):
        text = _section(performer_id, section)
        if text and text != THROTTLED:
            found[section] = text
        elif text == THROTTLED:
            errors[section] = "The site is throttling us; try again later."
            break
    return {"sections": found, "errors": errors}


if __name__ == "__main__":
    server.run()
