"""Making a worker the same on every day and machine: its clocks, its time zone and its random numbers."""

from __future__ import annotations

import ast
import datetime
import os
import random
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import count
from types import CodeType, ModuleType
from typing import Any
from uuid import UUID

from pytest_needle.execution.stores import stored
from pytest_needle.isolation.guard.effect_log import MOST_EFFECTS
from pytest_needle.model.effects import Effect, FileAccess, Sql
from pytest_needle.model.runtime import Runtime
from pytest_needle.model.state import UNREADABLE
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.source.ownership import UserCode
from pytest_needle.source.reach import reach
from pytest_needle.source.unsteadiness import unsteady_assignments

# It lies in the past, so that a time which comes from a clock that is not held can be told apart.
MOMENT = datetime.datetime(2024, 3, 13, 10, 30, 0, 500_000, datetime.UTC)
_SECONDS_A_CALL = 1
_SECONDS_A_READING = 0.001
_STOPWATCHES = ("monotonic", "perf_counter", "process_time")
_NANOSECONDS = 10**9
_CACHED_FUNCTION: Any = type(cache(len))
_IMMUTABLE = (str, bytes, int, float, datetime.date, datetime.time, datetime.timedelta, UUID, random.Random)


class Stillness:
    """Made in the parent, where it changes nothing. Set its attributes before a worker starts."""

    def __init__(self, code: UserCode) -> None:
        self.pace = 1
        """How fast the user's stopwatches run."""
        self.unset: Collection[str] = ()
        """The variables that the worker is not to inherit."""
        self._code = code
        self._advance: Callable[[float], None] | None = None
        self._look: Callable[[], object] = object
        self._met: tuple[object, tuple[Any, ...]] = None, ()
        self._chance_to_repeat: tuple[Any, ...] | None = None

    @cached_property
    def _modules(self) -> list[ModuleType]:
        return self._code.modules()

    @cached_property
    def _assignments(self) -> list[tuple[ModuleType, str, CodeType]]:
        return list(_repeatable_assignments(self._modules))

    def prepare(self) -> None:
        """Do once what each fork would otherwise do again."""
        import time_machine  # noqa: F401 - only a run with recordings pays for it

        self._assignments  # noqa: B018

    def hold(self) -> None:
        """In the worker only: this cannot be undone."""
        import time_machine

        for name in self.unset:
            os.environ.pop(name, None)
        os.environ["TZ"] = "UTC"
        time.tzset()
        random.seed(0)
        if datetime.datetime is not type(MOMENT) and (freezegun := sys.modules.get("freezegun")):
            self._advance = (
                freezegun.freeze_time(MOMENT, real_asyncio=True).start().tick
            )  # The two do not mix.
        else:
            self._advance = time_machine.travel(MOMENT.timestamp(), tick=False).start().shift
        self._hold_stopwatches()
        for module, name, expression in self._assignments:
            with suppress(Exception):
                self._rebind(name, vars(module)[name], eval(expression, vars(module)), module)

    def begin_call(self, tool: ToolUnderTest, runtime: Runtime, *, is_watched: bool) -> None:
        """Move the clock, as code that sorts by the time or makes an id of it needs.

        After a call that left nothing behind, all is put back instead. So such calls can share a worker.
        """
        if self._chance_to_repeat:
            random.setstate(self._chance_to_repeat)
        elif self._advance:
            self._advance(_SECONDS_A_CALL)
        self._chance_to_repeat = None
        if is_watched:
            self._look = partial(_state_of, tool, runtime, self._code)
            self._met = self._look(), random.getstate()

    def end_call(self, effects: Collection[Effect]) -> bool:
        """Return whether a watched call has left nothing behind."""
        state, chance = self._met
        if (
            state is None
            or len(effects) >= MOST_EFFECTS
            or any(map(_may_last, effects))
            or state != self._look()
        ):
            return False
        self._chance_to_repeat = chance
        return True

    def _hold_stopwatches(self) -> None:
        """Only for the user's code: event loops and the worker need the real ones."""
        readings, start, wall_clock = count(1), round(time.monotonic()), time.time
        began = wall_clock()

        def seconds() -> float:
            return start + round(wall_clock() - began, 1) + next(readings) * self.pace * _SECONDS_A_READING

        def nanoseconds() -> int:
            return round(seconds() * _NANOSECONDS)

        for stem in _STOPWATCHES:
            for name, held in ((stem, seconds), (f"{stem}_ns", nanoseconds)):
                real = getattr(time, name)
                self._rebind(name, real, _Stopwatch(real, held, self._code).read, time)

    def _rebind(self, name: str, old: object, new: object, home: ModuleType) -> None:
        for module in (home, *self._modules):
            if vars(module).get(name) is old:
                vars(module)[name] = new


class _Stopwatch:
    def __init__(self, real: Callable[[], float], held: Callable[[], float], code: UserCode) -> None:
        self._real, self._held, self._code = real, held, code

    def read(self) -> float:
        return self._held() if self._code.owns(sys._getframe(1).f_code.co_filename) else self._real()


def _may_last(effect: Effect) -> bool:
    return isinstance(effect, Sql) or (
        isinstance(effect, FileAccess) and effect.action not in ("read", "list")
    )


def _state_of(tool: ToolUnderTest, runtime: Runtime, code: UserCode) -> object:
    """Return what its variables hold, and which objects they name. None means that it is too much to tell."""
    data = stored(tool, (), runtime, code)
    if any(held is UNREADABLE for held in data.values()):
        return None
    objects = [value for _, value in reach(tool, code).objects]
    caches = [each.cache_info().currsize for each in objects if type(each) is _CACHED_FUNCTION]
    return data, list(map(id, objects)), caches, dict(os.environ), os.getcwd()


def _repeatable_assignments(modules: Iterable[ModuleType]) -> Iterator[tuple[ModuleType, str, CodeType]]:
    """Yield the likes of `STARTED = time.time()`. Making a table again would lose what has been put in it."""
    for module in modules:
        for name, value in unsteady_assignments(module):
            if issubclass(type(vars(module).get(name)), _IMMUTABLE):
                yield module, name, compile(ast.Expression(value), "<held still>", "eval")
