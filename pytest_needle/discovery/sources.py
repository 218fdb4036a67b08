"""Telling from its source, without running it, whether importing a module would yield a tool."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping

from pytest_needle.discovery.modules import Module
from pytest_needle.discovery.scopes import NOTHING, TOOL_WORD, Function, Kind, Scope, Value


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

    def may_hold_tools(self, module: Module) -> bool:
        """Whether a module is worth importing. One that cannot be parsed is, so that Python says why."""
        scope = Scope(self, module)  # Not kept: the trees of a large package would fill memory.
        if any(isinstance(node, Function) and scope.is_decorated(node) for node in scope.body):
            return True
        effects = scope.effects()
        return scope.is_broken or (effects.has_tools and not effects.is_script)

    def is_script_with_tools(self, module: Module) -> bool:
        effects = self.scope_of(module).effects()
        return effects.has_tools and effects.is_script

    def factories(self, module: Module) -> Iterator[tuple[str, bool]]:
        """Yield the functions that seem to build a holder of tools, and whether each needs arguments."""
        scope = self.scope_of(module)
        for node in scope.body:
            if isinstance(node, Function) and (value := scope.lookup(node.name)).scope:
                effects = value.scope.effects()
                is_decorator = effects.returns is Kind.MAKER or _passes_its_argument_on(node)
                builds = effects.returns or (effects.uses and effects.makes)
                if builds and value.kind is not Kind.TOOL and not is_decorator:
                    arguments = node.args
                    positional = len(arguments.posonlyargs) + len(arguments.args)
                    yield node.name, positional > len(arguments.defaults) or None in arguments.kw_defaults

    def scope_of(self, module: Module) -> Scope:
        known = self._modules.get(module.name)
        if known is None or known.scope is None:
            known = self._modules[module.name] = Value(scope=Scope(self, module))
        assert known.scope is not None
        return known.scope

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


def _passes_its_argument_on(function: Function) -> bool:
    """Whether a function looks like a decorator: it returns a call on its one argument."""
    match function:
        case ast.FunctionDef(
            args=ast.arguments(args=[argument]), body=[*_, ast.Return(ast.Call(args=[given]))]
        ):
            return ast.unparse(given) == argument.arg and argument.arg in ("f", "fn", "func", "function")
    return False
