"""Telling a refusal from a crash. This runs in the worker, while the exception still has its frames."""

from __future__ import annotations

import builtins
import functools
import re
import sys
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Any

from needle import ToolError
from needle.inspection import read_docstring
from pytest_needle.execution.tracebacks import (
    chain,
    entries,
    is_own,
    is_raise,
    leaves,
    own_entries,
    own_frames,
)
from pytest_needle.execution.wording import clipped, describe
from pytest_needle.isolation import Blocked
from pytest_needle.model.data import name_at, places
from pytest_needle.model.errors import Problem, problems_in
from pytest_needle.model.tool import Arguments, Crash, ToolUnderTest
from pytest_needle.model.trace import Ending, Raised
from pytest_needle.source.ownership import UserCode
from pytest_needle.source.sdks import is_sdk, package_of

CATCH_ALL = frozenset({"Exception", "BaseException"})
_NEVER_REFUSALS = (AssertionError, NotImplementedError)
_VAGUE = (Exception, RuntimeError)
_FRAMES_OF_A_PLACE = 4
_CLIENTS_REFUSALS = ("InvalidURL", "InvalidHeader", "LocalProtocolError")
_OBJECTIONS = ("ValueError", "ValidationError")
_STARTERS = ("subprocess", "asyncio.subprocess")
_UNSENDABLE = re.compile(r"non-printable|too long|header value|found at least '\\")


class ExceptionReader:
    def __init__(self, tool: ToolUnderTest, raises: Iterable[type[BaseException]], code: UserCode) -> None:
        self._code = code
        declared = tool.record.raises if tool.record else ()
        texts = (getattr(tool.function, "__doc__", None), tool.definition.get("description"))
        documented = {name for text in texts if isinstance(text, str) for name in read_docstring(text).raises}
        documented -= CATCH_ALL
        self._documented = {name.rpartition(".")[2] for name in documented}
        # A name may be an alias, as `re.error` and `IOError` are.
        scope = vars(builtins) | getattr(tool.function, "__globals__", {})
        aliased = [kind for name in documented if isinstance(kind := _named(name, scope), type)]
        self._refusals: tuple[type, ...] = (ToolError, *tool.refusals, *raises, *declared, *aliased)

    def ending(
        self, exception: BaseException, arguments: Callable[[], Arguments], *, is_hidden: bool
    ) -> Ending:
        members = leaves(exception)
        error = next((each for each in members if not self.is_refusal(each)), members[0])
        raised = self.described(error)._replace(is_hidden=is_hidden and not _cannot_be_sent(error))
        if not raised.is_refusal and len(members) == 1 and self._turns_down(error, arguments):
            raised = raised._replace(is_refusal=True)
        # A handler may pass on many refusals as one kind. Where each began tells them apart.
        first = [error, *takewhile(lambda each: own_entries(each, self._code), chain(error))][-1]
        own = own_entries(first, self._code)[-_FRAMES_OF_A_PLACE:]
        place = (raised.name, *((entry.tb_lineno, entry.tb_lasti) for entry in own))
        frames = raised.frames if first is error else own_frames(first, self._code)
        return Ending(
            "refused" if raised.is_refusal else "failed", "exception", raised.text, place, frames, raised
        )

    def ending_in(self, crash: Crash, exception: BaseException | None) -> Ending:
        frames = own_frames(exception, self._code) if exception else ()
        raised = Raised(
            crash.name, clipped(crash.text), frames, is_external=True, fix=crash.fix, identity=crash.identity
        )
        return Ending(
            "failed", "exception", raised.text, (crash.name, crash.identity, frames), frames, raised
        )

    def described(self, error: BaseException) -> Raised:
        is_refusal = self.is_refusal(error)
        origin = entries(error)[-1:]
        is_builtin = type(error).__module__ == "builtins" and not isinstance(error, OSError)
        return Raised(
            type(error).__name__,
            describe(error),
            own_frames(error, self._code),
            is_refusal,
            is_vague=is_refusal and type(error) in _VAGUE and not self._is_declared(error),
            is_external=not (is_builtin and origin and is_own(origin[0], self._code)),
            follows_stop=any(isinstance(each, Blocked) for each in chain(error)),
        )

    def is_refusal(self, error: BaseException) -> bool:
        if self._is_declared(error) or _cannot_be_sent(error):
            return True
        if isinstance(error, _NEVER_REFUSALS) or not isinstance(error, Exception):
            return False
        if (problems := problems_in(error)) and all(map(self._is_from_validator, problems)):
            return True
        return any(is_raise(origin, error) and is_own(origin, self._code) for origin in entries(error)[-1:])

    def _is_from_validator(self, problem: Problem) -> bool:
        cause = problem.get("ctx", {}).get("error")
        return isinstance(cause, Exception) and self.is_refusal(cause)

    def _turns_down(self, error: BaseException, arguments: Callable[[], Arguments]) -> bool:
        """Whether a pydantic model or a service's SDK has checked the arguments, and says what is wrong."""
        problems = problems_in(error)
        if not (problems or self._is_sdks_objection(error)):
            return False
        sent = [(name_at(path), value) for path, value in places(arguments())]
        if not problems:
            return any(_may_be_meant(name, value, str(error)) for name, value in sent)
        return all(self._is_from_validator(each) or _is_about(each, sent) for each in problems)

    def _is_sdks_objection(self, error: BaseException) -> bool:
        if not (type(error) is ValueError or type(error).__name__.endswith(_OBJECTIONS)):
            return False
        foreign = list(takewhile(lambda each: not is_own(each, self._code), reversed(entries(error))))
        if not foreign or len(foreign) == len(entries(error)) or not is_raise(foreign[0], error):
            return False
        raiser, called = (package_of(foreign[at].tb_frame.f_globals.get("__name__")) for at in (0, -1))
        return raiser not in sys.stdlib_module_names and is_sdk(called)

    def _is_declared(self, error: BaseException) -> bool:
        names = (kind.__name__ for kind in type(error).__mro__)
        return isinstance(error, self._refusals) or not self._documented.isdisjoint(names)


def _is_about(problem: Problem, sent: list[tuple[str, Any]]) -> bool:
    """Whether it names an argument and its value. The schema has checked types, so those are slips."""
    if problem["type"].endswith("_type"):
        return False
    given = _plainly(problem.get("input"))
    return any(name in problem["loc"] and _plainly(value) == given for name, value in sent)


def _may_be_meant(name: str, value: object, text: str) -> bool:
    """An objection has nothing to quote of an empty value, and knows it by another name."""
    if value in ("", [], {}) or (type(value) is str and repr(value) in text):
        return True
    is_scalar = type(value) in (str, int, float)
    return is_scalar and any(
        re.search(rf"(?<!\w){re.escape(str(each))}(?!\w)", text) for each in (name, value)
    )


def _plainly(value: object) -> object:
    return value.strip().upper().casefold() if type(value) is str else value


def _cannot_be_sent(error: BaseException) -> bool:
    """Whether a client has turned down a value, such as an id with a line break, in clear words."""
    if type(error) is ValueError and str(error) == "embedded null byte":
        return any(each.tb_frame.f_globals.get("__name__") in _STARTERS for each in entries(error))
    return type(error).__name__ in _CLIENTS_REFUSALS and _UNSENDABLE.search(str(error)) is not None


def _named(dotted: str, scope: dict[str, Any]) -> object:
    first, *rest = dotted.split(".")
    return functools.reduce(lambda held, name: getattr(held, name, None), rest, scope.get(first))
