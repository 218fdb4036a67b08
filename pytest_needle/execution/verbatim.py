"""The exact words in which a call ended, and which of them are not the user's."""

from __future__ import annotations

import dis
from collections.abc import Iterable
from contextlib import suppress

from pytest_needle.isolation.guard import readings
from pytest_needle.model.secrets import mask
from pytest_needle.model.tool import Reply
from pytest_needle.model.trace import Verbatim
from pytest_needle.source.ownership import UserCode


def verbatim(reply: Reply, seen: Iterable[BaseException], code: UserCode) -> Verbatim:
    error = reply.exception
    errors = [*seen, error] if error else seen
    foreign = [(type(each).__name__, _text(each)) for each in errors if not _has_own_words(each, code)]
    raised = None
    if error is not None:
        raised = type(error).__name__
        if _has_own_words(error, code) and (text := _text(error)):
            raised += f": {text}"
    return Verbatim(raised, reply.is_error, tuple(foreign), readings.heard())


def _has_own_words(error: BaseException, code: UserCode) -> bool:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    if trace is None or type(error) is KeyError or code.owns_class(type(error)):  # A key is data.
        return True
    source = trace.tb_frame.f_code
    return code.owns(source.co_filename) and dis.opname[source.co_code[trace.tb_lasti]] == "RAISE_VARARGS"


def _text(error: BaseException) -> str:
    with suppress(Exception):
        return mask(str(error))
    return ""
