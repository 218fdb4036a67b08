"""What an agent uses: tool definitions, validated calls, and each provider's form of a definition."""

from needle.agent.toolbox import Toolbox
from needle.agent.tools import Field, build_schema, pydantic_schema, tool

__all__ = ["Field", "Toolbox", "build_schema", "pydantic_schema", "tool"]
