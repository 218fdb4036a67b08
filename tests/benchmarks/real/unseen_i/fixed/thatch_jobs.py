"""Show a thatcher's jobs."""

import re
from typing import Literal

import httpx
from pydantic import BaseModel, ValidationError

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError

server = Server("thatch-jobs")
BASE_URL = "http://127.0.0.1:9/thatch"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the office was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the office is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the office is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the office is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return httpx.request(method, BASE_URL + path, timeout=10, **options)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"The request to the office failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _parsed(model, reply: dict):
    try:
        return model.model_validate(reply)
    except ValidationError as error:
        raise ToolError("The reply from the office is not in the expected form.") from error


class Visit(BaseModel):
    by: str
    remarks: str


class Job(BaseModel):
    title: str
    visits: list[Visit] = []


@server.tool()
def show_job(job_id: str, style: Literal["text", "json"] = "text") -> str:
    """Show a job with its visits."""
    job = _parsed(Job, _call("GET", f"/jobs/{_checked(job_id, 'job_id')}"))
    if style == "json":
        return job.model_dump_json()
    visits = [f"- {visit.by}: {visit.remarks}" for visit in job.visits]
    return "\n".join([f"# {job.title}", *visits])


if __name__ == "__main__":
    server.run()
