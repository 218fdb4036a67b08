"""What the names in a body of source stand for, and what running it would do.

Each name is followed to where it was bound, across the user's own modules, and given a `Kind`.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Protocol

from pytest_needle.discovery.modules import Module
from pytest_needle.discovery.syntax import (
    Function,
    arguments,
    assignments,
    chain,
    defaults,
    executed,
    is_method,
    last_name,
    passed_to,
)

TOOL_WORD = re.compile(r"(?:(?:^|_)tool|Tool)(?:s|box|set|kit)?(?:$|_plain$|_function$)")
_REGISTERS = re.compile(r"mount|import_server|include|register|add_function|add_provider")
_USES = re.compile(r"a?(?:run|call|invoke|serve|stream)(?:_|$)")
_READS = ("definitions", "list_tools")
# What any module may call as it is imported, without being a script.
_SETS_UP = re.compile(
    r"(?:logging|warnings|dotenv|sys\.path|os\.environ)\..*|(?:setup|configure)_logging"
    r"|.*(?:log|logger|\))\.(?:debug|info|warning|setLevel|addHandler)",
    re.IGNORECASE,
)
_CARRIERS = ("builtins", "collections", "functools", "itertools", "types", "typing")


class Kind(IntEnum):
    NOTHING = 0
    TOOL = 1
    """A decorated function, or a collection of them. Calling one gives plain data."""
    HOLDER = 2
    """What a maker returns: a server, an agent, a framework's tool object, a decorator."""
    MAKER = 3
    """A decorator, class or factory from which tools or their holders come."""


@dataclass(frozen=True)
class Value:
    kind: Kind = Kind.NOTHING
    scope: Scope | None = None
    """The body of one of the user's modules, classes or functions."""
    path: str = ""
    """The dotted name of something in a library."""

    @property
    def is_mark(self) -> bool:
        """It is a library's decorator for tools."""
        return self.kind is Kind.MAKER and self.path.endswith("tool")


NOTHING = Value()


@dataclass
class Effects:
    """What running a body would do."""

    defines: bool = False
    """It decorates a function as a tool, or subclasses a tool class."""
    registers: bool = False
    """It calls a maker for the call's effect, or hands a holder to code that may add to it."""
    holds: bool = False
    """It keeps a new holder or a collection of tools under a name."""
    uses: bool = False
    """It calls a tool or runs a server, as a script does."""
    reads: bool = False
    """It asks for definitions, or gathers tools that exist already."""
    works: bool = False
    """It calls something that has nothing to do with tools, for the call's effect."""
    makes: bool = False
    """It calls a maker."""
    returns: Kind = Kind.NOTHING

    @property
    def has_tools(self) -> bool:
        return self.defines or self.registers or self.holds

    @property
    def is_script(self) -> bool:
        return not self.defines and (self.uses or (self.reads and self.works))


class Imports(Protocol):
    def imported(self, dotted: str) -> Value: ...
    def from_library(self, dotted: str) -> Value: ...


