"""Which of the user's lines led to a request, even one that a task or a thread makes for them."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial, wraps
from types import CodeType, FrameType
from typing import Any, NamedTuple

from pytest_needle.execution.stand_ins.patching import Function, Patcher
from pytest_needle.model.effects import Stack
from pytest_needle.source.ownership import FRAMEWORKS, UserCode
from pytest_needle.source.sdks import HTTP_CLIENTS, package_of

_GO_BETWEENS = frozenset({"pytest_needle", "needle", "None", *FRAMEWORKS, *sys.stdlib_module_names})
# A task that starts its own successor would pass on ever more frames.
_MOST_INHERITED = 12


class Origin(NamedTuple):
    stack: Stack
    """The user's frames, the outermost first."""
    callers: list[CodeType]
    """The code of the libraries that they called, the innermost first."""
    sdk: str
    """The outermost of those libraries, unless it is only an HTTP client."""


class Origins:
    def __init__(self, code: UserCode, before_thread: Callable[[], None]) -> None:
        """`before_thread` is called where the user's code hands work to another thread."""
        self._before_thread = before_thread
        self._owns = cache(code.owns)
        self._of_task: ContextVar[Stack] = ContextVar("frames that made the task", default=())
        self._of_thread = threading.local()

    def follow(self, patcher: Patcher) -> None:
        patcher.wrap("asyncio.base_events:BaseEventLoop.create_task", self._into_task)
        patcher.wrap("concurrent.futures.thread:ThreadPoolExecutor.submit", self._into_pool)
        patcher.wrap("anyio.to_thread:run_sync", self._into_thread)

    def current(self) -> Origin:
        callers, sdk, owns = [], "", self._owns
        frame: FrameType | None = sys._getframe(1)
        while frame and not owns(frame.f_code.co_filename):
            callers.append(frame.f_code)
            if (package := package_of(frame.f_globals.get("__name__"))) not in _GO_BETWEENS:
                sdk = "" if package in HTTP_CLIENTS else package
            frame = frame.f_back
        stack = self._stack_from(frame)
        return Origin(stack, callers, sdk if stack else "")

    def _stack_from(self, frame: FrameType | None) -> Stack:
        stack, owns = [], self._owns
        while frame:
            code = frame.f_code
            if owns(code.co_filename):
                stack.append((code.co_filename, frame.f_lineno, code.co_name))
            frame = frame.f_back
        inherited = max(self._of_task.get(), getattr(self._of_thread, "stack", ()), key=len)
        # A function that runs a loop of its own is still on the stack.
        stack += [each for each in reversed(inherited) if each not in stack]
        return tuple(reversed(stack))

    def _to_pass_on(self) -> Stack:
        return self._stack_from(sys._getframe(1))[:_MOST_INHERITED]

    def _into_task(self, real: Function) -> Function:
        def create_task(*args: Any, **kwargs: Any) -> Any:
            token = self._of_task.set(self._to_pass_on())
            try:
                return real(*args, **kwargs)
            finally:
                self._of_task.reset(token)

        return create_task

    def _into_pool(self, real: Function) -> Function:
        def submit(pool: Any, function: Function, /, *args: Any, **kwargs: Any) -> Any:
            return real(pool, self._with_origin(function), *args, **kwargs)

        return submit

    def _into_thread(self, real: Function) -> Function:
        @wraps(real)
        async def run_sync(func: Function, *args: Any, **kwargs: Any) -> Any:
            return await real(self._with_origin(func), *args, **kwargs)

        return run_sync

    def _with_origin(self, function: Function) -> Function:
        if not (stack := self._to_pass_on()):
            return function
        self._before_thread()
        return partial(self._run, stack, function)

    def _run(self, stack: Stack, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        self._of_thread.stack = stack
        try:
            return function(*args, **kwargs)
        finally:
            self._of_thread.stack = ()
