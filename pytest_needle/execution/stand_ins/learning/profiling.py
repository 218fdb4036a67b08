"""What a profile function sees of a reply's use, where no method of a spy is called."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from types import FrameType
from typing import Any, get_args

from pytest_needle.execution.stand_ins.learning import peeking
from pytest_needle.execution.stand_ins.learning.classes import answer_type
from pytest_needle.execution.stand_ins.learning.copies import fill_copy, note_default, note_probe
from pytest_needle.execution.stand_ins.learning.declarations import (
    admits,
    declare,
    resolved,
    schema_of_annotation,
)
from pytest_needle.execution.stand_ins.learning.watching import Notes, is_spy
from pytest_needle.execution.stand_ins.replies.knowledge import (
    HINTED,
    Endpoint,
    Key,
)
from pytest_needle.execution.stand_ins.replies.names import is_unhappy

_PROBES = (hasattr, getattr)
_SEARCHES = frozenset(("match", "search", "fullmatch", "findall", "finditer"))


def watch(notes: Notes, endpoints: Mapping[Key, Endpoint], frame: FrameType, event: str, value: Any) -> None:
    if event == "return":
        if is_spy(value) and notes.code.owns(frame.f_code.co_filename):
            _note_annotation(notes, endpoints, frame, value)
        elif value is None and frame.f_code.co_name == "__getattr__" and notes.copied:
            note_default(notes, frame)
    elif event == "call":
        prepare(notes, frame)
    elif event == "c_call" and value.__name__ in _SEARCHES and type(value.__self__) is re.Pattern:
        _note_pattern(notes, endpoints, frame, value.__self__)
    elif event == "c_call" and value.__name__ == "get" and type(value.__self__) is dict:
        if notes.copied and notes.is_reader(frame):
            fill_copy(notes, frame, value.__self__)
    elif event == "c_call" and value in _PROBES and notes.code.owns(frame.f_code.co_filename):
        note_probe(notes, frame)


def _note_pattern(
    notes: Notes, endpoints: Mapping[Key, Endpoint], frame: FrameType, pattern: re.Pattern[Any]
) -> None:
    user = frame.f_back if frame.f_globals.get("__name__") == "re" else frame
    if not user or not notes.code.owns(user.f_code.co_filename):
        return
    call = peeking.expression(frame)
    spy: Any = peeking.value_of(call.args[0], frame) if type(call) is ast.Call and call.args else None
    if is_spy(spy) and type(pattern.pattern) is str and not is_unhappy(pattern.pattern):
        if not spy._place.path and not endpoints[spy._source.key].is_parsed:
            spy._shape.kind = "string"
        spy._use_as("string")
        if not pattern.search(str(spy)) and not pattern.flags & re.VERBOSE:
            spy._shape.pattern = spy._shape.pattern or pattern.pattern


def _note_annotation(notes: Notes, endpoints: Mapping[Key, Endpoint], frame: FrameType, value: Any) -> None:
    """Take a function's annotation for a hint about a value that it returns unread."""
    function = notes.code.file(frame.f_code.co_filename).function_at(frame.f_lineno)
    # A lambda or a generator expression has a frame of its own, and no annotation.
    if function and function.returns and function.name == frame.f_code.co_name:
        with suppress(Exception):
            annotation = eval(ast.unparse(function.returns).strip("'"), frame.f_globals)
            schema = schema_of_annotation(annotation)
            if value._is_vetted and not admits(schema, schema, value._kind):
                return
            # Of a whole JSON body, `-> str | None` names the text that a failure is told with.
            is_body = not value._place.path and endpoints[value._source.key].is_parsed
            if (
                is_body
                and str in get_args(annotation)
                and resolved(schema, schema)[0].get("type") == "string"
            ):
                return
            # A shared helper often says `-> dict` of every reply, so its caller's word counts for more.
            if value._shape.certainty <= HINTED and not value._shape.fields:
                value._shape.certainty = 0
            declare(value._shape, schema, schema, HINTED)


def prepare(notes: Notes, frame: FrameType) -> None:
    if "type" in frame.f_code.co_names and notes.is_reader(frame):
        answer_type(frame)
