"""What holds for the tools of every framework. Each case is skipped where its framework is missing."""

import json
import subprocess
import sys
import traceback
from importlib import metadata, util
from typing import NamedTuple

import pytest

from pytest_needle.discovery.adapters import frameworks
from pytest_needle.model.options import ToolOptions
from pytest_needle.model.tool import Reply
from pytest_needle.run import Run
from pytest_needle.settings.reading import Settings
from pytest_needle.settings.setup_hook import Setup

from .conftest import is_installed


class Flavour(NamedTuple):
    framework: str
    distribution: str
    majors: str
    header: str
    """Defines `register` and `Refusal`."""
    sends_text: bool = False
    """Its tools must return text, so `register` makes JSON of a result."""


FLAVOURS = {
    "mcp 1": Flavour(
        "mcp",
        "mcp",
        "1",
        "from mcp.server.fastmcp import FastMCP\n"
        "from mcp.server.fastmcp.exceptions import ToolError as Refusal\n"
        "server = FastMCP('shop')\nregister = server.tool()",
    ),
    "mcp 2": Flavour(
        "mcp",
        "mcp",
        "2",
        "from mcp.server import MCPServer\n"
        "from mcp.server.mcpserver.exceptions import ToolError as Refusal\n"
        "server = MCPServer('shop')\nregister = server.tool()",
    ),
    "fastmcp": Flavour(
        "fastmcp",
        "fastmcp",
        "234",
        "from fastmcp import FastMCP\nfrom fastmcp.exceptions import ToolError as Refusal\n"
        "server = FastMCP('shop')\nregister = server.tool",
    ),
    "langchain": Flavour(
        "langchain",
        "langchain-core",
        "01",
        "from langchain_core.tools import ToolException as Refusal, tool as register",
    ),
    "openai-agents": Flavour(
        "openai-agents",
        "openai-agents",
        "0",
        "from agents import ModelBehaviorError as Refusal, function_tool as register",
    ),
    "pydantic-ai": Flavour(
        "pydantic-ai",
        "pydantic-ai-slim",
        "12",
        "from pydantic_ai import Agent, ModelRetry as Refusal\nagent = Agent()\nregister = agent.tool_plain",
    ),
    "smolagents": Flavour(
        "smolagents", "smolagents", "1", "from smolagents import tool as register\nRefusal = ValueError"
    ),
}

AS_TEXT = """
import functools, inspect, json
def as_text(function):
    @functools.wraps(function)
    def plain(**arguments):
        return json.dumps(function(**arguments))
    @functools.wraps(function)
    async def awaiting(**arguments):
        return json.dumps(await function(**arguments))
    return awaiting if inspect.iscoroutinefunction(function) else plain
"""
ANTHROPIC = """
import anthropic.lib.tools
Refusal = getattr(anthropic.lib.tools, "ToolError", ValueError)
def register(function):
    decorate = anthropic.beta_async_tool if inspect.iscoroutinefunction(function) else anthropic.beta_tool
    return decorate(as_text(function))
"""
CLAUDE = """
from claude_agent_sdk import tool
Refusal = ValueError
def register(function):
    run = as_text(function)
    @functools.wraps(function)
    async def handler(arguments):
        text = run(**arguments)
        return {"content": [{"type": "text", "text": await text if inspect.isawaitable(text) else text}]}
    types = {name: kind for name, kind in function.__annotations__.items() if name != "return"}
    return tool(function.__name__, function.__doc__, types)(handler)
"""
GOOGLE_ADK = "from google.adk.tools import FunctionTool as register\nRefusal = ValueError"
LLAMA_INDEX = """
from llama_index.core.tools import FunctionTool
Refusal = ValueError
def register(function):
    return FunctionTool.from_defaults(function, description=function.__doc__)
"""
LARGE_FLAVOURS = {
    "anthropic": Flavour("anthropic", "anthropic", "012", AS_TEXT + ANTHROPIC, sends_text=True),
    "claude-agent-sdk": Flavour(
        "claude-agent-sdk", "claude-agent-sdk", "0", AS_TEXT + CLAUDE, sends_text=True
    ),
    "google-adk": Flavour("google-adk", "google-adk", "12", GOOGLE_ADK),
    "crewai": Flavour(
        "crewai", "crewai", "1", "from crewai.tools import tool as register\nRefusal = ValueError"
    ),
    "llama-index": Flavour("llama-index", "llama-index-core", "0", LLAMA_INDEX),
    "strands": Flavour(
        "strands", "strands-agents", "1", "from strands import tool as register\nRefusal = ValueError"
    ),
}
FLAVOURS |= {name: each for name, each in LARGE_FLAVOURS.items() if is_installed(each.distribution)}

TOOLS = '''
import sys
from pydantic import TypeAdapter
from shop.setup_tools import Refusal, register

@register
def divide(total: int, parts: int) -> int:
    """Share a total out.

    Args:
        total: What there is.
        parts: How many take a share.
    """
    if total < 0:
        try:
            [][0]
        except IndexError as error:
            raise Refusal("total must not be negative") from error
    return total // parts

@register
def order(sku: str) -> dict:
    """Place an order.

    Args:
        sku: The article.
    """
    if sku == "exit":
        sys.exit(3)
    if sku == "invalid":
        TypeAdapter(int).validate_python(sku)
    return {"id": "order-1", "lines": [sku]}
'''

ASYNC_TOOL = '''
import asyncio
@register
async def wait(steps: int) -> int:
    """Wait a little."""
    await asyncio.sleep(0)
    return 10 // steps
'''


def installed(flavour):
    try:
        version = metadata.version(flavour.distribution)
    except metadata.PackageNotFoundError:
        version = "none"
    if version[0] not in flavour.majors:
        pytest.skip(f"{flavour.distribution} is {version}")
    return flavour


