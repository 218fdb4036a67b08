"""Read old telegrams in an archive."""

import re

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("telegram-forms")
BASE_URL = "http://127.0.0.1:9/telegram"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the archive was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the archive is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the archive is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the archive is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the archive failed: {error!r}") from error


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _get(path: str) -> dict:
    response = _send("GET", path)
    is_text = response.headers.get("content-type", "").startswith("text/plain")
    if response.status_code == 200 and is_text and len(response.content) <= MAX_REPLY_BYTES:
        return {"text": response.text}
    return _decoded(response)


@server.tool()
def telegram_text(telegram_id: str) -> dict:
    """Get the wording of a telegram."""
    return _get(f"/telegrams/{_checked(telegram_id, 'telegram_id')}/text")


@server.tool()
def telegram_details(telegram_id: str) -> dict:
    """Get a telegram's sender, office and date."""
    return _get(f"/telegrams/{_checked(telegram_id, 'telegram_id')}")


if __name__ == "__main__":
    server.run()
