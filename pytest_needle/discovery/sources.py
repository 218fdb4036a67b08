"""Telling from its source, without running it, whether importing a module would yield a tool."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from pytest_needle.discovery.modules import Module
from pytest_needle.discovery.scopes import NOTHING, TOOL_WORD, Kind, Scope, Value
from pytest_needle.discovery.syntax import Function, chain, last_name

TOOLKIT_METHOD = "get_tools"
"""A class that has it, as LangChain's toolkits do, is a factory of what it returns."""
_MARKS = ("tool_plain", "function_tool", "call_tool")
_TOOL_KEYWORDS = ("tools", "fn", "func", "function", "coroutine")


class Sources:
    """The user's modules, each parsed once.

    `find` gives the top-level module of a name if it is the user's own. `frameworks` maps the import name
    of each framework to a pattern for the names of its makers. Everything in a `declared` module is a maker,
    even if the module is the user's own.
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
        self._modules: dict[str, Value] = {}
        self.scripts: list[Module] = []
        """Those that `may_hold_tools` turned down although they build a holder of tools."""

    def may_hold_tools(self, module: Module) -> bool:
        """Whether a module is worth importing. One that cannot be parsed is, so that Python says why."""
        scope = Scope(self, module)  # Not kept: the trees of a large package would fill memory.
        if any(isinstance(node, Function) and scope.is_decorated(node) for node in scope.body):
            return True
        effects = scope.effects()
        if effects.has_tools and effects.is_script and effects.makes:
            self.scripts.append(module)
        return scope.is_broken or (effects.has_tools and not effects.is_script)

    def marked(self, module: Module) -> Iterator[Scope]:
        """Yield the functions that a module makes tools of, in any of its code, whether or not that runs."""
        scope = Scope(self, module)
        pending: list[tuple[ast.AST, Scope]] = [(node, scope) for node in scope.body]
        looped: dict[str, ast.expr] = {}
        while pending:
            node, scope = pending.pop()
            if isinstance(node, Function | ast.ClassDef):
                marks = (part for decorator in node.decorator_list for part in chain(decorator))
                inner = Scope(self, module, node, scope)
                if _is_named_function(node) and any(_is_mark(scope, each) for each in marks):
                    yield inner
                pending += ((each, inner) for each in node.body)
                continue
            if isinstance(node, ast.For | ast.comprehension):
                looped[last_name(node.target)] = node.iter
            elif isinstance(node, ast.Call):
                with suppress(RecursionError):
                    yield from _handed_over(scope, node, looped)
            pending += ((each, scope) for each in ast.iter_child_nodes(node))

    def factories(self, module: Module) -> Iterator[tuple[str, bool]]:
        """Yield the functions and toolkits that seem to build tools, and whether each needs arguments."""
        scope = Scope(self, module)
        for node in scope.body:
            if isinstance(node, ast.ClassDef):
                methods = {each.name: each for each in node.body if isinstance(each, Function)}
                if TOOLKIT_METHOD in methods:
                    yield node.name, "__init__" in methods and _required(methods["__init__"]) > 1
            elif isinstance(node, Function) and (value := scope.lookup(node.name)).scope:
                effects = value.scope.effects()
                is_decorator = effects.returns is Kind.MAKER or _passes_its_argument_on(node)
                builds = effects.returns or (effects.uses and effects.makes)
                if builds and value.kind is not Kind.TOOL and not is_decorator:
                    yield node.name, _required(node) > 0

    def imported(self, dotted: str) -> Value:
        if dotted not in self._modules:
            first, *rest = dotted.split(".")
            top = None if f"{dotted}.".startswith(self._declared) else self._find(first)
            if top is None:
                self._modules[dotted] = self.from_library(dotted)
            else:
                module = top.descend(rest)
                self._modules[dotted] = Value(scope=Scope(self, module)) if module else NOTHING
        return self._modules[dotted]

    def from_library(self, dotted: str) -> Value:
        """Judge something in a library by its name alone."""
        package, *names = dotted.split(".")
        if dotted.startswith(self._declared):
            is_maker = True
        elif package in self._frameworks:
            # The name before the last may be a class, as in `StructuredTool.from_function`.
            named = names[-1:] + [name for name in names[-2:-1] if name[0].isupper()]
            is_maker = any(re.fullmatch(self._frameworks[package], name) for name in named)
        else:
            is_maker = package not in sys.stdlib_module_names and bool(names and TOOL_WORD.search(names[-1]))
        return Value(Kind.MAKER if is_maker else Kind.NOTHING, path=dotted)


def _is_mark(scope: Scope, node: ast.expr) -> bool:
    return last_name(node) in _MARKS or scope.is_mark(node)


def _is_named_function(node: ast.AST | None) -> bool:
    """False for a wrapper, whose tool goes by the name of what it wraps."""
    if not isinstance(node, Function) or node.args.vararg:
        return False
    return not any(last_name(part) == "wraps" for each in node.decorator_list for part in chain(each))


def _handed_over(scope: Scope, call: ast.Call, looped: Mapping[str, ast.expr]) -> Iterator[Scope]:
    """Yield the functions in a call such as `add_tool(f)`, `tool()(f)` or `Agent(tools=[f])`."""
    function = call.func.func if isinstance(call.func, ast.Call) else call.func
    keywords = {each.arg: each.value for each in call.keywords}
    if "tools" not in keywords and not re.search(r"(?i)tool|_function", last_name(function)):
        return  # Following every call's name would take longer than all the rest of a scan.
    if (callee := scope.value(function)).kind is Kind.MAKER and callee.scope is None:
        # Only the first counts: beside a function, a coroutine is the same tool.
        named = [keywords[name] for name in _TOOL_KEYWORDS if name in keywords]
        given = (named if "tools" in keywords else [*call.args, *named])[:1]
        given += [looped[each.id] for each in given if isinstance(each, ast.Name) and each.id in looped]
        bodies = (scope.value(item).scope for each in given for item in getattr(each, "elts", [each]))
        yield from (body for body in bodies if body and _is_named_function(body.node))


def _required(function: Function) -> int:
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
