"""Telling a refusal from a crash. This runs in the worker, while the exception still has its frames."""

from __future__ import annotations

import ast
import builtins
import dis
import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from types import TracebackType
from typing import Any

from needle import ToolError
from needle.inspection import read_docstring
from pytest_needle.fuzz.calls.outcome import PLAIN_SUCCESS, Fault, Frame, Outcome
from pytest_needle.fuzz.calls.untyped import untyped_values
from pytest_needle.fuzz.code.source import Line, UserCode
from pytest_needle.fuzz.inputs.data import ABSENT, JSON_TEXT, get, unpack
from pytest_needle.records import Reply, ToolUnderTest

_RAISE = dis.opmap["RAISE_VARARGS"]
# What Python says when a `raise` statement is given something that it cannot raise.
_BOTCHED_RAISE = re.compile(r"must derive from BaseException|__(?:init|new)__\(\) missing")
_NEVER_REFUSALS = (AssertionError, NotImplementedError)
_VAGUE = (Exception, RuntimeError)
# Exact types: a library's subclass of one of these means something else.
_BUGS = (AttributeError, NameError, UnboundLocalError, TypeError)
_CATCH_ALL = frozenset({"Exception", "BaseException"})
_LONGEST_TEXT = 600

_ERROR_TEXT = re.compile(
    r"(?![^\n]{0,80}(?:errors?|failed): (?:0|none)\b)\W{0,4}(?:(?:\w+ )?(?:\w*error|exception)\s*[:\]!-]"
    r"|error(?:$| (?:\w+ing|in|while|with|on|at|during|from|\d+)\b)|an? (?:\w+ )?error\b|failed\b|failure\s*:"
    r"|(?:invalid|unknown|unsupported|cannot|can't|could not|couldn't|unable to|no such|sorry,?) \S)"
    r"|[❌⛔🚫]|[^\n]{0,80}\b(?:not found|does not exist|already exists|(?:failed|errors?):(?! (?:0|none)\b))"
    r"|[^\n]{0,60}\b(?:cannot|must be|is required)\b[^\n]{0,100}$",
    re.IGNORECASE,
)
_ERROR_KEYS = ("error", "errors", "error_message", "err")
_SUCCESS_KEYS = ("success", "ok", "succeeded")
_ERROR_STATUSES = ("error", "failure", "fail", "failed", "not_found")
_VARIABLE_TEXT = re.compile(r"'[^']*'|\"[^\"]*\"|-?\d[\w.+-]*|-?\b(?:inf|nan)\b")


