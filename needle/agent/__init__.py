"""What an agent uses: tool definitions, validated calls, and each provider's form of a definition."""

from needle._errors import ToolError
from needle._field import Field, Injected
from needle.agent.toolbox import Toolbox, ToolResult
from needle.agent.tools import build_schema, pydantic_schema, tool

__all__ = [
    "Field",
    "Injected",
    "ToolError",
    "ToolResult",
    "Toolbox",
    "build_schema",
    "pydantic_schema",
    "tool",
]
