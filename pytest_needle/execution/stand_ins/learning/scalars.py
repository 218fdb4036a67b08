"""How a spy takes being compared, or used as a number."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from pytest_needle.execution.stand_ins.learning import peeking
from pytest_needle.execution.stand_ins.learning.watching import KINDS, Watched, is_spy, plain
from pytest_needle.execution.stand_ins.replies.forms import is_standard
from pytest_needle.execution.stand_ins.replies.knowledge import (
    ENCODED,
    HINTED,
    LIKELY,
    NUMERIC,
    USED,
)
from pytest_needle.execution.stand_ins.replies.names import guess, is_unhappy, snake_case

_MOST_CONSTANTS, _MOST_VARIABLES = 30, 3
# What a call looks for is put into replies only if it can be no syntax in a later request.
_PLAIN_TEXT = re.compile(r"\w[\w .@:-]{0,60}")
_COUNT = re.compile(r"(^|_)(count|total|num|found|hits|results|size|length)(_|$)")
_ORDERINGS = (operator.lt, operator.le, operator.gt, operator.ge)
_ON_ANY_KIND = (operator.add, *_ORDERINGS)


class Scalar(Watched):
    def _is_telling(self, text: str) -> bool:
        """Whether the code would get further if the value held this text."""
        notes = self._source.notes
        is_fit = notes.is_spelt_out(text) or _PLAIN_TEXT.fullmatch(text) is not None
        return notes.is_read_by_user() and is_fit and not is_unhappy(text)

    def _echoes(self, text: str) -> bool:
        """Take on a value of the request, if the code looks for one here."""
        if self._source.notes.is_spelt_out(text) or not text:
            return False
        sent = self._source.maker.sent.items()
        name = next((name for name, value in sent if str(value).casefold() == text.casefold()), "")
        self._shape.echo = self._shape.echo or name
        return bool(name)

    def _compare(self, other: Any) -> None:
        other, notes = getattr(other, "_value_", other), self._source.notes
        if type(other) not in KINDS or other == "":
            return
        is_spelt_out = notes.is_spelt_out(other)
        if not notes.is_read_by_user():
            if is_spelt_out and type(other) in (str, int) and not is_unhappy(other):
                notes.compared.setdefault(peeking.reader(), []).append((self._shape, other))
        elif type(other) in (bool, dict, list, tuple):
            self._use_as(KINDS[type(other)], HINTED)
        elif is_spelt_out:
            self._take_constant(other, _MOST_CONSTANTS)
        elif not self._echoes(other) and _PLAIN_TEXT.fullmatch(other):
            self._shape.is_sought = self._shape.is_sought or not self._shape.constants
            self._take_constant(other, _MOST_VARIABLES)  # It may be an argument, and so another each time.

    def _take_constant(self, constant: Any, most: int) -> None:
        if constant in (0, "0") and _COUNT.search(snake_case(self._place.name)):
            self._use_as(KINDS[type(constant)], LIKELY)  # An ordinary reply has found something.
            if constant == 0 and 1 not in self._shape.thresholds:
                self._shape.thresholds.append(1)  # The values beside it are tried.
        elif len(self._shape.constants) < most:
            self._use_as(KINDS[type(constant)], LIKELY)
            if self._shape.kind not in ENCODED:
                self._shape.compare(constant)

    def _join(self, other: Watched) -> None:
        """Give two fields one value: the code looks for the record that another refers to."""
        is_pair = other._shape is not self._shape and self._source.notes.is_read_by_user()
        if is_pair and not self._shape.constants and type(value := plain(other)) in (str, int):
            other._shape.is_sought = other._shape.is_sought or not other._shape.constants
            self._shape.compare(value)
            other._shape.compare(value)

    def __eq__(self, other: Any) -> bool:
        if other is self and any(self._shape.affixes):  # One side has had its prefix removed.
            return False
        known = len(self._shape.constants)
        if is_spy(other):
            self._join(other)
        else:
            self._compare(other)
        if self._place.is_listed and len(self._shape.constants) > known and not self._shape.is_sought:
            return False  # This item shows the other constants; the next takes the branch.
        own, other = plain(self), plain(other)
        if type(own) is type(other) is str:  # A spy's `lower` changes nothing.
            return bool(own.casefold() == other.casefold())
        return bool(own == other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        if not self._shape.is_closed:
            self._note_table(*peeking.table_consulted(peeking.reader()))
        if self._kind in ("object", "list"):  # Neither has a hash.
            self._use_as("string", HINTED)
        value = plain(self)
        return hash(str(value) if type(value) in (dict, list) else value)

    def _note_table(self, table: Any, must_hit: bool) -> None:
        if type(table) not in (dict, set, frozenset):
            return
        notes, shape = self._source.notes, self._shape
        if spied := [key for key in table if is_spy(key)]:
            self._join(spied[0])
        keys = [key for key in table if type(key) in (str, int, bool)]
        keys = keys if type(table) is dict else sorted(keys, key=str)
        if notes.is_read_by_user():  # Its table may have been filled by the call.
            is_fixed = not shape.constants and all(map(notes.is_spelt_out, keys))
        else:
            is_fixed = must_hit and not is_standard(peeking.reader())
            if not is_fixed:
                notes.looked_up.append((shape, keys))
        if is_fixed and keys:
            for key in filter(lambda key: key != "", keys):
                self._take_constant(key, _MOST_CONSTANTS)
            shape.is_closed = must_hit

    def _number(self, certainty: int = USED) -> Any:
        if self._shape.kind == "boolean":  # It is a number too.
            return plain(self)
        self._use_as("number" if self._kind != "integer" else "integer", certainty)
        value = plain(self)
        return value if type(value) in (int, float) else self._place.chance % 90 + 2

    def __float__(self) -> float:
        self._shape.style = self._shape.style or "digits"
        return float(self._number(LIKELY))

    def __int__(self) -> int:
        self._shape.style = self._shape.style or "digits"
        self._use_as("integer", LIKELY)
        self._note_conversion()
        return int(self._number(LIKELY))

    def __index__(self) -> int:
        if self._shape.kind == "string" and not self._source.notes.is_read_by_user():
            self._shape.kind = "integer"  # An SDK converts it to what its class declares.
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

    def _note_conversion(self) -> None:
        """What it is converted to is no spy, so only the source shows what that is compared with."""
        if self._place.name and self._source.notes.is_read_by_user():
            for constant in peeking.constants_compared(peeking.reader()):
                self._take_constant(constant, _MOST_CONSTANTS)

    def __str__(self) -> str:
        self._note_conversion()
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
            elif type(other) is int and self._kind not in ("number", "boolean"):
                self._use_as("integer")  # The result may have to be whole.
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