class Triage:
    def __init__(self, tool: ToolUnderTest, raises: Iterable[type[BaseException]], code: UserCode) -> None:
        self._code = code
        self._schema = tool.parameters
        declared = tool.record.raises if tool.record else ()
        texts = (getattr(tool.function, "__doc__", None), tool.definition.get("description"))
        documented = {name for text in texts if isinstance(text, str) for name in read_docstring(text).raises}
        documented -= _CATCH_ALL
        self._documented = {name.rpartition(".")[2] for name in documented}
        # A name may be an alias, as `re.error` and `IOError` are.
        scope = vars(builtins) | getattr(tool.function, "__globals__", {})
        aliased = [kind for name in documented if isinstance(kind := _named(name, scope), type)]
        self._refusals: tuple[type, ...] = (ToolError, *tool.refusals, *raises, *declared, *aliased)
        self._handlers: dict[tuple[object, ...], ast.ExceptHandler | None] = {}

    def judge(self, reply: Reply, seen: Sequence[BaseException], packed: bytes) -> Outcome:
        """`seen` holds the exceptions that passed through the user's code during the call."""
        outcome = self._ending(reply)
        if not seen or outcome.kind == "failed":
            return outcome
        # If the guard stopped something, this is where.
        if denied := next((error for error in seen if isinstance(error, OSError)), None):
            outcome = outcome._replace(stopped_at=_lines_of(self._own_entries(denied)))
        hidden = tuple(self._swallowed(seen, reply, outcome, packed))
        if not hidden:
            return outcome
        is_bug = any(fault.rule == "crash" for fault in hidden)
        others = tuple(fault for fault in outcome.faults if fault.rule != "vague-refusal")
        return outcome._replace(kind="failed" if is_bug else outcome.kind, faults=hidden + others)

    def _ending(self, reply: Reply) -> Outcome:
        if reply.exception is not None:
            outcomes = [self._raised(leaf, reply.hidden) for leaf in _leaves(reply.exception)]
            return next((outcome for outcome in outcomes if outcome.kind == "failed"), outcomes[0])
        if reply.bad_result is not None:
            fault = Fault("bad-result", clipped(reply.bad_result), variant=_kind_of(reply.bad_result))
            return Outcome("failed", place=fault.key, faults=(fault,))
        if reply.rejected is not None:
            text = clipped(reply.rejected)
            fault = Fault(
                "hidden-constraint", f"the schema allows a call that was rejected: {text}", variant="any"
            )
            return Outcome("refused", text, (template(text),), faults=(fault,))
        error = _error_in(reply.value) or (str(reply.value) if reply.is_error else None)
        if error is None:
            return PLAIN_SUCCESS
        return Outcome("returned_error", clipped(error), (template(error),))

    def _raised(self, error: BaseException, is_hidden: bool) -> Outcome:
        name, text = type(error).__name__, describe(error)
        own = self._own_entries(self._first_refusal(error))
        place = (name, *((entry.tb_lineno, entry.tb_lasti) for entry in own[-4:]))
        stopped_at = _lines_of(own)
        if not self._is_refusal(error):
            return Outcome(
                "failed", text, place, stopped_at, (Fault("crash", text, name, self._frames(error)),)
            )
        faults = []
        if type(error) in _VAGUE and not self._is_declared(error):
            message = f"a bare {name} does not say whether the call or the tool is at fault: {text}"
            faults.append(Fault("vague-refusal", message, name, self._frames(error)))
        elif is_hidden:
            message = f"the model is told only that the tool failed, and never sees {text}"
            faults.append(Fault("hidden-refusal", message, name, self._frames(error), variant=name))
        return Outcome("refused", text, place, stopped_at, tuple(faults))

    def _first_refusal(self, error: BaseException) -> BaseException:
        """A handler may pass on many refusals as one kind. Where each began tells them apart."""
        for _ in range(5):
            earlier = error.__cause__ or error.__context__
            if earlier is None or not self._own_entries(earlier):
                break
            error = earlier
        return error

    def _is_declared(self, error: BaseException) -> bool:
        names = (kind.__name__ for kind in type(error).__mro__)
        return isinstance(error, self._refusals) or not self._documented.isdisjoint(names)

    def _is_refusal(self, error: BaseException) -> bool:
        if self._is_declared(error):
            return True
        if isinstance(error, _NEVER_REFUSALS) or not isinstance(error, Exception):
            return False
        origin = _origin(error)
        return origin is not None and _is_raise(origin, error) and self._owns(origin)

    def _swallowed(
        self, seen: Iterable[BaseException], reply: Reply, outcome: Outcome, packed: bytes
    ) -> Iterator[Fault]:
        for error in seen:
            handler = None if error is reply.exception else self._catch_all_of(error)
            if handler is None or self._is_refusal(error):
                continue
            name, text, origin = type(error).__name__, describe(error), _origin(error)
            is_bug = type(error) in _BUGS and origin and self._owns(origin) and not _is_raise(origin, error)
            ends_call = any(isinstance(node, ast.Return | ast.Raise) for node in ast.walk(handler))
            is_told = (ends_call and outcome.kind != "ok") or str(error) in f"{outcome.text} {reply.value}"
            if is_bug and is_told and not self._is_about_input(error, packed):
                yield Fault("crash", f"{text} (disguised by a catch-all handler)", name, self._frames(error))
            else:
                frames = self._frames(error)
                # One finding a handler, whatever it has swallowed.
                yield Fault("swallowed", f"a catch-all handler swallowed {text}", name, frames, frames[0][2])

    def _is_about_input(self, error: BaseException, packed: bytes) -> bool:
        """Where the schema leaves a type open, catching a TypeError is how a tool may check it."""
        if type(error) is not TypeError:
            return False
        arguments = unpack(packed)
        values = list(untyped_values(arguments, self._schema, self._schema))
        if any("loads" in entry.tb_frame.f_code.co_names for entry in self._own_entries(error)):
            documents = (get(text, (JSON_TEXT,)) for text in arguments.values() if type(text) is str)
            values += [
                each for data in documents if data is not ABSENT for each in untyped_values(data, {}, {})
            ]
        # A None that was not sent is the code's own doing.
        return bool(values) and ("NoneType" not in str(error) or None in values)

    def _catch_all_of(self, error: BaseException) -> ast.ExceptHandler | None:
        """Return the handler that stopped an exception, if that is a catch-all of the user's."""
        # A traceback grows as the exception rises, so its head is the frame that stopped it.
        head = error.__traceback__
        if head is None or not self._owns(head) or isinstance(error, StopIteration | GeneratorExit):
            return None
        frame = head.tb_frame
        key = (frame.f_code, head.tb_lineno, type(error))
        if key not in self._handlers:
            self._handlers[key] = None
            names = {kind.__name__ for kind in type(error).__mro__}
            for handler in self._code.file(frame.f_code.co_filename).handlers_at(head.tb_lineno):
                if matched := _caught_names(handler, frame.f_globals) & names:
                    self._handlers[key] = handler if matched <= _CATCH_ALL else None
                    break
        return self._handlers[key]

    def _owns(self, entry: TracebackType) -> bool:
        return self._code.owns(entry.tb_frame.f_code.co_filename)

    def _own_entries(self, error: BaseException) -> list[TracebackType]:
        return [entry for entry in _entries(error) if self._owns(entry)]

    def _frames(self, error: BaseException) -> tuple[Frame, ...]:
        codes = ((entry.tb_frame.f_code, entry.tb_lineno) for entry in self._own_entries(error))
        frames = [(code.co_filename, line, code.co_name) for code, line in codes]
        if isinstance(error, RecursionError) and frames:
            # The stack runs out at any point of the cycle, so the place is the first call that repeats.
            repeated = next((frame for frame in frames if frames.count(frame) > 1), frames[-1])
            frames = frames[: frames.index(repeated) + 1]
        return tuple(frames[-12:])


