"""Small shapes of code that say what a value is used for."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, TypeAlias

from pytest_needle.source.syntax import Function

Role: TypeAlias = Literal[
    "replaced",
    "searched",
    "threshold",
    "sign checked",
    "or default",
    "if used",
    "if compared",
    "slice bound",
    "table key",
]
"""A text that is replaced or searched for. A number that an item's field is compared with, or that is kept
from being negative. A value whose truth decides whether a default takes its place, whether it is stored or
sent, and whether it is compared with anything. The end of a slice. A key in a fixed table, which gives a
fixed value for any other."""

COMMON_METHODS = frozenset(
    {"get", "post", "put", "patch", "delete", "request", "send", "run", "execute", "read", "write", "open"}
    | {"update", "add", "remove", "replace", "search", "find", "list", "create", "save", "load", "query"}
)
_LOGGERS = re.compile(r"log|^ctx$|^context$|^warnings$", re.IGNORECASE)
_LEVELS = frozenset({"debug", "info", "warning", "warn", "error", "exception", "critical", "log"})
_SEARCHING: dict[str, Role] = {
    **dict.fromkeys(("replace", "sub", "subn"), "replaced"),
    **dict.fromkeys(("startswith", "endswith", "find", "index", "search", "compile", "escape"), "searched"),
}
_FORM_TESTS = frozenset(
    {"re", "len", "isinstance", "str", "int", "strip", "match", "fullmatch", "startswith"}
)
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def is_logging(call: ast.AST) -> bool:
    match call:
        case ast.Await(inner):
            return is_logging(inner)
        case ast.Call(ast.Attribute(holder, level)) if level in _LEVELS:
            return bool(_LOGGERS.search(ast.unparse(holder)))
        case ast.Call(ast.Name("print"), _, keywords):
            return all(each.arg != "file" or "stderr" in ast.unparse(each.value) for each in keywords)
    return False


def is_text(node: ast.AST) -> bool:
    match node:
        case ast.Constant(str()) | ast.JoinedStr():
            return True
        case ast.BinOp(left, ast.Add() | ast.Mod(), right):
            return is_text(left) or is_text(right)
    return False


def is_outer(name: str, function: Function) -> bool:
    return name in _outer_names(function)


@lru_cache(maxsize=1024)
def _outer_names(function: Function) -> set[str]:
    declarations = (node for node in ast.walk(function) if isinstance(node, ast.Global | ast.Nonlocal))
    return {name for node in declarations for name in node.names}


def is_silent(handler: ast.ExceptHandler) -> bool:
    """Whether a handler tells the caller nothing: it logs, sets a default, or returns none."""
    for statement in handler.body:
        match statement:
            case ast.Pass() | ast.Return(None | ast.Constant(None)):
                pass
            case ast.Assign(_, ast.Constant(None | int() | float()) | ast.Name()):
                pass
            case ast.Expr(value) if is_logging(value):
                pass
            case _:
                return False
    return True


def is_range_check(node: ast.If, *, trusts_tables: bool) -> bool:
    """Whether all that a statement does is to refuse values outside a fixed range."""
    if node.orelse or not isinstance(node.body[0], ast.Raise):
        return False
    comparisons = [part for part in ast.walk(node.test) if isinstance(part, ast.Compare)]
    for comparison in comparisons:
        operands, operator = [comparison.left, *comparison.comparators], comparison.ops[0]
        is_table = trusts_tables and getattr(operands[-1], "id", "").isupper()
        is_listed = isinstance(operands[-1], ast.Tuple | ast.List | ast.Set) or is_table
        is_bounded = sum(not isinstance(each, ast.Constant) for each in operands) == 1
        if not (
            is_listed if isinstance(operator, ast.NotIn) else is_bounded and isinstance(operator, _ORDERINGS)
        ):
            return False
    return bool(comparisons)


def checks_form(node: ast.If, own: set[str]) -> bool:
    """Whether a statement only refuses a value for its looks. `own` has its names, and those of constants."""
    if node.orelse or not isinstance(node.body[0], ast.Raise):
        return False
    for part in ast.walk(node.test):
        match part:
            case ast.Name(name) if not (name in own or name in _FORM_TESTS or name.isupper()):
                return False
            case ast.Attribute(_, name) if name not in _FORM_TESTS and not re.fullmatch("is[a-z]+", name):
                return False
            case ast.Compare(_, [ast.In() | ast.NotIn()], [ast.Name(name)]) if name not in own:
                return False
    return True


def is_fixed(node: ast.expr) -> bool:
    return all(part.id.isupper() for part in ast.walk(node) if isinstance(part, ast.Name))


def tests_presence(test: ast.expr) -> bool:
    """Whether a condition asks only if values were given."""
    return all(
        re.fullmatch(r"[\w.]+(?: is(?: not)? None)?", ast.unparse(each)) for each in conditions_in(test)
    )


def dispatched_tool(test: ast.expr, function: Function) -> str | None:
    """Return the tool that a test picks, in a function that serves several."""
    names = [each.arg for each in function.args.args]
    match test:
        case ast.Compare(
            ast.Name("name") | ast.Attribute(_, "name"), [ast.Eq()], [ast.Constant(str() as name)]
        ):
            return name if "arguments" in names or "params" in names else None
    return None


def roles_in(node: ast.AST) -> Iterator[tuple[ast.AST, Role]]:
    """Yield the parts of one operation that play a role in it."""
    match node:
        case ast.Call(ast.Attribute(_, name), [first, *_]) if name in _SEARCHING:
            yield first, _SEARCHING[name]
        case ast.Call(ast.Attribute(pattern, "sub" | "subn")):
            yield pattern, "replaced"
        case ast.Call(ast.Attribute(table, "get"), [key, default]) if _is_fixed_lookup(table, default):
            yield key, "table key"
        case ast.Slice(None, ast.expr() as end):
            yield end, "slice bound"
        case ast.Call(ast.Name("max" | "abs"), arguments):
            yield from ((each, "sign checked") for each in arguments)
        case ast.Compare(left, [ast.In() | ast.NotIn()], [right]) if not _is_a_table(right):
            yield left, "searched"
        case ast.Compare(left, [operator, *_], others) if isinstance(operator, _ORDERINGS):
            operands = [left, *others]
            if any(isinstance(each, ast.Constant) and each.value in (0, 1) for each in operands):
                yield from ((each, "sign checked") for each in operands)
            for field in (each for each in operands if isinstance(each, ast.Subscript | ast.Attribute)):
                yield from ((each, "threshold") for each in operands if each is not field)


def _is_fixed_lookup(table: ast.expr, default: ast.expr) -> bool:
    is_empty = ast.unparse(default) in ("None", "''", "0", "[]", "{}", "()", "False")
    return isinstance(table, ast.Name | ast.Dict) and is_fixed(table) and is_fixed(default) and not is_empty


def _is_a_table(node: ast.expr) -> bool:
    """Whether `in` looks a value up here, and does not search a text."""
    match node:
        case ast.Name(name):
            return name.isupper() or name.startswith("_") or _is_plural(name)
        case ast.Attribute(_, name):
            return _is_plural(name)
    return isinstance(node, ast.Tuple | ast.List | ast.Set | ast.Dict)


def _is_plural(name: str) -> bool:
    return name.endswith("s") and name not in ("contents", "address")


def conditions_in(test: ast.expr) -> Iterator[ast.expr]:
    """Yield what `and`, `or` and `not` join."""
    match test:
        case ast.BoolOp(_, parts):
            yield from (condition for part in parts for condition in conditions_in(part))
        case ast.UnaryOp(ast.Not(), part):
            yield from conditions_in(part)
        case _:
            yield test


def truth_tests(test: ast.expr, guarded: Sequence[ast.AST]) -> Iterator[tuple[ast.expr, Role]]:
    """Yield each value whose mere truth is tested, where 0 or False would have had a use of its own."""
    match test:
        case ast.BoolOp(ast.Or(), [ast.UnaryOp(ast.Not(), subject), *rest]):
            yield from truth_tests(subject, rest)
        case ast.BoolOp(ast.Or(), [subject, fallback, *_]) if not guarded:
            if ast.unparse(fallback) not in ("0", "0.0", "''", "[]", "{}", "()", "False"):
                yield subject, "or default"
        case ast.BoolOp(ast.And(), parts):
            for number, part in enumerate(parts):
                yield from truth_tests(part, [*parts[number + 1 :], *guarded])
        case ast.UnaryOp(ast.Not(), subject):
            targets = (target for each in guarded for target in getattr(each, "targets", ()))
            if ast.unparse(subject) in map(ast.unparse, targets):
                yield subject, "or default"
        case ast.Name() | ast.Attribute() | ast.Subscript() | ast.Call(ast.Attribute(_, "get")):
            if role := _use_of(test, guarded):
                yield test, role


def _use_of(subject: ast.expr, guarded: Sequence[ast.AST]) -> Role | None:
    """Adding zero is the same as adding nothing, so arithmetic is no such use."""
    text = _spelling(subject)
    for holder in (part for node in guarded for part in ast.walk(ast.Expr(node))):  # type: ignore[arg-type]
        children = (
            each for each in ast.iter_child_nodes(holder) if isinstance(each, type(subject) | ast.Subscript)
        )
        if any(_spelling(each) == text for each in children):
            if isinstance(holder, ast.BinOp | ast.AugAssign):
                return None
            return "if compared" if isinstance(holder, ast.Compare) else "if used"
    return None


def _spelling(node: ast.AST) -> str:
    """It is the same for `a.get("b")` and `a["b"]`."""
    return re.sub(r"\.get\(('\w+')\)$", r"[\1]", ast.unparse(node))
