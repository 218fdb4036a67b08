"""Search the text of microfilmed newspapers."""

import re

import httpx

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("microfilm-search")
BASE_URL = "http://127.0.0.1:9/microfilm"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the reader was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the reader is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the reader is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the reader is not an object.")
    return reply


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The reply from the reader has no list of {key}.")
    return rows


@server.tool()
async def search_reels(words: str) -> list[dict]:
    """Find the frames in which some words appear."""
    params = {"words": _text(words, "words")}
    try:
        async with httpx.AsyncClient(timeout=10) as client:
            response = await client.get(f"{BASE_URL}/search", params=params)
    except httpx.TimeoutException as error:
        raise ToolError("The search timed out. Try rarer words.") from error
    except httpx.HTTPError as error:
        raise ToolError(f"Unexpected error: {error}") from error
    return _rows(_decoded(response), "frames")


if __name__ == "__main__":
    server.run()
