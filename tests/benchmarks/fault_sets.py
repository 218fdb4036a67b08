"""The sets of tools with planted faults, and their labels."""

import importlib
import inspect
import json
import pkgutil
import sys
from pathlib import Path
from typing import NamedTuple

from needle import ToolError
from needle.inspection import ResultError

SETS = Path(__file__).parent / "sets"
FAULT_KINDS = ("door", "check", "sequence")


class Symptom(NamedTuple):
    """How a fault shows: the rule that it breaks and, for a crash, the name of the exception."""

    rule: str
    exception: str | None = None

    @classmethod
    def of(cls, rule, exception):
        if rule != "crash" or exception is None:
            return cls(rule)
        name = exception.rpartition(".")[2]
        # Python 3.13 renamed `re.error`.
        return cls(rule, "PatternError" if name == "error" else name)

    def __str__(self):
        return self.exception or self.rule


class Label(NamedTuple):
    kind: str
    symptom: Symptom | None
    """None for a sound tool."""
    witness: list[dict]
    others: tuple["Label", ...] = ()
    """Further faults of the tool. They count neither as found nor as missed."""


def set_names():
    return sorted(path.parent.name for path in SETS.glob("*/labels.json"))


def read_labels(name):
    entries = json.loads((SETS / name / "labels.json").read_bytes())
    return {tool: _label(entry) for tool, entry in entries.items()}


def _label(entry):
    symptom = None if entry["kind"] == "sound" else Symptom.of(entry["rule"], entry["exception"])
    return Label(entry["kind"], symptom, entry["witness"], tuple(map(_label, entry.get("others", ()))))


def load_tools(name, modules=None):
    """Import a set, or some of its modules, with fresh state. Return its tools by name, methods bound.

    `SETS` must be on the path.
    """
    for loaded in [module for module in sys.modules if module.partition(".")[0] == name]:
        del sys.modules[loaded]
    if modules is None:
        found = pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}.")
        modules = [module.name for module in found]
    tools = {}
    for module in map(importlib.import_module, modules):
        own = [
            value for value in vars(module).values() if getattr(value, "__module__", "") == module.__name__
        ]
        tools |= {tool._needle_tool["name"]: tool for value in own for tool in _tools_in(value, own)}
    return tools


def _tools_in(value, neighbours):
    if hasattr(value, "_needle_tool"):
        return [value]
    if not inspect.isclass(value):
        return []
    methods = [name for name in vars(value) if hasattr(getattr(value, name, None), "_needle_tool")]
    if not methods:
        return []
    instances = [other for other in neighbours if isinstance(other, value)] or [value()]
    return [getattr(instances[0], name) for name in methods]


def alarm(exception):
    """What a test that accepts only ToolError learns from a call: its exception, then those behind it."""
    if isinstance(exception, ToolError):
        return ()
    if isinstance(exception, ResultError):
        return (Symptom("bad-result"),)
    chain = []
    while exception is not None:
        chain.append(Symptom.of("crash", type(exception).__name__))
        exception = exception.__context__
    return tuple(chain)
