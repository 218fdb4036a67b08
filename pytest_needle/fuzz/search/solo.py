"""Fuzzing one tool on its own, in batches."""

from __future__ import annotations

from collections.abc import Callable

from pytest_needle.fuzz.calls.runner import Runner
from pytest_needle.fuzz.calls.steps import Made
from pytest_needle.fuzz.inputs.data import pack
from pytest_needle.fuzz.search.budget import Budget
from pytest_needle.fuzz.search.hunt import Hunt
from pytest_needle.records import Arguments

_LARGEST_BATCH = 250
# A fresh worker keeps short the history that a fault may turn out to need.
_CALLS_PER_WORKER = 2000
_CALLS_THAT_USE_UP = 120
_MOST_REMEMBERED = 1_000_000
# This many proposals in a row with nothing new: the input space is used up.
_MOST_MISSES = 400
_BLOCKED_CALLS = 60
_RESULTS_READ = 12


class Solo:
    def __init__(self, hunt: Hunt, runner: Runner, budget: Budget) -> None:
        self._explorer = hunt.explorer
        self._runner = runner
        self._budget = budget
        self._log = hunt.log
        self._history: list[Made] = []
        self._waiting: list[tuple[Arguments, bytes]] = []
        self._made: set[int] = set()
        self._quiet = 0
        self.is_exhausted = False
        self.has_succeeded = False

    def run(self, is_done: Callable[[], bool]) -> None:
        counts = self._log.counts
        while (left := self._budget.calls_left()) > 0 and not is_done():
            if not counts["ok"] and min(counts["blocked"], self._quiet) >= _BLOCKED_CALLS:
                return
            if len(self._history) >= (_CALLS_THAT_USE_UP if self._explorer.used_up else _CALLS_PER_WORKER):
                self._runner.restart()
                self._history = []
            # While calls teach something, batches stay small, so that the next ones can use it.
            self._fill(min(left, 2 + self._quiet // 2, _LARGEST_BATCH))
            if not self._waiting:
                return
            self._send()

    def _fill(self, size: int) -> None:
        if len(self._made) > _MOST_REMEMBERED:
            self._made.clear()
        propose, made, waiting, misses = self._explorer.propose, self._made, self._waiting, 0
        while len(waiting) < size and misses < _MOST_MISSES:
            arguments = propose()
            if arguments is not None and (key := hash(packed := pack(arguments))) not in made:
                made.add(key)
                waiting.append((arguments, packed))
                misses = 0
            else:
                misses += 1
        self.is_exhausted = not waiting

    def _send(self) -> None:
        log, budget, explorer = self._log, self._budget, self._explorer
        wants_offers = log.counts["ok"] < _RESULTS_READ
        requests = [(0, packed, wants_offers) for _, packed in self._waiting]
        limit = min(budget.seconds_left, 1.0)
        outcomes = self._runner.run(requests, budget.patience, limit)
        for (arguments, packed), outcome in zip(self._waiting, outcomes, strict=False):
            budget.spend(outcome, self._runner.seconds_lost)
            self._quiet += 1
            if outcome is not None:
                self._history.append(Made(0, packed, outcome))
                log.record(self._history)
                if explorer.observe(arguments, outcome):
                    self._quiet = 0
        self.has_succeeded = self.has_succeeded or any(each and each.kind == "ok" for each in outcomes)
        del self._waiting[: len(outcomes)]
        if outcome is None or outcome.ended_worker:
            self._history = []
            explorer.caution.avoid(arguments, explorer.successes)
            self._waiting = [entry for entry in self._waiting if explorer.caution.allows(entry[0])]
