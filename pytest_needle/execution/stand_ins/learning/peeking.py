"""Reading the expression that a frame is working on, for what a spy is not told."""

from __future__ import annotations

import ast
import dis
import inspect
import linecache
import re
import sys
from dataclasses import is_dataclass
from functools import cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any, cast

_OWN_PACKAGE = __name__.rsplit(".", 2)[0]
_INSTRUCTION_SIZE = 2
_ASSIGNMENT = re.compile(r"\s*(\w+)(?::[^=]+)? = ")
_INSISTING = re.compile(r"(all\(|not |assert |\bfor .* if |^\s*)isinstance\(")
_REFUSING = re.compile(r"\s*if .*\bnot isinstance\(.*\n\s*raise\b")
_ASKING_FOR_A_NUMBER = re.compile(r"not isinstance\(.*, \(?(int|float)\b")
_LINES_OF_A_CHECK = 3


def reader() -> FrameType:
    """Return the innermost frame that is not the stand-ins' own."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OWN_PACKAGE):
        frame = frame.f_back
    return frame


def expression(frame: FrameType) -> ast.expr | None:
    return _expression(frame.f_code, frame.f_code.co_filename, frame.f_lasti)


def expressions_that_raised(exception: BaseException) -> list[tuple[FrameType, ast.expr | None]]:
    """The innermost comes first."""
    found, traceback = [], exception.__traceback__
    while traceback:
        code = traceback.tb_frame.f_code
        found.append((traceback.tb_frame, _expression(code, code.co_filename, traceback.tb_lasti)))
        traceback = traceback.tb_next
    return found[::-1]


def spells_out(frame: FrameType, value: Any) -> bool:
    """Whether the frame's function has this constant, alone or in a tuple or a set."""
    constants = frame.f_code.co_consts
    return value in constants or any(value in each for each in constants if type(each) in (tuple, frozenset))


