"""Watching the user's code inside the worker: lines that run for the first time, and exceptions.

Each line is reported once and then costs nothing. The worker is a process of its own, so a coverage
tool in the pytest process keeps its tracer.
"""

from __future__ import annotations

import sys
import threading
from types import CodeType, FrameType
from typing import Any

from pytest_needle.fuzz.code.source import Line, UserCode

_MOST_EXCEPTIONS = 20
# Tracing slows a loop tenfold, so a call that runs this many lines goes on untraced.
_MOST_TRACED_LINES = 20_000


class Watcher:
    def __init__(self, code: UserCode, seen: set[Line] | None) -> None:
        """`seen` holds the lines that need no report; None watches exceptions only."""
        self._code = code
        self._seen = seen
        self._unseen: dict[CodeType, set[int] | None] = {}
        self._traced_lines = 0
        self._has_handlers = False
        self.new_lines: list[Line] = []
        self.new_frames: dict[FrameType, None] = {}
        self.exceptions: dict[int, BaseException] = {}

    def _reach(self, frame: FrameType, number: int) -> None:
        line = (frame.f_code.co_filename, number)
        if self._seen is not None and line not in self._seen:
            self._seen.add(line)
            self.new_lines.append(line)
            self.new_frames[frame] = None

    def _catch(self, exception: BaseException) -> None:
        if len(self.exceptions) < _MOST_EXCEPTIONS:
            self.exceptions[id(exception)] = exception

    def _is_watched(self, code: CodeType) -> bool:
        # Module and class bodies run once, on import, and are no part of a call.
        return bool(code.co_flags & 1) and self._code.owns(code.co_filename)

    if sys.version_info >= (3, 12):

        def start(self) -> None:
            monitoring = sys.monitoring
            tool = next(number for number in (4, 3, 5, 2, 1, 0) if monitoring.get_tool(number) is None)
            monitoring.use_tool_id(tool, "needle")
            monitoring.register_callback(tool, monitoring.events.LINE, self._on_line)
            monitoring.register_callback(tool, monitoring.events.EXCEPTION_HANDLED, self._on_handled)

            def on_start(code: CodeType, offset: int) -> object:
                if self._is_watched(code):
                    monitoring.set_local_events(tool, code, monitoring.events.LINE)
                return monitoring.DISABLE

            monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
            lines = 0 if self._seen is None else monitoring.events.PY_START
            monitoring.set_events(tool, monitoring.events.EXCEPTION_HANDLED | lines)

        def call(self, function: Any, argument: Any, watches_lines: bool) -> Any:
            return function(argument)

        def _on_line(self, code: CodeType, number: int) -> object:
            self._reach(sys._getframe(1), number)
            return sys.monitoring.DISABLE

        def _on_handled(self, code: CodeType, offset: int, exception: BaseException) -> None:
            if self._is_watched(code):
                self._catch(exception)

    else:

        def start(self) -> None:
            threading.settrace(self._on_call)

        def call(self, function: Any, argument: Any, watches_lines: bool) -> Any:
            if not (watches_lines or self._has_handlers):
                return function(argument)  # Tracing makes a quick call four times as slow.
            self._traced_lines = 0
            sys.settrace(self._on_call)
            try:
                return function(argument)
            finally:
                sys.settrace(None)

        def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
            code = frame.f_code
            try:
                unseen = self._unseen[code]
            except KeyError:
                unseen = self._unseen[code] = self._lines_to_watch(code)
            if unseen is None or not (unseen or code.co_exceptiontable):
                return None
            frame.f_trace_lines = bool(unseen)
            return self._on_event

        def _lines_to_watch(self, code: CodeType) -> set[int] | None:
            if not self._is_watched(code):
                return None
            self._has_handlers |= bool(code.co_exceptiontable)
            if self._seen is None:
                return set()
            numbers = {number for _, _, number in code.co_lines() if number} - {code.co_firstlineno}
            return {n for n in numbers or {code.co_firstlineno} if (code.co_filename, n) not in self._seen}

        def _on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
            if event == "line":
                unseen = self._unseen[frame.f_code]
                if unseen and frame.f_lineno in unseen:
                    unseen.remove(frame.f_lineno)
                    self._reach(frame, frame.f_lineno)
                self._traced_lines += 1
                if self._traced_lines > _MOST_TRACED_LINES:
                    frame.f_trace_lines = False
            elif event == "exception":
                self._catch(argument[1])
            return self._on_event
