"""Output where a stdio server speaks its protocol."""

from __future__ import annotations

import linecache
from collections.abc import Iterator

from pytest_needle.model.fault import Fault
from pytest_needle.model.rule import Rule
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.trace import Trace
from pytest_needle.source.callables import unwrap

STDOUT = Rule(
    "stdout",
    "fuzz",
    "error",
    "something is written to stdout where it corrupts a stdio server; a warning for a tool on no MCP server",
    "log, or print to stderr",
)
RULES = [STDOUT]


def check(trace: Trace) -> Iterator[Fault]:
    printed, stream = trace.details.printed, trace.call.tool.stdout
    if printed and stream == "diverted" and _runs_on_both_sdks(trace.call.tool):
        stream = "unused"
    if printed and stream != "diverted":
        message = f"it wrote {printed!r} to stdout"
        yield Fault(
            STDOUT, message, frames=trace.details.printed_at, variant="any", lowered=stream == "unused"
        )


def _runs_on_both_sdks(tool: ToolUnderTest) -> bool:
    """Version 2 of MCP's SDK keeps a tool's output from the protocol, and version 1 does not."""
    code = getattr(unwrap(tool.function), "__code__", None)
    source = "".join(linecache.getlines(code.co_filename)) if code else ""
    return "mcp.server.mcpserver" in source and "mcp.server.fastmcp" in source
