"""Telling from its source, without running it, whether importing a module would yield a tool.

Each name is followed to where it was bound, across the user's own modules, and given a `Kind`.
"""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import TypeAlias

from pytest_needle.discovery.modules import Module

_Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef

_TOOL_WORD = re.compile(r"(?:(?:^|_)tool|Tool)(?:s|box|set|kit)?(?:$|_plain$|_function$)")
_REGISTERS = re.compile(r"mount|import_server|include|register|add_function|add_provider")
_USES = re.compile(r"a?(?:run|call|invoke|serve|stream)(?:_|$)|definitions$")


class Kind(IntEnum):
    NOTHING = 0
    TOOL = 1
    """A decorated function, or a collection of them. Calling one gives plain data."""
    HOLDER = 2
    """What a maker returns: a server, an agent, a framework's tool object, a decorator."""
    MAKER = 3
    """A decorator, class or factory from which tools or their holders come."""


@dataclass(frozen=True)
class _Value:
    kind: Kind = Kind.NOTHING
    scope: _Scope | None = None
    """The body of one of the user's modules, classes or functions."""
    path: str = ""
    """The dotted name of something in a library."""


_NOTHING = _Value()


@dataclass
class _Effects:
    """What running a body would do."""

    defines: bool = False
    """It decorates a function as a tool, or subclasses a tool class."""
    registers: bool = False
    """It calls a maker for the call's effect, or hands a holder to the user's own function."""
    holds: bool = False
    """It keeps a new holder or a collection of tools under a name."""
    uses: bool = False
    """It calls a tool or runs a server, as a script does."""
    makes: bool = False
    """It calls a maker."""
    returns: Kind = Kind.NOTHING


class Sources:
    """The user's modules, each parsed once.

    `find` gives the top-level module of a name if it is the user's own. `frameworks` maps the import name
    of each framework to a pattern for the names of its makers.
    """

    def __init__(self, find: Callable[[str], Module | None], frameworks: Mapping[str, str]) -> None:
        self._find = find
        self._frameworks = frameworks
        self._modules: dict[str, _Value] = {}

    def may_hold_tools(self, module: Module) -> bool:
        """Whether a module is worth importing. One that cannot be parsed is, so that Python says why."""
        scope = _Scope(self, module)  # Not kept: the trees of a large package would fill memory.
        try:
            if any(isinstance(node, _Function) and scope.is_decorated(node) for node in scope.body):
                return True
            effects = scope.effects()
        except RecursionError:
            return "tool" in scope.text.lower()
        return (
            scope.is_broken or effects.defines or ((effects.registers or effects.holds) and not effects.uses)
        )

    def factories(self, module: Module) -> Iterator[tuple[str, bool]]:
        """Yield the functions that seem to build a holder of tools, and whether each needs arguments."""
        scope = self.scope_of(module)
        for node in scope.body:
            if isinstance(node, _Function) and (value := scope.lookup(node.name)).scope:
                effects = value.scope.effects()
                is_decorator = effects.returns is Kind.MAKER or _passes_its_argument_on(node)
                builds = effects.returns or (effects.uses and effects.makes)
                if builds and value.kind is not Kind.TOOL and not is_decorator:
                    arguments = node.args
                    positional = len(arguments.posonlyargs) + len(arguments.args)
                    yield node.name, positional > len(arguments.defaults) or None in arguments.kw_defaults

    def imported_by(self, module: Module) -> Iterator[Module]:
        """Yield the user's top-level modules that a module imports."""
        for node in ast.walk(ast.Module(self.scope_of(module).body, [])):
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            else:
                names = [node.module or ""] if isinstance(node, ast.ImportFrom) and not node.level else []
            yield from filter(None, (self._find(name.partition(".")[0]) for name in names))

    def scope_of(self, module: Module) -> _Scope:
        known = self._modules.get(module.name)
        if known is None or known.scope is None:
            known = self._modules[module.name] = _Value(scope=_Scope(self, module))
        assert known.scope is not None
        return known.scope

    def imported(self, dotted: str) -> _Value:
        if dotted not in self._modules:
            first, *rest = dotted.split(".")
            top = self._find(first)
            if top is None:
                self._modules[dotted] = self.from_library(dotted)
            else:
                module = top.descend(rest)
                self._modules[dotted] = _Value(scope=_Scope(self, module)) if module else _NOTHING
        return self._modules[dotted]

    def from_library(self, dotted: str) -> _Value:
        """Judge something in a library by its name alone."""
        package, *names = dotted.split(".")
        if package in self._frameworks:
            # The name before the last may be a class, as in `StructuredTool.from_function`.
            named = names[-1:] + [name for name in names[-2:-1] if name[0].isupper()]
            is_maker = any(re.fullmatch(self._frameworks[package], name) for name in named)
        else:
            is_maker = package not in sys.stdlib_module_names and bool(names and _TOOL_WORD.search(names[-1]))
        return _Value(Kind.MAKER if is_maker else Kind.NOTHING, path=dotted)


