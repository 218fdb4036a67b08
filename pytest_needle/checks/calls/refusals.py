"""Refusals that a model cannot act on."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_needle.execution.stand_ins import is_varied
from pytest_needle.model.call import Call
from pytest_needle.model.data import JSON_TEXT, get
from pytest_needle.model.fault import Fault
from pytest_needle.model.rule import Rule
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.trace import Trace

VAGUE = Rule(
    "vague-refusal",
    "fuzz",
    "warning",
    "the tool raised a bare `Exception` or `RuntimeError`, or gave no reason that a model can use",
)
HIDDEN = Rule("hidden-refusal", "fuzz", "warning", "the model does not get the text of a refusal")
HIDDEN_CONSTRAINT = Rule(
    "hidden-constraint",
    "fuzz",
    "warning",
    "the framework rejected a call that the schema allows",
    "state the constraint in the schema or in the parameter's description",
)
RULES = [VAGUE, HIDDEN, HIDDEN_CONSTRAINT]


def check(trace: Trace) -> Iterator[Fault]:
    ending, error = trace.ending, trace.ending.error
    if ending.kind != "refused":
        return
    if error is None and _has_stray_json(trace.call):
        return
    is_ordinary = not any(map(is_varied, trace.call.replies))
    if error is None:
        yield Fault(
            HIDDEN_CONSTRAINT, f"the schema allows a call that was rejected: {ending.text}", variant="any"
        )
    elif error.is_vague and not trace.details.caught:
        message = f"a bare {error.name} does not say whether the call or the tool is at fault: {error.text}"
        yield Fault(VAGUE, message, error.name, error.frames, fix=_how_to_refuse(trace.call.tool))
    elif error.text.strip(": ") == error.name and error.name.endswith("ToolError") and is_ordinary:
        fix = "say what was wrong with the call"
        yield Fault(VAGUE, "it refuses the call with no text at all", error.name, error.frames, fix=fix)
    elif error.is_hidden and not error.is_vague:
        message = f"the model is told only that the tool failed, and never sees {error.text}"
        yield Fault(
            HIDDEN, message, error.name, error.frames, error.name, fix=_how_to_refuse(trace.call.tool)
        )


def _has_stray_json(call: Call) -> bool:
    """MCP's SDK parses a text that looks like JSON. That matters only to a tool which asks for such text."""
    texts = {name: value for name, value in call.arguments.items() if type(value) is str}
    parsed = [name for name, text in texts.items() if isinstance(get(text, (JSON_TEXT,)), dict | list)]
    lines = str(call.tool.definition.get("description")).splitlines()
    said = [get(call.tool.parameters, ("properties", name)) for name in parsed]
    said += [line for line in lines if len(texts) == 1 or any(name in line for name in parsed)]
    return bool(parsed) and "json" not in f"{parsed} {said}".lower()


def _how_to_refuse(tool: ToolUnderTest) -> str:
    if tool.record:
        return "raise ToolError, or name the class in @tool(raises=...)"
    if tool.refusals:
        return f"raise {tool.framework}'s {tool.refusals[0].__name__}, whose text reaches the model"
    return f"return the reason as text, or set {tool.framework} up to pass errors on to the model"
