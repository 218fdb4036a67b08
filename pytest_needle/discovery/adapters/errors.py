"""An exception of the user's code, in one line or with its frames."""

import os
import sys
import traceback
from pathlib import Path

_MOST_FRAMES = 8
_DECORATORS_OF_MCP_1 = (
    *("list_tools", "call_tool", "list_prompts", "get_prompt"),
    *("list_resources", "list_resource_templates", "read_resource", "set_logging_level"),
)


def first_of(error: BaseException) -> BaseException:
    """Return an exception itself, or the first of a group such as a task group raises."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def summary(error: BaseException) -> str:
    error = first_of(error)
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")


def users_traceback(error: BaseException) -> str:
    """Format an exception without the frames of discovery, of the import system and of the event loop."""
    error = first_of(error)
    if isinstance(error, SystemExit) and error.__context__:  # A `main` may log what went wrong, and exit.
        error = first_of(error.__context__)
    standard = (str(Path(os.__file__).with_name(name)) for name in ("importlib", "asyncio", "contextlib.py"))
    hidden = ("<frozen ", str(Path(__file__).parents[2]), *standard)
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(hidden)
    ]
    lines = traceback.format_list(frames[-_MOST_FRAMES:]) + traceback.format_exception_only(error)
    if _is_for_mcp_1(error):
        lines.append("This code is written for version 1 of the MCP SDK. Install that: pip install 'mcp<2'")
    return "".join(lines).rstrip()


def _is_for_mcp_1(error: BaseException) -> bool:
    """Many servers set no upper bound, and so are installed with a version that lacks what they use."""
    if isinstance(error, AttributeError):
        is_server = type(error.obj).__module__.startswith("mcp.server.lowlevel")
        return is_server and error.name in _DECORATORS_OF_MCP_1
    if isinstance(error, ImportError) and (error.name or "").partition(".")[0] == "mcp":
        return "'McpError'" in str(error) and hasattr(sys.modules.get("mcp"), "MCPError")
    return False
