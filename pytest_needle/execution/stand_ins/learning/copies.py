"""What was asked of a copy of a reply, such as an SDK's object, where no spy could see it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from types import FrameType
from typing import Any

from pytest_needle.execution.stand_ins.learning import peeking
from pytest_needle.execution.stand_ins.learning.declarations import schema_of
from pytest_needle.execution.stand_ins.learning.watching import Notes, Watched, is_spy
from pytest_needle.execution.stand_ins.replies.forms import raising_frame
from pytest_needle.source.callables import attributes

_DEEPEST_INSIDE = 2
_FIELD_NAME = re.compile(r"(?<![\w-])(?:[a-z]+(?:_[a-z]+)+|id)(?![\w-])")
_ABOUT_ARGUMENTS = re.compile(r"missing \d+ required|unexpected keyword argument")


def mend_copy(notes: Notes, exception: BaseException) -> bool:
    """Give the original the field that its copy lacked, and all others that the same code will ask for."""
    missing = exception.name if isinstance(exception, AttributeError) else None
    if isinstance(exception, KeyError) and exception.args:
        missing = exception.args[0]
    if type(missing) is not str or not notes.copied:
        return False
    if missing == "get":  # The code takes the SDK's object for a dict, which no reply would make it.
        return False
    for frame, node in peeking.expressions_that_raised(exception):
        if (asked := _asked(node)) is None or not _is_about(asked, missing, notes):
            continue
        copy = getattr(exception, "obj", None)
        copy = peeking.value_of(asked[0], frame) if copy is None else copy
        original = _original_of(copy, notes)
        if original is None and isinstance(exception, KeyError):
            original = notes.copied[-1]
        if original is not None:
            _add_fields(original, copy, frame, asked[0], notes)
            original._shape.child(missing).is_left_out = False
            return True
    return False


def supply_arguments(notes: Notes, exception: BaseException) -> bool:
    """An SDK has built an object from the fields of a copy, and they were not those that it takes."""
    if not (type(exception) is TypeError and notes.copied and _ABOUT_ARGUMENTS.search(str(exception))):
        return False
    frame, node = peeking.expressions_that_raised(exception)[0]
    if not (isinstance(node, ast.Call) and any(keyword.arg is None for keyword in node.keywords)):
        return False
    shape = notes.copied[-1]._shape
    if "missing" in str(exception):
        names = re.findall(r"'(\w+)'", str(exception))
    else:  # What fills an object that nothing has read goes once it has fields.
        names = [] if shape.fields else schema_of(peeking.value_of(node.func, frame)).get("required", [])
    for name in names:
        field = shape.child(name)
        field.is_optional = field.is_left_out = False
    return bool(names)


def supply_named(notes: Notes, exception: BaseException) -> bool:
    """An SDK has refused a copy in words that name a field, as in "no value for display_name"."""
    raiser = raising_frame(exception)
    if not (raiser and notes.copied and type(exception) is ValueError) or notes.code.owns(
        raiser.f_code.co_filename
    ):
        return False
    shape = notes.copied[-1]._shape
    names = [name for name in _FIELD_NAME.findall(str(exception)) if name not in shape.fields]
    for name in names:
        shape.child(name)
    return bool(names)


def fill_copy(notes: Notes, frame: FrameType, copy: dict[Any, Any]) -> None:
    """`get` is about to be called on a dict. If that is a copy, it gets what the original would give."""
    call = peeking.expression(frame)
    key = peeking.value_of(call.args[0], frame) if isinstance(call, ast.Call) and call.args else None
    if type(key) is not str or not notes.is_spelt_out(key):
        return
    if key not in copy and (original := _original_of(copy, notes, depth=1)) is not None:
        value = original.get(key)
        if value is not None:
            copy[key] = value


def note_probe(notes: Notes, frame: FrameType) -> None:
    """`hasattr`, and `getattr` with a default, raise nothing when the copy lacks a field."""
    holder, key, is_optional = _asked(peeking.expression(frame)) or (None, None, False)
    if not (holder and key and is_optional) or hasattr(copy := peeking.value_of(holder, frame), key):
        return
    if peeking.is_recursive(frame) or any(f".{key}(" in line for line in peeking.lines_to_come(frame)):
        return  # It converts any value, or asks for a method.
    if is_spy(copy):  # An SDK would have made an object of it, had it been one.
        if copy._shape.kind == "unknown" and notes.copied and not hasattr(dict, key):
            copy._field(key, None)
    elif (original := _original_of(copy, notes)) is not None:
        _add_fields(original, copy, frame, holder, notes)


def note_default(notes: Notes, frame: FrameType) -> None:
    """An SDK's `__getattr__` has given None for a field that its copy lacks."""
    code = frame.f_code
    copy, name = (*map(frame.f_locals.get, code.co_varnames[: code.co_argcount]), None, None)[:2]
    if type(name) is str and not name.startswith("_") and (original := _original_of(copy, notes)) is not None:
        original._shape.child(name)


def _asked(node: ast.AST | None) -> tuple[ast.expr, str | None, bool] | None:
    """Return what an expression reads from, the key if it is spelt out, and whether it may be absent."""
    match node:
        case ast.Subscript(value=holder, slice=key, ctx=ast.Load()):
            return holder, _text(key), False
        case ast.Call(func=ast.Attribute(value=holder, attr="get" | "pop" as method), args=[key, *default]):
            return holder, _text(key), method == "get" or bool(default)
        case ast.Call(func=ast.Name(id="getattr" | "hasattr" as function), args=[holder, key, *default]):
            return holder, _text(key), function == "hasattr" or bool(default)
        case ast.Attribute(value=holder, attr=name, ctx=ast.Load()):
            return holder, name, False
    return None


def _text(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _is_about(asked: tuple[ast.expr, str | None, bool], missing: str, notes: Notes) -> bool:
    return asked[1] == missing or (asked[1] is None and notes.is_literal(missing))


def _add_fields(original: Watched, copy: Any, frame: FrameType, holder: ast.expr, notes: Notes) -> None:
    function = notes.code.file(frame.f_code.co_filename).function_at(frame.f_lineno)
    nodes = list(ast.walk(function)) if function else []
    methods = {node.func for node in nodes if isinstance(node, ast.Call)}
    for node in nodes:
        if node in methods or not (asked := _asked(node)) or ast.dump(asked[0]) != ast.dump(holder):
            continue
        _, key, is_optional = asked
        if key and key not in original._shape.fields and not hasattr(type(copy), key):
            original._shape.child(key).is_optional = is_optional


def is_a_copy(data: dict[str, Any], notes: Notes) -> bool:
    return _original_of(data, notes, depth=1) is not None


def _original_of(copy: Any, notes: Notes, depth: int = _DEEPEST_INSIDE) -> Any:
    if not (held := {id(each) for each in _contents(copy, depth)}):
        return None
    originals = (each for each in notes.copied if not held.isdisjoint(map(id, each._children.values())))
    return next(originals, None)


def _contents(holder: Any, depth: int) -> Iterator[Any]:
    values = [*dict.values(holder)] if issubclass(type(holder), dict) else []
    values += attributes(holder).values()
    for value in values:
        if is_spy(value):
            yield value
        elif depth > 1 and type(value) is dict:
            yield from _contents(value, depth - 1)
