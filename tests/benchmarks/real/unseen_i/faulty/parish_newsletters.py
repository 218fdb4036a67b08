"""Add panels to a parish newsletter."""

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

server = Server("parish-newsletters")
BASE_URL = "http://127.0.0.1:9/parish"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the printer was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the printer is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the printer is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the printer is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the printer failed: {error!r}") from error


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


class Panel(BaseModel):
    text: str
    style: Literal["plain", "boxed", "italic"] = "plain"


STYLES = {"boxed": "boxed", "italic": "italic", "verse": "verse", "banner": "banner"}


@server.tool()
def add_panel(issue_id: str, text: str, style: str = "plain") -> dict:
    """Add a panel to an issue. The styles are boxed, italic, verse and banner; any other is set plain."""
    panel = Panel(text=_text(text, "text", 2000), style=STYLES.get(style, "plain"))
    return _call("POST", f"/issues/{_checked(issue_id, 'issue_id')}/panels", json=panel.model_dump())


if __name__ == "__main__":
    server.run()