class Scope:
    """The body of a module, a class or a function."""

    def __init__(
        self,
        sources: Imports,
        module: Module,
        node: Function | ast.ClassDef | None = None,
        outer: Scope | None = None,
        holders: frozenset[str] = frozenset(),
    ) -> None:
        """`holders` are the parameters for which a call passes a holder."""
        self.sources, self.module, self.node, self.outer = sources, module, node, outer
        self.is_broken = False
        self._values: dict[str | ast.AST, Value] = dict.fromkeys(holders, Value(Kind.HOLDER))
        self._calls: dict[frozenset[str], Scope] = {holders: self}
        self._effects: Effects | None = None

    @cached_property
    def body(self) -> list[ast.stmt]:
        if self.node:
            return self.node.body
        try:
            return ast.parse(self.module.file.read_bytes()).body if self.module.file else []
        except (SyntaxError, ValueError, OSError, RecursionError, MemoryError):
            self.is_broken = True
            return []

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return list(executed(self.body))

    @cached_property
    def _bindings(self) -> Mapping[str, list[ast.AST | tuple[str, str | None]]]:
        """For each name, the definitions and expressions bound to it, and the imports as (module, member)."""
        bindings: dict[str, list[ast.AST | tuple[str, str | None]]] = defaultdict(list)
        if isinstance(self.node, Function):
            bindings.update({each.arg: [] for each in ast.walk(self.node.args) if isinstance(each, ast.arg)})
        for node in self._nodes:
            if isinstance(node, Function | ast.ClassDef):
                bindings[node.name].append(node)
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    first = alias.name.partition(".")[0]
                    bindings[alias.asname or first].append((alias.name if alias.asname else first, None))
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    bindings[alias.asname or alias.name].append((self._absolute(node), alias.name))
            for target, value in assignments(node):
                names = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
                for name in names:
                    if isinstance(name, ast.Name):
                        bindings[name.id].append(value)
        return bindings

    def _absolute(self, node: ast.ImportFrom) -> str:
        package = self.module.name.split(".")
        package = package[: len(package) - node.level + bool(self.module.folders)] if node.level else []
        return ".".join(filter(None, [*package, node.module]))

    def lookup(self, name: str) -> Value:
        if name not in self._values:
            self._values[name] = NOTHING  # Ends a cycle.
            self._values[name] = self._resolve(name)
        return self._values[name]

    def _resolve(self, name: str) -> Value:
        if self.outer and isinstance(self.node, Function) and (default := defaults(self.node.args).get(name)):
            return _strongest([self.outer.value(default), *map(self._bound, self._bindings[name])])
        if name in self._bindings:
            return _strongest(self._bound(binding) for binding in self._bindings[name])
        if self.outer:
            return self.outer.lookup(name)
        if hasattr(builtins, name):
            return Value(path=f"builtins.{name}")
        stars = (binding[0] for binding in self._bindings.get("*", ()) if isinstance(binding, tuple))
        return _strongest(self._bound((module, name)) for module in stars)

    def _bound(self, binding: ast.AST | tuple[str, str | None]) -> Value:
        if not isinstance(binding, tuple):
            return self.value(binding)
        module, member = binding
        value = self.sources.imported(module) if module else NOTHING
        return self._member(value, member) if member else value

    def _member(self, owner: Value, name: str) -> Value:
        if owner.path and name not in _READS:
            return self.sources.from_library(f"{owner.path}.{name}")
        if scope := owner.scope:
            if scope.node is None and scope.module.child(name):
                return _strongest([scope.lookup(name), self.sources.imported(f"{scope.module.name}.{name}")])
            if name in scope._bindings or (scope.node is None and "*" in scope._bindings):
                return scope.lookup(name)
        if _USES.match(name) or name in _READS:
            return NOTHING
        if TOOL_WORD.search(name) or (owner.kind >= Kind.HOLDER and _REGISTERS.match(name)):
            return Value(Kind.MAKER)
        return Value(Kind.HOLDER) if owner.kind >= Kind.HOLDER else NOTHING

    def value(self, node: ast.AST) -> Value:
        if node not in self._values:
            self._values[node] = NOTHING  # Ends a cycle.
            self._values[node] = self._evaluate(node)
        return self._values[node]

    def _evaluate(self, node: ast.AST) -> Value:
        match node:
            case ast.Name(id=name):
                return self.lookup(name)
            case ast.Attribute(value=owner, attr=name):
                return self._member(self.value(owner), name)
            case ast.Call():
                return self._result(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return self._definition(node)
            case ast.Lambda(body=body):
                return Value(Kind.MAKER) if self.value(body).kind or self._mentions_mark(node) else NOTHING
            case ast.ListComp(elt=item) | ast.SetComp(elt=item) | ast.GeneratorExp(elt=item):
                return self.value(item)
            case ast.Constant() | ast.JoinedStr() | ast.Compare():
                return NOTHING
        parts = (part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.Constant))
        return _strongest(self.value(part) for part in parts)

    def _result(self, call: ast.Call) -> Value:
        callee = self.value(call.func)
        is_class = callee.scope is not None and isinstance(callee.scope.node, ast.ClassDef)
        if callee.kind is Kind.MAKER or (callee.kind is Kind.HOLDER and isinstance(call.func, ast.Call)):
            return Value(Kind.HOLDER, callee.scope if is_class else None)
        if callee.kind or _USES.match(last_name(call.func)):
            return NOTHING
        if callee.scope and any(self.value(each).is_mark for each in arguments(call)):
            return Value(Kind.HOLDER, callee.scope if is_class else None)
        if is_class:
            made = (
                each for given in arguments(call) for each in ast.walk(given) if isinstance(each, ast.Call)
            )
            keeps_new_tools = any(self.value(each).kind is Kind.HOLDER for each in made)
            return Value(Kind.HOLDER if keeps_new_tools else Kind.NOTHING, callee.scope)
        # What is given a maker or tools may hand them back, as `partial`, `map` and `list` do.
        is_plumbing = callee.path.partition(".")[0] in _CARRIERS
        return Value(min(self._strongest_argument(call), Kind.HOLDER)) if is_plumbing else NOTHING

    def _strongest_argument(self, call: ast.Call) -> Kind:
        return _strongest(self.value(each) for each in arguments(call)).kind

    def _definition(self, node: Function | ast.ClassDef) -> Value:
        # A method does not see the names of its class.
        outer = self.outer if isinstance(self.node, ast.ClassDef) else self
        scope = Scope(self.sources, self.module, node, outer)
        if self.is_decorated(node):
            return Value(Kind.TOOL, scope)
        effects = scope.effects()
        makes = effects.defines or effects.registers or bool(effects.returns)
        if isinstance(node, ast.ClassDef):
            methods = [scope.value(each) for each in node.body if isinstance(each, Function)]
            makes = makes or effects.holds or self._has_tool_base(node)
            makes = makes or any(each.kind or (each.scope and each.scope.effects().holds) for each in methods)
        return Value(Kind.MAKER if makes else Kind.NOTHING, scope)

    def is_decorated(self, node: Function | ast.ClassDef) -> bool:
        # `@server.call_tool()` counts for its receiver, though its name is that of a use.
        parts = (part for decorator in node.decorator_list for part in chain(decorator))
        return any(self.value(part).kind >= Kind.HOLDER or self.is_mark(part) for part in parts)

    def is_mark(self, node: ast.expr) -> bool:
        """Whether a decorator is one for tools, or is the user's own and has one anywhere in its code."""
        value = self.value(node)
        return last_name(node) == "tool" or value.is_mark or bool(value.scope and value.scope._has_mark)

    @cached_property
    def _has_mark(self) -> bool:
        return self.node is not None and self._mentions_mark(self.node)

    def _mentions_mark(self, node: ast.AST) -> bool:
        return any(
            last_name(each.func) == "tool" if isinstance(each, ast.Call) else self.value(each).is_mark
            for each in ast.walk(node)
            if isinstance(each, ast.Name | ast.Attribute | ast.Call)
        )

    def _effects_of(self, call: ast.Call) -> Effects | None:
        """Return what a call to one of the user's functions does, given the holders that it is passed."""
        called = self.value(call.func).scope
        if called is None or not isinstance(called.node, Function):
            return None
        passed = passed_to(called.node, call).items()
        holders = frozenset(name for name, given in passed if self.value(given).kind is Kind.HOLDER)
        if holders not in called._calls:
            called._calls[holders] = Scope(self.sources, called.module, called.node, called.outer, holders)
        return called._calls[holders].effects()

    def _only_gathers(self, call: ast.Call) -> bool:
        """Whether a maker is given a list of what are tools already, and no objects for them."""
        given = [*call.args, *(each.value for each in call.keywords)]
        listed = [item for each in given if isinstance(each, ast.List | ast.Tuple) for item in each.elts]
        return (
            self.value(call.func).kind is Kind.MAKER
            and {self.value(item).kind for item in listed} == {Kind.TOOL}
            and all(each.arg != "inject" for each in call.keywords)
        )

    def _has_tool_base(self, node: ast.ClassDef) -> bool:
        return any(self.value(base).kind is Kind.MAKER for base in node.bases)

    def effects(self) -> Effects:
        if self._effects is None:
            self._effects = Effects()
            for node in self._nodes:
                with suppress(RecursionError):  # An expression of a thousand terms makes no tool.
                    self._note(node, self._effects)
        return self._effects

    def _note(self, node: ast.AST, effects: Effects) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                effects.defines |= self.is_decorated(node)
            case ast.ClassDef():
                body = Scope(self.sources, self.module, node, self).effects()
                effects.defines |= body.defines or self.is_decorated(node) or self._has_tool_base(node)
                effects.holds |= body.holds
            case ast.Attribute(attr="_needle_tool", ctx=ast.Store()):
                effects.defines = True
            case ast.Call(func=ast.Name(id="setattr"), args=[_, ast.Constant(value="_needle_tool"), _]):
                effects.defines = True
            case ast.Return(value=ast.expr() as value) | ast.Yield(value=ast.expr() as value):
                effects.returns = max(effects.returns, self.value(value).kind)
            case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(value=ast.Call() as call)):
                callee, given = self.value(call.func), self._strongest_argument(call)
                is_made = not callee.path.startswith("builtins.") and bool(self.value(call).kind)
                is_handed = given is Kind.HOLDER and callee.path in ("", "builtins.setattr")
                # A method may keep the holder for another method to fill.
                is_kept = callee.scope and is_method(callee.scope.node)
                inner = self._effects_of(call) if is_handed and not is_kept else None
                registers = is_made or (inner.has_tools or inner.makes if inner else is_handed)
                effects.registers |= registers
                effects.works |= not registers and not _SETS_UP.fullmatch(
                    callee.path or ast.unparse(call.func)
                )
            case ast.Call(func=function):
                callee = self.value(function)
                owner = self.value(function.value) if isinstance(function, ast.Attribute) else NOTHING
                is_run = _USES.match(last_name(function)) and (owner.kind or self._strongest_argument(node))
                has_tool_methods = owner.kind is Kind.HOLDER and owner.scope and owner.scope.effects().defines
                effects.reads |= last_name(function) in _READS or self._only_gathers(node)
                effects.makes |= callee.kind is Kind.MAKER
                effects.uses |= bool(callee.kind is Kind.TOOL or is_run or has_tool_methods)
                effects.uses |= (self._effects_of(node) or Effects()).uses
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if node.value:
                if not isinstance(node.value, ast.Name | ast.Attribute):
                    kind = self.value(node.value).kind
                    effects.holds |= kind in (Kind.TOOL, Kind.HOLDER)
                    effects.reads |= kind is Kind.TOOL


def _strongest(values: Iterable[Value]) -> Value:
    return max(values, key=lambda value: (value.kind, bool(value.scope or value.path)), default=NOTHING)