@pytest.fixture(params=FLAVOURS.values(), ids=FLAVOURS)
def flavour(request):
    return installed(request.param)


@pytest.fixture
def shop(project, flavour):
    script = "import shop.maths\nopen('ran', 'w')"
    files = {"__init__": "", "setup_tools": flavour.header, "maths": TOOLS, "script": script}
    return project.write({f"shop/{name}.py": source for name, source in files.items()})


def test_the_tools_are_found_and_described(shop, flavour):
    tools = shop.tools("shop")
    divide = tools["divide"]
    assert sorted(tool.id for tool in tools.values()) == ["shop.maths.divide", "shop.maths.order"]
    assert divide.framework == flavour.framework
    assert divide.framework_version == metadata.version(flavour.distribution)
    assert divide.definition["description"].startswith("Share a total out.")
    assert divide.parameters["required"] == ["total", "parts"]
    assert json.loads(json.dumps(divide.definition)) == divide.definition
    assert divide.function.__code__.co_filename.endswith("maths.py")
    assert not (shop.root / "ran").exists()


def test_a_result_is_data_as_the_author_meant_it(shop, flavour):
    tools = shop.tools("shop")
    assert shop.call(tools["divide"], total=7, parts=2) == Reply("3" if flavour.sends_text else 3)
    assert shop.call(tools["order"], sku="A1") == Reply({"id": "order-1", "lines": ["A1"]})


def test_a_crash_is_the_original_exception_with_its_traceback(shop):
    divide = shop.tools("shop")["divide"]
    error = shop.call(divide, total=1, parts=0).exception
    assert type(error) is ZeroDivisionError
    assert traceback.extract_tb(error.__traceback__)[-1].line == "return total // parts"


def test_a_refusal_is_not_taken_for_its_cause(shop, flavour):
    divide = shop.tools("shop")["divide"]
    reply = shop.call(divide, total=-1, parts=1)
    assert str(reply.exception) == "total must not be negative"
    assert isinstance(reply.exception, divide.refusals) == (type(reply.exception) is not ValueError)
    assert not reply.hidden or flavour.framework in ("openai-agents", "google-adk")


def test_rejected_arguments_are_told_from_a_validation_error_in_the_tool(shop):
    tools = shop.tools("shop")
    reply = shop.call(tools["divide"], total="many", parts=1)
    assert reply.rejected
    assert reply.exception is None
    assert type(shop.call(tools["order"], sku="invalid").exception).__name__ == "ValidationError"


def test_an_exit_is_a_reply_and_the_next_call_works(shop):
    call = shop.connect(shop.tools("shop")["order"])
    assert type(call({"sku": "exit"}).exception) is SystemExit
    assert call({"sku": "A1"}).value["id"] == "order-1"


def test_an_async_tool(project, flavour):
    if flavour.framework == "smolagents":
        pytest.skip("smolagents has no async tools")
    call = project.connect(project.module(flavour.header + ASYNC_TOOL)["wait"])
    assert call({"steps": 5}) == Reply("2" if flavour.sends_text else 2)
    assert type(call({"steps": 0}).exception) is ZeroDivisionError


@pytest.mark.parametrize("version", ["0.0.1", "99.0.0"])
def test_an_unsupported_version_gets_a_clear_message(shop, flavour, monkeypatch, version):
    monkeypatch.setattr(frameworks, "_installed_version", lambda distribution: version)
    (error,) = shop.scan("shop").errors
    assert f"{flavour.distribution} {version} is installed, and this version of needle reads" in error.message


def test_the_command_finds_the_crash_and_nothing_else(shop):
    (shop.root / "shop/maths.py").write_text(TOOLS.partition("@register\ndef order")[0])
    command = [sys.executable, "-m", "pytest", "-W", "error", "--needle-tools=shop", "--needle-calls=150"]
    run = subprocess.run(
        [*command, "-p", "no:asyncio", "--needle-report=report.json"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 1, run.stdout + run.stderr
    (tool,) = json.loads((shop.root / "report.json").read_bytes())["tools"]
    errors = [each for each in tool["findings"] if each["severity"] == "error"]
    assert [(each["exception"], each["location"]) for each in errors] == [
        ("ZeroDivisionError", "shop/maths.py:19")
    ]
    assert tool["calls"]["ok"]
    assert tool["lines"]["reached"] == tool["lines"]["total"]


def test_no_framework_is_imported_for_a_project_that_has_none(project):
    packages = ["mcp", "fastmcp", "langchain_core", "agents", "pydantic_ai", "smolagents"]
    packages += ["anthropic", "claude_agent_sdk", "crewai", "llama_index", "strands"]
    if not any(map(util.find_spec, packages)):
        pytest.skip("no framework is installed")
    project.write({"app.py": "import needle\n@needle.tool\ndef add(a: int): ..."})
    code = (
        "import sys, app; from pytest_needle.discovery import tools_in\n"
        f"assert tools_in(app) and not sys.modules.keys() & {[*packages, 'google.adk']}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_recording_holds_results_and_refusals(shop):
    def verdict(**options):
        settings = Settings(tools=("shop",), defaults=ToolOptions(calls=30), **options)
        run = Run(settings, Setup(), shop.root, shop.root, None)
        return run.check_recording(next(tool for tool in run.tools if tool.name == "divide"))

    assert not verdict(record=True).skip
    assert not verdict().findings
    path = shop.root / "__needle__/recordings/shop/divide.json"
    assert '"raised": "ZeroDivisionError"' in path.read_text()
    assert '"returned": ' in path.read_text()
    path.write_text(path.read_text().replace("must not be negative", "must be positive"))
    assert "total must not be negative" in verdict().findings[0].message