def describe(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    return clipped(f"{type(error).__name__}: {text}") if text else type(error).__name__


def clipped(text: str, length: int = _LONGEST_TEXT) -> str:
    """Shorten a text, and take out the worker's folders, whose names differ from run to run."""
    if "/needle-" in text:
        for variable, name in (("PWD", "."), ("HOME", "~"), ("TMPDIR", "$TMPDIR")):
            text = text.replace(os.environ.get(variable) or name, name)
    return text if len(text) <= length else f"{text[:length]}..."


def template(text: str) -> str:
    """The start of a message without the values in it, to tell one message from another."""
    return " ".join(_VARIABLE_TEXT.sub("", text[:200]).split()[:8])


def _kind_of(bad_result: str) -> str:
    """The first problem of a result, with only the type of each value, and no path: keys may be data."""
    text = _VARIABLE_TEXT.sub(lambda value: "text" if value[0][0] in "'\"" else "number", bad_result[:400])
    text = re.sub(r"(?<=result)[.\[]\S*(?=:)|(?<=schema at )\S*(?=:)|\b(?:true|false|True|False)\b", "", text)
    return " ".join(re.split(r"[;\n]|(?<=[\[{])", text)[0].split()[:20])


def _error_in(value: Any) -> str | None:
    """Return the error that a result reports in its own words, if it does."""
    if type(value) is str:
        if value.startswith("{") and len(value) < 10_000:
            try:
                return _error_in(json.loads(value))
            except (ValueError, RecursionError):
                return None
        return value if _ERROR_TEXT.match(value) else None
    if type(value) is list and len(value) == 1:
        return _error_in(value[0])
    if type(value) is not dict:
        return None
    for key in _ERROR_KEYS:
        # A number under such a key is a measurement or a count.
        if (error := value.get(key)) and type(error) not in (int, float) and value.get("success") is not True:
            return str(error) if error is not True else str(value)
    is_failure = any(value.get(key) is False for key in _SUCCESS_KEYS) or value.get("isError") is True
    # A record of a failed job also has a status, but it has more than a message beside it.
    if is_failure or (value.get("status") in _ERROR_STATUSES and len(value) <= 3):
        return str(value.get("message") or value)
    return None


def _caught_names(handler: ast.ExceptHandler, scope: dict[str, Any]) -> set[str]:
    if handler.type is None:
        return {"BaseException"}
    names = set()
    for node in ast.walk(handler.type):
        name = getattr(node, "attr", None) or getattr(node, "id", "")
        meant = scope.get(name)  # It may be another name for a class, or for a tuple of them.
        classes = meant if isinstance(meant, tuple) else (meant,)
        names |= {name, *(kind.__name__ for kind in classes if isinstance(kind, type))}
    return names


def _named(dotted: str, scope: dict[str, Any]) -> object:
    first, *rest = dotted.split(".")
    return functools.reduce(lambda held, name: getattr(held, name, None), rest, scope.get(first))


def _leaves(error: BaseException) -> list[BaseException]:
    # A group whose members were never raised is one deliberate refusal.
    if isinstance(error, BaseExceptionGroup) and any(member.__traceback__ for member in error.exceptions):
        return [leaf for member in error.exceptions if member.__traceback__ for leaf in _leaves(member)]
    return [error]


def _entries(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry is not None:
        yield entry
        entry = entry.tb_next


def _lines_of(entries: list[TracebackType]) -> tuple[Line, ...]:
    return tuple((entry.tb_frame.f_code.co_filename, entry.tb_lineno) for entry in entries[-4:])


def _origin(error: BaseException) -> TracebackType | None:
    return [None, *_entries(error)][-1]


def _is_raise(entry: TracebackType, error: BaseException) -> bool:
    is_botched = type(error) is TypeError and _BOTCHED_RAISE.search(str(error))
    return entry.tb_frame.f_code.co_code[entry.tb_lasti] == _RAISE and not is_botched
