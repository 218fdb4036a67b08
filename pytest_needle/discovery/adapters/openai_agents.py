"""Function tools of the OpenAI Agents SDK, alone or in an agent and those that it hands off to."""

from __future__ import annotations

import copy
import functools
import importlib
import json
import sys
from collections.abc import Iterable
from typing import Any

from pytest_needle.discovery.adapters.frameworks import Framework, keep_quiet
from pytest_needle.discovery.adapters.protocol import Adapter, Found, definition, is_a, own_code
from pytest_needle.discovery.adapters.replies import failure, from_value, original
from pytest_needle.discovery.adapters.supplies import Supplies
from pytest_needle.records import Arguments, Caller, Reply, ToolUnderTest
from pytest_needle.runtime import Runtime

OPENAI_AGENTS = Framework("openai-agents", "openai-agents", (0, 10), 0)


def read(obj: Any) -> Iterable[object] | None:
    if "agents.tool_context" not in sys.modules:  # Many projects have a package `agents` of their own.
        return None
    if is_a(obj, "agents.AgentBase"):
        return [*obj.tools, *getattr(obj, "handoffs", ())]
    if is_a(obj, "agents.Handoff"):
        reference = getattr(obj, "_agent_ref", None)
        return [reference()] if reference else []
    if not is_a(obj, "agents.FunctionTool"):
        return None
    # An agent that serves as a tool calls a model, but its own tools can be tested.
    agent = getattr(obj, "_agent_instance", None)
    return [agent or _found(obj)]


def _found(source: Any) -> Found:
    version = OPENAI_AGENTS.prepare()
    function = _function_of(source)
    tool = ToolUnderTest(
        definition=definition(source.name, source.description, source.params_json_schema),
        framework=OPENAI_AGENTS.name,
        framework_version=version,
        output_schema=getattr(source, "output_json_schema", None),
        connect=functools.partial(_connect, source),
        refusals=(importlib.import_module("agents").ModelBehaviorError,),
        function=own_code(function),
        owner=getattr(function, "__self__", None),
    )
    return Found(tool, (tool.framework, tool.name, id(function)))


def _function_of(tool: Any) -> Any:
    if wrapped := getattr(tool, "__wrapped__", None):
        return wrapped
    # Older versions keep the function only in a closure. A tool made by hand has none.
    invoke = getattr(tool.on_invoke_tool, "_invoke_tool_impl", tool.on_invoke_tool)
    cells = dict(
        zip(
            getattr(getattr(invoke, "__code__", None), "co_freevars", ()),
            getattr(invoke, "__closure__", None) or (),
            strict=True,
        )
    )
    return cells["the_func"].cell_contents if "the_func" in cells else invoke


def _connect(source: Any, runtime: Runtime) -> Caller:
    keep_quiet(runtime)
    # The copy raises where the original would return a stock sentence.
    tool = copy.copy(source)
    importlib.import_module("agents.tool").set_function_tool_failure_error_function(tool, None)
    is_hidden = source._use_default_failure_error_function or source._failure_error_function is None
    supplies = Supplies(runtime, tool.name)
    tool_context = importlib.import_module("agents.tool_context").ToolContext
    fields = {"context": supplies.get("context"), "tool_name": tool.name, "tool_call_id": "call_needle"}

    def call(arguments: Arguments) -> Reply:
        text = json.dumps(arguments)
        try:
            value = runtime.run(tool.on_invoke_tool(tool_context(**fields, tool_arguments=text), text))
        except (Exception, SystemExit) as error:
            rejections = ["agents.ModelBehaviorError"]
            return supplies.checked(failure(original(error), hidden=is_hidden, rejections=rejections))
        return supplies.checked(from_value(value))

    return call


ADAPTER = Adapter(packages=("agents",), read=read, makers=r"function_tool|tool|FunctionTool|\w*Agent")