class _Scope:
    """The body of a module, a class or a function."""

    def __init__(
        self,
        sources: Sources,
        module: Module,
        node: _Function | ast.ClassDef | None = None,
        outer: _Scope | None = None,
    ) -> None:
        self.sources, self.module, self.node, self.outer = sources, module, node, outer
        self.is_broken = False
        self._values: dict[str | ast.AST, _Value] = {}
        self._effects: _Effects | None = None

    @property
    def text(self) -> str:
        return self.module.file.read_text("latin-1") if self.module.file else ""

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
        return list(_executed(self.body))

    @cached_property
    def _bindings(self) -> Mapping[str, list[ast.AST | tuple[str, str | None]]]:
        """For each name, the definitions and expressions bound to it, and the imports as (module, member)."""
        bindings: dict[str, list[ast.AST | tuple[str, str | None]]] = defaultdict(list)
        if isinstance(self.node, _Function):
            bindings.update({each.arg: [] for each in ast.walk(self.node.args) if isinstance(each, ast.arg)})
        for node in self._nodes:
            if isinstance(node, _Function | ast.ClassDef):
                bindings[node.name].append(node)
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    first = alias.name.partition(".")[0]
                    bindings[alias.asname or first].append((alias.name if alias.asname else first, None))
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    bindings[alias.asname or alias.name].append((self._absolute(node), alias.name))
            for target, value in _assignments(node):
                names = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
                for name in names:
                    if isinstance(name, ast.Name):
                        bindings[name.id].append(value)
        return bindings

    def _absolute(self, node: ast.ImportFrom) -> str:
        package = self.module.name.split(".")
        package = package[: len(package) - node.level + bool(self.module.folders)] if node.level else []
        return ".".join(filter(None, [*package, node.module]))

    def lookup(self, name: str) -> _Value:
        if name not in self._values:
            self._values[name] = _NOTHING  # Ends a cycle.
            self._values[name] = self._resolve(name)
        return self._values[name]

    def _resolve(self, name: str) -> _Value:
        if name in self._bindings:
            return _strongest(self._bound(binding) for binding in self._bindings[name])
        if self.outer:
            return self.outer.lookup(name)
        if hasattr(builtins, name):
            return _Value(path=f"builtins.{name}")
        stars = (binding[0] for binding in self._bindings.get("*", ()) if isinstance(binding, tuple))
        return _strongest(self._bound((module, name)) for module in stars)

    def _bound(self, binding: ast.AST | tuple[str, str | None]) -> _Value:
        if not isinstance(binding, tuple):
            return self.value(binding)
        module, member = binding
        value = self.sources.imported(module) if module else _NOTHING
        return self._member(value, member) if member else value

    def _member(self, owner: _Value, name: str) -> _Value:
        if owner.path:
            return self.sources.from_library(f"{owner.path}.{name}")
        if scope := owner.scope:
            if scope.node is None and scope.module.child(name):
                return _strongest([scope.lookup(name), self.sources.imported(f"{scope.module.name}.{name}")])
            if name in scope._bindings or (scope.node is None and "*" in scope._bindings):
                return scope.lookup(name)
        if _USES.match(name):
            return _NOTHING
        if _TOOL_WORD.search(name) or (owner.kind >= Kind.HOLDER and _REGISTERS.match(name)):
            return _Value(Kind.MAKER)
        return _Value(Kind.HOLDER) if owner.kind >= Kind.HOLDER else _NOTHING

    def value(self, node: ast.AST) -> _Value:
        if node not in self._values:
            self._values[node] = _NOTHING  # Ends a cycle.
            self._values[node] = self._evaluate(node)
        return self._values[node]

    def _evaluate(self, node: ast.AST) -> _Value:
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
                return _Value(Kind.MAKER) if self.value(body).kind else _NOTHING
            case ast.ListComp(elt=item) | ast.SetComp(elt=item) | ast.GeneratorExp(elt=item):
                return self.value(item)
            case ast.Constant() | ast.JoinedStr() | ast.Compare():
                return _NOTHING
        parts = (part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.Constant))
        return _strongest(self.value(part) for part in parts)

    def _result(self, call: ast.Call) -> _Value:
        callee = self.value(call.func)
        is_class = callee.scope is not None and isinstance(callee.scope.node, ast.ClassDef)
        if callee.kind is Kind.MAKER or (callee.kind is Kind.HOLDER and isinstance(call.func, ast.Call)):
            return _Value(Kind.HOLDER, callee.scope if is_class else None)
        if callee.kind or _USES.match(_last_name(call.func)):
            return _NOTHING
        if is_class:
            return _Value(scope=callee.scope)
        # What is given a maker or tools may hand them back, as `partial`, `map` and `list` do.
        is_plumbing = callee.path.partition(".")[0] in ("builtins", "functools", "itertools", "typing")
        return _Value(min(self._strongest_argument(call), Kind.HOLDER)) if is_plumbing else _NOTHING

    def _strongest_argument(self, call: ast.Call) -> Kind:
        return _strongest(self.value(each) for each in [*call.args, *call.keywords]).kind

    def _definition(self, node: _Function | ast.ClassDef) -> _Value:
        # A method does not see the names of its class.
        outer = self.outer if isinstance(self.node, ast.ClassDef) else self
        scope = _Scope(self.sources, self.module, node, outer)
        if self.is_decorated(node):
            return _Value(Kind.TOOL, scope)
        effects = scope.effects()
        makes = effects.defines or effects.registers or bool(effects.returns)
        if isinstance(node, ast.ClassDef):
            methods = [scope.value(each) for each in node.body if isinstance(each, _Function)]
            makes = makes or effects.holds or self._has_tool_base(node)
            makes = makes or any(each.kind or (each.scope and each.scope.effects().holds) for each in methods)
        return _Value(Kind.MAKER if makes else Kind.NOTHING, scope)

    def is_decorated(self, node: _Function | ast.ClassDef) -> bool:
        # `@server.call_tool()` counts for its receiver, though its name is that of a use.
        parts = (part for decorator in node.decorator_list for part in _chain(decorator))
        return any(self.value(part).kind >= Kind.HOLDER for part in parts)

    def _has_tool_base(self, node: ast.ClassDef) -> bool:
        return any(self.value(base).kind is Kind.MAKER for base in node.bases)

    def effects(self) -> _Effects:
        if self._effects is None:
            self._effects = _Effects()
            for node in self._nodes:
                self._note(node, self._effects)
        return self._effects

    def _note(self, node: ast.AST, effects: _Effects) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                effects.defines |= self.is_decorated(node)
            case ast.ClassDef():
                body = _Scope(self.sources, self.module, node, self).effects()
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
                effects.registers |= not callee.path.startswith("builtins.") and bool(self.value(call).kind)
                effects.registers |= not callee.path and given is Kind.HOLDER
            case ast.Call(func=function):
                callee = self.value(function)
                owner = self.value(function.value) if isinstance(function, ast.Attribute) else _NOTHING
                is_run = _USES.match(_last_name(function)) and (owner.kind or self._strongest_argument(node))
                has_tool_methods = owner.kind is Kind.HOLDER and owner.scope and owner.scope.effects().defines
                is_own = callee.scope is not None and isinstance(callee.scope.node, _Function)
                effects.makes |= callee.kind is Kind.MAKER
                effects.uses |= bool(callee.kind is Kind.TOOL or is_run or has_tool_methods)
                effects.uses |= is_own and callee.scope is not None and callee.scope.effects().uses
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if node.value:
                is_new = not isinstance(node.value, ast.Name | ast.Attribute)
                effects.holds |= is_new and self.value(node.value).kind in (Kind.TOOL, Kind.HOLDER)


