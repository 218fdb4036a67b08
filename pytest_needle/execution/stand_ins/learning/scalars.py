"""How a spy takes being compared, or used as a number."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

from pytest_needle.execution.stand_ins.learning import peeking
from pytest_needle.execution.stand_ins.learning.watching import KINDS, Watched, is_spy, plain
from pytest_needle.execution.stand_ins.replies.knowledge import (
    ENCODED,
    HINTED,
    LIKELY,
    NUMERIC,
    USED,
)
from pytest_needle.execution.stand_ins.replies.names import guess, is_unhappy

_MOST_CONSTANTS, _MOST_VARIABLES = 30, 3
_ORDERINGS = (operator.lt, operator.le, operator.gt, operator.ge)
_ON_ANY_KIND = (operator.add, *_ORDERINGS)


class Scalar(Watched):
    def _is_telling(self, text: str) -> bool:
        notes = self._source.notes
        return notes.is_read_by_user() and notes.is_literal(text) and not is_unhappy(text)

    def _compare(self, other: Any) -> None:
        other = getattr(other, "_value_", other)
        if type(other) not in KINDS or not self._source.notes.is_read_by_user():
            return
        # A text that the source does not spell out may be an argument, and so another one each time.
        is_variable = type(other) is str and not self._source.notes.is_literal(other)
        most = _MOST_VARIABLES if is_variable else _MOST_CONSTANTS
        if type(other) is str and (name := self._source.sent_as(other)):
            self._shape.echo = self._shape.echo or name
        elif type(other) in (bool, dict, list, tuple):
            self._use_as(KINDS[type(other)], HINTED)
        elif len(self._shape.constants) < most and other != "":
            self._use_as(KINDS[type(other)], LIKELY)
            if self._shape.kind not in ENCODED:
                self._shape.compare(other)

    def __eq__(self, other: object) -> bool:
        known = len(self._shape.constants)
        if not is_spy(other):
            self._compare(other)
        if self._place.is_listed and len(self._shape.constants) > known:
            return False  # This item shows the other constants; the next takes the branch.
        return bool(plain(self) == plain(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        frame = peeking.reader()
        if self._source.notes.is_read_by_user() and not self._shape.constants:
            table, must_hit = peeking.table_consulted(frame)
            if type(table) in (dict, set, frozenset):
                keys = [key for key in table if type(key) in (str, int)]
                keys = keys if type(table) is dict else sorted(keys, key=str)
                if all(type(key) is int or self._source.notes.is_literal(key) for key in keys):
                    for key in keys:
                        self._compare(key)
                    self._shape.is_closed = must_hit and bool(keys)
        value = plain(self)
        return hash(str(value) if type(value) in (dict, list) else value)

    def _number(self, certainty: int = USED) -> Any:
        self._use_as("number" if self._kind != "integer" else "integer", certainty)
        value = plain(self)
        return value if type(value) in (int, float) else self._place.chance % 90 + 2

    def __float__(self) -> float:
        self._shape.style = self._shape.style or "digits"
        return float(self._number(LIKELY))

    def __int__(self) -> int:
        self._shape.style = self._shape.style or "digits"
        self._use_as("integer", LIKELY)
        return int(self._number(LIKELY))

    def __index__(self) -> int:
        self._use_as("integer")
        if (
            type(node := peeking.expression(peeking.reader())) is ast.Subscript
            and type(node.slice) is not ast.Slice
        ):
            self._shape.bounds = (0, 1)
        return int(self._number())

    def __round__(self, digits: Any = None) -> Any:
        return round(self._number(), digits)

    def __abs__(self) -> Any:
        return abs(self._number())

    def __neg__(self) -> Any:
        return -self._number()

    def __format__(self, spec: str) -> str:
        if spec.endswith(tuple("dxXb")):
            return format(operator.index(self), spec)
        if spec.endswith(tuple("eEfFgGn%,_")) or spec.startswith("+"):
            return format(self._number(), spec)
        return format(str(plain(self)), spec)

    def __str__(self) -> str:
        return str(plain(self))

    def __repr__(self) -> str:
        return repr(plain(self))

    def _operate(self, operation: Callable[[Any, Any], Any], other: Any) -> Any:
        """Apply an operator, for which the other operand says what this one must be."""
        if not is_spy(other):
            kind = KINDS.get(type(other), "number")
        elif operation in _ON_ANY_KIND and self._kind not in NUMERIC:
            kind = other._kind
        else:
            kind = "number"
        if kind in ("list", "object"):
            self._use_as(kind)
            convert: Any = list if kind == "list" else dict
            return operation(convert(self), convert(other))
        if kind in (*NUMERIC, "boolean"):
            if operation in _ORDERINGS and type(other) in (int, float):
                self._note_threshold(other)
            return operation(self._number(), other._number() if is_spy(other) else other)
        if not is_spy(other):
            self._use_as("string")
        return operation(str(plain(self)), str(plain(other)))

    def _note_threshold(self, number: float) -> None:
        frame, thresholds = peeking.reader(), self._shape.thresholds
        is_new = number not in thresholds and self._source.notes.is_read_by_user()
        if is_new and number in frame.f_code.co_consts and not guess(self._place.name).role:
            thresholds.append(number)


def _add_operator(name: str, *, has_reflection: bool) -> None:
    operation = getattr(operator, f"__{name}__")

    def reflected(spy: Scalar, other: Any) -> Any:
        if name == "mul" and type(other) in (str, list):
            return other * operator.index(spy)
        return spy._operate(lambda this, that: operation(that, this), other)

    setattr(Scalar, f"__{name}__", lambda spy, other: spy._operate(operation, other))
    if has_reflection:
        setattr(Scalar, f"__r{name}__", reflected)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "pow", "or"):
    _add_operator(_name, has_reflection=True)
for _name in ("lt", "le", "gt", "ge", "mod"):  # A reflected `%` would take over string formatting.
    _add_operator(_name, has_reflection=False)
