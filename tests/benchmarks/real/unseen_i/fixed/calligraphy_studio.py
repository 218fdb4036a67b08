"""Order lettering from a calligraphy studio."""

import os
import re
from typing import Literal

import httpx
from pydantic import BaseModel

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("calligraphy-studio")
BASE_URL = "http://127.0.0.1:9/calligraphy"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the studio was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the studio is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the studio is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the studio is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the studio failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


class Context(BaseModel):
    """The request context of the framework that these tools were first written for."""

    request_id: str | None = None


@server.tool()
def letter_phrase(phrase: str, hand: Literal["italic", "uncial"] = "italic") -> dict:
    """Order a phrase to be lettered in a hand."""
    headers = {"X-Key": os.environ.get("STUDIO_KEY", "")}
    return _call("POST", "/orders", json={"phrase": _text(phrase, "phrase"), "hand": hand}, headers=headers)


if __name__ == "__main__":
    server.run()