def _strongest(values: Iterable[_Value]) -> _Value:
    return max(values, key=lambda value: (value.kind, bool(value.scope or value.path)), default=_NOTHING)


def _executed(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the nodes that run with a body: not those inside its functions and classes, nor a main block."""
    pending = list(body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.If) and _is_false_on_import(node.test):
            pending += node.orelse
        elif not isinstance(node, ast.Constant | ast.Name | ast.expr_context):
            yield node
            if not isinstance(node, _Function | ast.ClassDef | ast.Lambda):
                pending += ast.iter_child_nodes(node)


def _is_false_on_import(test: ast.expr) -> bool:
    match test:
        case ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]):
            return {ast.unparse(left), ast.unparse(right)} == {"__name__", "'__main__'"}
    return _last_name(test) == "TYPE_CHECKING"


def _assignments(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    match node:
        case ast.Assign(targets=targets, value=value):
            yield from ((target, value) for target in targets)
        case ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if node.value:
            yield node.target, node.value
        case ast.For() | ast.AsyncFor() | ast.comprehension():
            yield node.target, node.iter
        case ast.withitem(context_expr=value, optional_vars=ast.expr() as target):
            yield target, value


def _chain(node: ast.expr) -> Iterator[ast.expr]:
    """Yield `a.b()`, `a.b` and `a`."""
    yield node
    if isinstance(node, ast.Call | ast.Attribute):
        yield from _chain(node.func if isinstance(node, ast.Call) else node.value)


def _last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _passes_its_argument_on(function: _Function) -> bool:
    """Whether a function looks like a decorator: it returns a call on its one argument."""
    match function:
        case ast.FunctionDef(
            args=ast.arguments(args=[argument]), body=[*_, ast.Return(ast.Call(args=[given]))]
        ):
            return _last_name(given) == argument.arg and argument.arg in ("f", "fn", "func", "function")
    return False
