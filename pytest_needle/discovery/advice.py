"""What a scan did not find, and how the user can reach it."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pytest_needle.discovery.adapters.protocol import own_code
from pytest_needle.discovery.modules import Module
from pytest_needle.discovery.project import Project
from pytest_needle.discovery.scopes import Function
from pytest_needle.records import ToolUnderTest

MAX_SUGGESTIONS = 5
_MARK = r"(?:\w+\.)*(?:tool|tool_plain|function_tool|call_tool)\b"
_MARKED_NAME = re.compile(rf"^[ \t]*@{_MARK}.*?^[ \t]*(?:async )?def (\w+)", re.MULTILINE | re.DOTALL)
_TEST_CODE = re.compile(
    r"^(?:(?:async )?def test|class Test|(?:import|from) (?:pytest|unittest))", re.MULTILINE
)


def why_no_tools(project: Project, label: str, *, has_foreign_tools: bool) -> str:
    problem = f"no tools found in {label}."
    if project.target is None or project.target.name:
        return (
            f"{problem} It must be a tool, a list of functions, a Toolbox, a server, an agent, "
            "or a factory that returns or serves one of these."
        )
    if has_foreign_tools:
        problem += " It only imports the tools of other packages; name those."
    advice = []
    ready, needy = _factories(project, project.modules)
    if ready:
        advice.append(f"A factory is called only when it is named. Try:{_options(ready)}")
    if needy:
        advice.append(f"{needy[0]} looks like a factory with arguments. {how_to_build(*needy[0].split(':'))}")
    unscanned = [each for each in _left_out(project) if project.sources.may_hold_tools(each)]
    if scripts := [each.name for each in [*unscanned, *project.sources.scripts]]:
        advice.append(
            f"A script is imported, and so run, only when it is named. These have tools:{_options(scripts)}"
        )
    fallback = (
        "Mark functions with needle's @tool, or name a list of plain functions, a server or its "
        f"factory, as in --needle-tools={label}:TOOLS. Tests, migrations and __main__ are not scanned."
    )
    return "\n".join([problem, *(advice or [fallback])])


def how_to_build(module: str, name: str) -> str:
    return (
        f"Call it in conftest.py:\n\nfrom {module} import {name}\n\n"
        f"def pytest_needle_setup(needle):\n    needle.add(lambda: {name}(...))\n"
    )


def untested(project: Project, tools: Iterable[ToolUnderTest]) -> Iterator[str]:
    """Name what the source of a scanned target shows to be a tool, and is not among `tools`."""
    if project.target is None or project.target.name:
        return
    found = {key for tool in tools for key in _keys(tool)}
    left_out = list(_left_out(project))
    scripts = {each.name for each in project.sources.scripts} - sys.modules.keys()
    for module in [*project.modules, *left_out]:
        if names := _marked_but_missing(module, found):
            more = len(names) - MAX_SUGGESTIONS
            shown = ", ".join(names[:MAX_SUGGESTIONS]) + (f" and {more} more" if more > 0 else "")
            yield (
                f"Marked as a tool in {module.name}, but not found: {shown}. "
                + _how_to_reach(project, module, is_unscanned=module in left_out or module.name in scripts)
            )
        elif module.name in scripts:
            yield (
                f"{module.name} is a script, so it was not imported. "
                f"If it has tools of its own, add --needle-tools={module.name}, which runs it."
            )


def _how_to_reach(project: Project, module: Module, *, is_unscanned: bool) -> str:
    ready, needy = _factories(project, [module])
    if ready:
        return f"Add --needle-tools={ready[0]}."
    if needy:
        return f"Call {needy[0]} in conftest.py, through needle.add."
    if is_unscanned:
        return f"Add --needle-tools={module.name}, which runs it."
    return "If a model is offered it, add the factory that registers it as a target."


def _keys(tool: ToolUnderTest) -> Iterator[tuple[str | None, str]]:
    """Yield the module and name of a tool's code, and of what a decorator without `wraps` hid in it."""
    yield None, tool.name
    functions: list[Any] = [tool.function]
    for cell in getattr(tool.function, "__closure__", None) or ():
        with suppress(ValueError):  # An empty cell.
            functions += [own_code(cell.cell_contents)] if callable(cell.cell_contents) else []
    for function in functions:
        if type(function).__name__ == "function":
            yield function.__module__, function.__code__.co_name


def _marked_but_missing(module: Module, found: set[tuple[str | None, str]]) -> list[str]:
    text = _text(module)
    names = {
        name for name in _MARKED_NAME.findall(text) if found.isdisjoint([(module.name, name), (None, name)])
    }
    if not names:
        return []
    try:  # Only now, since parsing is slow. It tells code from an example in a docstring.
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return []
    functions = [node for node in ast.walk(tree) if isinstance(node, Function) and node.name in names]
    return sorted(
        {
            node.name
            for node in functions
            for each in node.decorator_list
            if re.match(_MARK, ast.unparse(each))
        }
    )


def _text(module: Module) -> str:
    with suppress(OSError):
        return module.file.read_text("utf-8-sig", "replace") if module.file else ""
    return ""


def _left_out(project: Project) -> Iterator[Module]:
    """Yield the files that are passed over for their name, such as `test_runner.py`, yet hold no test."""
    for package in project.modules:
        for module in package.children():
            if not module.is_scanned and not module.folders and not module.name.endswith("conftest"):
                yield from [] if _TEST_CODE.search(_text(module)) else [module]


def _factories(project: Project, modules: Iterable[Module]) -> tuple[list[str], list[str]]:
    """Return the likely factories as targets: those that take no arguments, and those that need some."""
    every = {
        f"{module.name}:{name}": needs_arguments
        for module in modules
        for name, needs_arguments in project.sources.factories(module)
    }
    names = [name for name in every if ":_" not in name] or list(every)
    return [name for name in names if not every[name]], [name for name in names if every[name]]


def _options(targets: list[str]) -> str:
    return "".join(f"\n  --needle-tools={each}" for each in targets[:MAX_SUGGESTIONS])
