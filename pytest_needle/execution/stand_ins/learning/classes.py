"""How a spy answers `isinstance` and `type`."""

from __future__ import annotations

import builtins
import re
import sys
from collections.abc import Mapping, MutableMapping
from functools import cache
from types import CodeType, FrameType
from typing import Any, get_origin

from pytest_needle.execution.stand_ins.learning import peeking
from pytest_needle.execution.stand_ins.learning.spies import Spy
from pytest_needle.execution.stand_ins.learning.watching import KINDS, is_spy
from pytest_needle.execution.stand_ins.replies.forms import is_standard
from pytest_needle.execution.stand_ins.replies.knowledge import HINTED, LIKELY, USED, Kind

_isinstance = isinstance
_PLAIN_CLASSES: dict[Any, type] = {Mapping: dict, MutableMapping: dict}
_DEEPEST_WALK, _DEEPEST_LIST = 2, 3
_TEST_OF_A_TYPE = re.compile(r"\btype\(.*\) (is|[=!]=|in|not in) |= type\(\w+\)$", re.MULTILINE)
_STAND_INS = __name__.rsplit(".", 2)[0]


def answer_isinstance(*, is_on: bool) -> None:
    builtins.isinstance = _spy_isinstance if is_on else _isinstance


def _spy_isinstance(value: Any, classes: Any, /) -> bool:
    """Say what plain data would, after taking the first question about an unknown value as a hint."""
    if not is_spy(value) or sys._getframe(1).f_globals.get("__name__", "").startswith(_STAND_INS):
        return _isinstance(value, classes)
    spy: Spy = value
    frame, is_users = peeking.reader(), spy._source.notes.is_read_by_user()
    if not is_standard(frame):
        _take_hint(spy, classes, frame, is_users=is_users)
        spy._shape.is_questioned = spy._shape.is_questioned or spy._shape.certainty < USED
    kind = _class_of(spy)
    if is_users and classes is kind and kind in (list, dict) and peeking.insists_on_type(frame):
        spy._is_vetted = True
    return issubclass(kind, classes) or issubclass(Spy, classes)


def _take_hint(spy: Spy, classes: Any, frame: FrameType, *, is_users: bool) -> None:
    shape, place = spy._shape, spy._place
    asked = classes if type(classes) is tuple else getattr(classes, "__args__", (classes,))
    plain_classes = (_PLAIN_CLASSES.get(get_origin(each) or each, each) for each in asked)
    kinds: list[Kind] = [KINDS[each] for each in plain_classes if each in KINDS]
    # What a library refuses counts as much as what the user's code asks.
    is_meant = is_users or peeking.refuses_other_types(frame)
    if not is_meant:  # A library often asks what a value is, only to convert it.
        shape.may_be_list = shape.may_be_list or (kinds == ["list"] and not place.is_item)
        kinds = [kind for kind in kinds if kind not in ("list", "string", "boolean")]
    elif kinds == ["list"] and not place.name and peeking.is_recursive(frame):
        return  # It takes any data, and would find lists all the way down.
    if place.path.endswith("[]" * _DEEPEST_LIST):
        kinds = [kind for kind in kinds if kind != "list"]
    if is_users and "string" in kinds and not {"object", "list"}.isdisjoint(kinds):
        shape.may_be_text = True  # A variant gives one.
        kinds.remove("string")
    is_open = not shape.certainty or (is_meant and shape.certainty == HINTED)
    # Code that converts any data asks this of every value, and would find objects all the way down.
    depth = max(spy._walks, place.path.count("[]"))
    if not (is_open and kinds) or (spy._walks > 0 and (not is_users or depth > _DEEPEST_WALK)):
        return
    if kinds == ["boolean"] and peeking.goes_on_to_ask_for_a_number(frame):
        return
    is_one_scalar = len(kinds) == 1 and kinds[0] not in ("list", "object")
    is_record = place.is_item or not place.name
    if is_one_scalar and is_record and not (is_meant and peeking.insists_on_type(frame)):
        return  # Code that takes an id or a text in place of an item takes an item too.
    if is_meant or (place.name and len(asked) == 1):
        spy._use_as(spy._kind if spy._kind in kinds else kinds[0], LIKELY if is_meant else HINTED)


def _class_of(spy: Spy) -> type:
    return next((each for each, name in KINDS.items() if name == spy._kind), str)


class _Answering(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return _class_of(args[0]) if len(args) == 1 and is_spy(args[0]) else type(*args, **kwargs)

    def __instancecheck__(cls, instance: Any) -> bool:
        return _isinstance(instance, type)

    def __getitem__(cls, item: Any) -> Any:
        return type[item]


class _Type(metaclass=_Answering):
    pass


def answer_type(frame: FrameType) -> None:
    """Shadow `type` in the module of a function that tests one. Much else would break on a false builtin."""
    if _tests_a_type(frame.f_code):
        frame.f_globals.setdefault("type", _Type)


@cache
def _tests_a_type(code: CodeType) -> bool:
    return _TEST_OF_A_TYPE.search("".join(peeking.lines_of(code))) is not None
