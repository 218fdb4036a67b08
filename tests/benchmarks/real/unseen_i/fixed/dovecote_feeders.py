"""Set up automatic feeders in a dovecote."""

import re
from typing import Annotated

import requests
from pydantic import BaseModel, Field, ValidationError

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("dovecote-feeders")
BASE_URL = "http://127.0.0.1:9/dovecote"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the loft was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the loft is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the loft is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the loft is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the loft failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _parsed(model, reply: dict):
    try:
        return model.model_validate(reply)
    except ValidationError as error:
        raise ToolError("The reply from the loft is not in the expected form.") from error


class Settings(BaseModel):
    grams: int = 0
    hour: int = 0


class Feeder(BaseModel):
    id: str
    settings: Settings = Settings()


@server.tool()
def add_feeder(
    name: str, grams: Annotated[int, Field(ge=1, le=2000)], hour: Annotated[int, Field(ge=0, le=23)]
) -> str:
    """Add a feeder that gives some grams of feed at an hour of the day."""
    body = {"name": _text(name, "name"), "settings": {"grams": grams, "hour": hour}}
    feeder = _parsed(Feeder, _call("POST", "/feeders", json=body))
    lines = [f"{key}: {value}" for key, value in feeder.settings]
    return "\n".join([f"Added feeder {feeder.id}", *lines])


if __name__ == "__main__":
    server.run()
