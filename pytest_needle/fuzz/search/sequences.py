"""Fuzzing tools that share state: many short sequences, each in a fresh worker."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random

from pytest_needle.fuzz.calls.runner import Runner, Unreachable
from pytest_needle.fuzz.calls.steps import Made, Step, linked, replay
from pytest_needle.fuzz.inputs.data import is_absurd, pack, unpack
from pytest_needle.fuzz.inputs.slot import pick
from pytest_needle.fuzz.search.budget import Budget
from pytest_needle.fuzz.search.explorer import Explorer
from pytest_needle.fuzz.search.flow import Flow
from pytest_needle.fuzz.search.log import Log
from pytest_needle.records import Arguments

_LENGTHS = (8, 16, 24, 40, 60)
_CAST_SIZES = (2, 3, 4, 6, 12)
_RUNS = (1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 3, 6, 12)
_LONGEST_OPENING = 20
_MOST_OPENINGS = 60
_MOST_DEATHS = 2


class Sequences:
    """With a `focus`, the other tools only prepare the ground, and only calls to that one are counted."""

    def __init__(
        self,
        explorers: Sequence[Explorer],
        logs: Sequence[Log],
        runner: Runner,
        budget: Budget,
        seed: int,
        focus: int | None = None,
    ) -> None:
        self._explorers = explorers
        self._logs = logs
        self._runner = runner
        self._budget = budget
        self._focus = focus
        self._names = [subject.tool.name for subject in runner.subjects]
        self._rng = Random(f"{seed} {self._names}")
        self._flow = Flow(self._rng)
        self._active = list(range(len(explorers)))
        self._deaths = [0] * len(explorers)
        self._openings: list[list[Step]] = []
        self._history: list[Made] = []

    def run(self, is_done: Callable[[], bool]) -> None:
        self._is_done = is_done
        while self._active and self._goes_on():
            made = self._budget.made
            try:
                self._one_sequence()
            except Unreachable as error:
                self._drop(error.index)  # Its own item says why.
            if self._budget.made == made:
                self._budget.made += 1  # So that a tool with no valid input cannot keep us here.

    def _goes_on(self) -> bool:
        return self._budget.calls_left(self._runner.seconds_lost) > 0 and not self._is_done()

    def _drop(self, index: int) -> None:
        self._active = [] if index == self._focus else [other for other in self._active if other != index]
        self._openings = [steps for steps in self._openings if all(step.tool != index for step in steps)]

    def _one_sequence(self) -> None:
        rng = self._rng
        self._runner.restart()
        self._flow.forget_values()
        self._history = []
        if (
            self._openings
            and rng.random() < 0.55
            and not self._open(self._openings[int(rng.random() ** 0.6 * len(self._openings))])
        ):
            return
        # Leaving tools out makes room for long runs of the others, and keeps what they build from being undone.
        cast = rng.sample(self._active, min(pick(rng, _CAST_SIZES), len(self._active)))
        cast += [made.tool for made in self._history[-1:]]
        if self._focus is not None:
            cast += [self._focus] * (len(cast) // 2 + 1)
        end = len(self._history) + pick(rng, _LENGTHS)
        for _ in range(end):
            index = pick(rng, cast)
            is_same = rng.random() < 0.3
            arguments = None
            for _ in range(pick(rng, _RUNS)):
                if len(self._history) >= end or not self._goes_on():
                    return
                arguments = self._call(index, arguments if is_same else None)
                if not self._history or self._history[-1].outcome.kind != "ok":
                    break
            if index not in self._active or (self._history and self._history[-1].outcome.ended_worker):
                return

    def _open(self, steps: list[Step]) -> bool:
        """Make again the calls that once led somewhere new. Return whether the worker came through."""
        history = replay(self._runner, steps, self._budget.patience, wants_offers=True)
        for made in history:
            self._history.append(made)
            self._flow.learn(self._names[made.tool], unpack(made.packed), made.outcome, [])
        return len(history) == len(steps) and not history[-1].outcome.ended_worker

    def _call(self, index: int, arguments: Arguments | None) -> Arguments | None:
        explorer, name = self._explorers[index], self._names[index]
        choices = []
        if arguments is None:
            if (arguments := self._propose(explorer)) is None:
                return None
            arguments, choices = self._flow.into(name, arguments, explorer)
        packed = pack(arguments)
        [outcome] = self._runner.run([(index, packed, True)], self._budget.patience)
        if self._focus in (None, index):
            self._budget.spend(outcome)
        if outcome is None or outcome.ended_worker:
            explorer.avoid(arguments)
            self._deaths[index] += 1
            if self._deaths[index] > _MOST_DEATHS:
                self._drop(index)
        if outcome is None:
            self._history = []
            return None
        self._history.append(Made(index, packed, outcome))
        self._logs[index].record(self._history)
        self._flow.learn(name, arguments, outcome, choices)
        is_new = explorer.observe(
            arguments, outcome._replace(offers=()) if not outcome.new_lines else outcome
        )
        if outcome.kind == "ok" and is_new:
            self._keep_opening()
        return arguments

    def _propose(self, explorer: Explorer) -> Arguments | None:
        # State builds up only through calls that succeed. An absurd value would stay in it, and taint later calls.
        if explorer.successes and self._rng.random() < 0.4:
            return pick(self._rng, explorer.successes)
        proposals = (explorer.propose() for _ in range(20))
        return next(
            (arguments for arguments in proposals if arguments is not None and not is_absurd(arguments)), None
        )

    def _keep_opening(self) -> None:
        successes = [made for made in self._history if made.outcome.kind == "ok"]
        if len(successes) <= _LONGEST_OPENING:
            self._openings = [*self._openings[-_MOST_OPENINGS:], linked(successes)]
