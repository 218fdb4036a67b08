"""Telling from its source, without running it, whether importing a module would yield a tool."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from pytest_needle.discovery.import_filter.bodies import NOTHING, TOOL_WORD, Body, Role, Symbol
from pytest_needle.discovery.import_filter.syntax import chain, last_name
from pytest_needle.discovery.modules import Module
from pytest_needle.source.syntax import Function

TOOLKIT_METHOD = "get_tools"
"""A class that has it, as LangChain's toolkits do, is a factory of what it returns."""
_MARKS = ("tool_plain", "function_tool", "call_tool")
_TOOL_KEYWORDS = ("tools", "fn", "func", "function", "coroutine")


class ImportFilter:
    """The user's modules, each parsed once.

    `find` gives the top-level module of a name if it is the user's own. `frameworks` maps the import name
    of each framework to a pattern for the names of its builders. Everything in a `declared` module is a
    builder, even if the module is the user's own.
    """

    def __init__(
        self,
        find: Callable[[str], Module | None],
        frameworks: Mapping[str, str],
        declared: Iterable[str] = (),
    ) -> None:
        self._declared = tuple(f"{name}." for name in declared)
        self._find = find
        self._frameworks = frameworks
        self._modules: dict[str, Symbol] = {}
        self.scripts: list[Module] = []
        """Those that `may_hold_tools` turned down although they build a holder of tools."""

    def may_hold_tools(self, module: Module) -> bool:
        """Whether a module is worth importing. One that cannot be parsed is, so that Python says why."""
        body = Body(self, module)  # Not kept: the trees of a large package would fill memory.
        if any(isinstance(node, Function) and body.is_decorated(node) for node in body.statements):
            return True
        if _is_tool_module(module, body):
            return True
        summary = body.summary()
        if summary.has_tools and summary.is_script and summary.makes:
            self.scripts.append(module)
        return body.is_broken or (summary.has_tools and not summary.is_script)

    def marked(self, module: Module) -> Iterator[Body]:
        """Yield the functions that a module makes tools of, in any of its code, whether or not that runs."""
        body = Body(self, module)
        pending: list[tuple[ast.AST, Body]] = [(node, body) for node in body.statements]
        looped: dict[str, ast.expr] = {}
        while pending:
            node, body = pending.pop()
            if isinstance(node, Function | ast.ClassDef):
                marks = (part for decorator in node.decorator_list for part in chain(decorator))
                inner = Body(self, module, node, body)
                if _is_named_function(node) and any(_is_mark(body, each) for each in marks):
                    yield inner
                pending += ((each, inner) for each in node.body)
                continue
            if isinstance(node, ast.For | ast.comprehension):
                looped[last_name(node.target)] = node.iter
            elif isinstance(node, ast.Call):
                with suppress(RecursionError):
                    yield from _handed_over(body, node, looped)
            pending += ((each, body) for each in ast.iter_child_nodes(node))

    def factories(self, module: Module) -> Iterator[tuple[str, bool]]:
        """Yield the functions and toolkits that seem to build tools, and whether each needs arguments."""
        body = Body(self, module)
        for node in body.statements:
            if isinstance(node, ast.ClassDef):
                methods = {each.name: each for each in node.body if isinstance(each, Function)}
                if TOOLKIT_METHOD in methods:
                    yield node.name, "__init__" in methods and required_arguments(methods["__init__"]) > 1
            elif isinstance(node, Function) and (value := body.lookup(node.name)).body:
                summary = value.body.summary()
                is_decorator = summary.returns is Role.BUILDER or _passes_its_argument_on(node)
                builds = summary.returns or (summary.uses and summary.makes)
                if builds and value.role is not Role.TOOL and not is_decorator:
                    yield node.name, required_arguments(node) > 0

    def imported(self, dotted: str) -> Symbol:
        if dotted not in self._modules:
            first, *rest = dotted.split(".")
            # A framework such as `google.adk` may share its namespace with the user's package.
            is_framework = f"{dotted}.".startswith(self._declared) or "." in (self.framework_of(dotted) or "")
            top = None if is_framework else self._find(first)
            if top is None:
                self._modules[dotted] = self.from_library(dotted)
            else:
                module = top.descend(rest)
                self._modules[dotted] = Symbol(body=Body(self, module)) if module else NOTHING
        return self._modules[dotted]

    def framework_of(self, dotted: str) -> str | None:
        return next((name for name in self._frameworks if f"{dotted}.".startswith(f"{name}.")), None)

    def from_library(self, dotted: str) -> Symbol:
        """Judge something in a library by its name alone."""
        package, *names = dotted.split(".")
        if dotted.startswith(self._declared):
            is_builder = True
        elif framework := self.framework_of(dotted):
            # The name before the last may be a class, as in `StructuredTool.from_function`.
            named = names[-1:] + [name for name in names[-2:-1] if name[0].isupper()]
            is_builder = any(re.fullmatch(self._frameworks[framework], name) for name in named)
        else:
            is_builder = package not in sys.stdlib_module_names and bool(
                names and TOOL_WORD.search(names[-1])
            )
        return Symbol(Role.BUILDER if is_builder else Role.NOTHING, path=dotted)


def _is_tool_module(module: Module, body: Body) -> bool:
    """Strands takes a module for a tool by its `TOOL_SPEC` and a function with the module's name."""
    name = module.name.rpartition(".")[2]
    has_function = any(isinstance(node, Function) and node.name == name for node in body.statements)
    return has_function and re.search(r"^TOOL_SPEC\b", module.text, re.MULTILINE) is not None


def _is_mark(body: Body, node: ast.expr) -> bool:
    return last_name(node) in _MARKS or body.is_mark(node)


def _is_named_function(node: ast.AST | None) -> bool:
    """False for a wrapper, whose tool goes by the name of what it wraps."""
    if not isinstance(node, Function) or node.args.vararg:
        return False
    return not any(last_name(part) == "wraps" for each in node.decorator_list for part in chain(each))


def _handed_over(body: Body, call: ast.Call, looped: Mapping[str, ast.expr]) -> Iterator[Body]:
    """Yield the functions in a call such as `add_tool(f)`, `tool()(f)` or `Agent(tools=[f])`."""
    function = call.func.func if isinstance(call.func, ast.Call) else call.func
    keywords = {each.arg: each.value for each in call.keywords}
    if "tools" not in keywords and not re.search(r"(?i)tool|_function", last_name(function)):
        return  # Following every call's name would take longer than all the rest of a scan.
    if (callee := body.value(function)).role is Role.BUILDER and callee.body is None:
        # Only the first counts: beside a function, a coroutine is the same tool.
        named = [keywords[name] for name in _TOOL_KEYWORDS if name in keywords]
        given = (named if "tools" in keywords else [*call.args, *named])[:1]
        given += [looped[each.id] for each in given if isinstance(each, ast.Name) and each.id in looped]
        bodies = (body.value(item).body for each in given for item in getattr(each, "elts", [each]))
        yield from (body for body in bodies if body and _is_named_function(body.node))


def required_arguments(function: Function) -> int:
    given = function.args
    return len(given.posonlyargs) + len(given.args) - len(given.defaults) + given.kw_defaults.count(None)


def _passes_its_argument_on(function: Function) -> bool:
    """Whether a function looks like a decorator: it returns a call on its one argument."""
    match function:
        case ast.FunctionDef(
            args=ast.arguments(args=[argument]), body=[*_, ast.Return(ast.Call(args=[given]))]
        ):
            return ast.unparse(given) == argument.arg and argument.arg in ("f", "fn", "func", "function")
    return False