@cache
def _expression(code: CodeType, file: str, offset: int) -> ast.expr | None:
    first, last, start, end = next(islice(code.co_positions(), offset // _INSTRUCTION_SIZE, None))
    lines = [line.encode() for line in linecache.getlines(file)[(first or 1) - 1 : last or 0]]
    if not lines:
        return None
    lines[-1] = lines[-1][:end]
    lines[0] = lines[0][start:]
    try:
        return ast.parse(b"(" + b"".join(lines) + b")", mode="eval").body
    except (SyntaxError, ValueError):
        return None


def value_of(node: ast.expr | None, frame: FrameType) -> Any:
    """Return what a literal or a dotted name stands for, or None."""
    try:
        if isinstance(node, ast.Name):
            return frame.f_locals.get(node.id, frame.f_globals.get(node.id))
        if isinstance(node, ast.Attribute):
            return getattr(value_of(node.value, frame), node.attr, None)
        if isinstance(node, ast.Dict):
            return dict.fromkeys(value_of(key, frame) for key in node.keys)
        return ast.literal_eval(node) if node else None
    except Exception:
        return None


def class_filtered_for(frame: FrameType) -> type | None:
    """Return the class whose fields the function picks out of a reply, before it builds one."""
    cls = frame.f_locals.get("cls")
    if issubclass(type(cls), type) and any("cls(**" in line for line in lines_to_come(frame)):
        return cast("type", cls)
    names = _names_in(frame.f_code)
    if {"__dataclass_fields__", "__annotations__", "fields"}.isdisjoint(names):
        return None
    named = [cls, *map(frame.f_globals.get, names)]
    classes: set[Any] = {each for each in named if issubclass(type(each), type) and is_dataclass(each)}
    return classes.pop() if len(classes) == 1 else None


def unpacked_count(frame: FrameType) -> int:
    """Return how many names the frame is assigning to, as in `a, b = value`, or 0."""
    name, argument = _instruction(frame)
    return argument if name == "UNPACK_SEQUENCE" else 0


def is_merging(frame: FrameType) -> bool:
    """Whether the frame is spreading a value into a call, as in `Model(**value)`."""
    return _instruction(frame)[0] == "DICT_MERGE"


def _instruction(frame: FrameType) -> tuple[str, int]:
    operation, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + _INSTRUCTION_SIZE]
    return dis.opname[operation], argument


def is_tested_as_boolean(frame: FrameType, key: str) -> bool:
    """No spy is asked about `value is True`."""
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    return " is " in line and bool(re.search(rf"""{re.escape(key)}["'][\])] is (not )?(True|False)""", line))


def insists_on_type(frame: FrameType) -> bool:
    """Whether the frame's `isinstance` turns other values away, and is not one of several cases."""
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    return _INSISTING.search(line) is not None


def refuses_other_types(frame: FrameType) -> bool:
    """Whether the frame's `isinstance` guards a `raise`, as in a strict SDK."""
    return _REFUSING.match("".join(lines_to_come(frame)[:2])) is not None


def goes_on_to_ask_for_a_number(frame: FrameType) -> bool:
    """As in `isinstance(value, bool) or not isinstance(value, int)`."""
    return _ASKING_FOR_A_NUMBER.search("".join(lines_to_come(frame)[:_LINES_OF_A_CHECK])) is not None


def is_reading_attribute(frame: FrameType, name: str) -> bool:
    """Whether the frame is at `value.name`, and will not call that."""
    node = expression(frame)
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    return type(node) is ast.Attribute and node.attr == name and f".{name}(" not in line


def is_recursive(frame: FrameType) -> bool:
    return frame.f_code.co_name in _names_in(frame.f_code)


def _names_in(code: CodeType) -> list[str]:
    """A comprehension may have code of its own."""
    codes = [code, *(each for each in code.co_consts if type(each) is CodeType)]
    return [name for each in codes for name in each.co_names]


def is_calling(frame: FrameType, method: str) -> bool:
    node = expression(frame)
    return type(node) is ast.Call and getattr(node.func, "attr", "") == method


def keys_read_from_copy(frame: FrameType) -> dict[str, bool]:
    """For `copy = dict(value)`, return the keys then asked of `copy`, and whether each has a default."""
    first, *rest = lines_to_come(frame)
    if not (assigned := _ASSIGNMENT.match(first)):
        return {}
    return _keys_read(assigned[1], rest)


def keys_read_from_keywords(callee: Any) -> dict[str, bool]:
    """For a function that takes `**data`, return the keys that it asks of `data`, in the same way."""
    code = getattr(callee, "__code__", None)
    if type(code) is not CodeType or not (name := inspect.getargs(code).varkw):
        return {}
    return _keys_read(name, lines_of(code))


def _keys_read(name: str, lines: list[str]) -> dict[str, bool]:
    reads = re.finditer(rf"""\b{name}(\.get\(|\.pop\(|\[)\s*["']([^"']+)["']\s*(,|\] = )?""", "".join(lines))
    return {read[2]: read[1] == ".get(" or read[3] == "," for read in reads if read[3] != "] = "}


def constants_compared(frame: FrameType) -> list[Any]:
    """For `str(value)` or `int(value)`, return what the result is compared with, there or under a name."""
    node, lines = expression(frame), lines_to_come(frame)
    if type(node) is not ast.Call or getattr(node.func, "id", "") not in ("str", "int"):
        return []
    assigned = _ASSIGNMENT.match(lines[0])
    subject, text = (rf"\b{assigned[1]}", "".join(lines[1:])) if assigned else (r"\)", lines[0])
    found = re.findall(rf"""{subject}\s*(?:[=!]=|(?:not )?in\s*[(\[{{])\s*(?:["'](\w+)["']|(\d+)\b)""", text)
    return [word or int(digits) for word, digits in found]


def lines_to_come(frame: FrameType) -> list[str]:
    return _lines_from(frame.f_code, frame.f_lineno)


def lines_of(code: CodeType) -> list[str]:
    return _lines_from(code, code.co_firstlineno)


def _lines_from(code: CodeType, first: int) -> list[str]:
    last = max(line or 0 for _, _, line in code.co_lines())
    return linecache.getlines(code.co_filename)[first - 1 : last] or [""]


def has_literal_index(frame: FrameType) -> bool:
    node = expression(frame)
    return isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant)


def table_consulted(frame: FrameType) -> tuple[Any, bool]:
    """Return the table in `table[value]`, `table.get(value)` or `value in table`, and if a miss raises."""
    match expression(frame):
        case ast.Subscript(value=table, ctx=ast.Load()):
            return value_of(table, frame), _instruction(frame)[0] != "STORE_SUBSCR"
        case ast.Call(func=ast.Attribute(value=table, attr="get")):
            return value_of(table, frame), False
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[table]):
            return value_of(table, frame), False
    return None, False


def number_compared(frame: FrameType) -> int:
    """Return the length that the frame's line tests for, as in `len(parts) >= 4`, or 0."""
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    test = re.search(r"len\(.*?\)\s*([<>=!]=?)\s*(\w+)", line)
    number = test and (int(test[2]) if test[2].isdecimal() else frame.f_globals.get(test[2]))
    if not test or type(number) is not int:
        return 0
    return number + 1 if test[1] in (">", "<=") else number
