"""When to stop, and how long to wait for one call."""

from __future__ import annotations

import math
from time import monotonic

from pytest_needle.fuzz.calls.outcome import Outcome
from pytest_needle.options import ToolOptions

DEFAULT_CALLS = 1000
# With no budget given, a slow tool stops at one of a few points that lie far apart. So a faster or
# busier machine seldom changes the number of calls, and with it the verdict.
_STOPS = (0.01, 0.03, 0.1, 0.3, 1.0)
_PROCESSOR_SECONDS = 4.0
_WAITING_FACTOR = 4
# Once a tool has hung, this is how many timeouts its further hangs may cost in all.
_HANG_ALLOWANCE = 0.7


class Budget:
    def __init__(self, options: ToolOptions, timeout: float, tools: float = 1) -> None:
        """`tools` is how many tools' budgets this one stands for."""
        self.made = 0
        self._started = monotonic()
        self._deadline = self._started + options.time * tools if options.time else math.inf
        self._calls = (
            math.inf if options.time and not options.calls else (options.calls or DEFAULT_CALLS) * tools
        )
        self._adapts = not (options.time or options.calls)
        self._allowance = _PROCESSOR_SECONDS * math.sqrt(tools)
        self._stops = [math.ceil(share * DEFAULT_CALLS * tools) for share in _STOPS] if self._adapts else []
        self._processor_seconds = 0.0
        self._slowest = 0.0
        self._timeout = timeout
        self._has_hung = False
        self._has_finished = False

    @property
    def is_timed(self) -> bool:
        return self._deadline < math.inf

    @property
    def seconds_left(self) -> float:
        return self._deadline - monotonic()

    @property
    def share_spent(self) -> float:
        elapsed = monotonic() - self._started
        return max(self.made / self._calls, elapsed / (self._deadline - self._started))

    @property
    def patience(self) -> float:
        """How long to wait for a call. A suspected hang gets the full timeout when it is confirmed."""
        if not self._has_finished:
            return self._timeout
        return min(self._timeout, max(self._timeout / (30 if self._has_hung else 3), 10 * self._slowest))

    def spend(self, outcome: Outcome | None) -> None:
        self.made += 1
        if outcome is None or outcome.ended_worker:
            self._has_hung = True
            return
        if outcome.seconds and self._has_finished:  # A first call pays for imports and caches.
            self._processor_seconds += outcome.seconds
            self._slowest = max(self._slowest, outcome.seconds)
        self._has_finished = True

    def calls_left(self, seconds_lost: float) -> int:
        """Return how many calls may be made before asking again."""
        now = monotonic()
        if now >= self._deadline or (
            not self.is_timed and seconds_lost > self._timeout * _HANG_ALLOWANCE + self._grace()
        ):
            return 0
        elapsed = now - self._started - seconds_lost
        while len(self._stops) > 1 and self.made >= self._stops[0]:
            del self._stops[0]
            cost = max(self._processor_seconds, elapsed / _WAITING_FACTOR / 2)
            if cost * self._stops[0] / self.made > self._allowance:
                self._calls, self._stops = self.made, []
        if self._adapts and elapsed > self._allowance * _WAITING_FACTOR * 2:
            return 0
        return int(min(self._calls, *self._stops[:1], self.made + 10_000)) - self.made

    def _grace(self) -> float:
        # A tool that hung before any call had finished still gets to see other inputs.
        return self._timeout if self.made < 10 or self._has_finished else 0.0
