"""One adapter a framework. None imports its framework before it meets one of the framework's objects."""

from pytest_needle.discovery.adapters import (
    fastmcp,
    langchain,
    mcp_sdk,
    native,
    openai_agents,
    pydantic_ai,
    smolagents,
)

BUILT_IN = tuple(
    module.ADAPTER for module in (fastmcp, mcp_sdk, langchain, openai_agents, pydantic_ai, smolagents, native)
)
