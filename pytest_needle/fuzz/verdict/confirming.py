"""Showing a fault again in a fresh worker, with as little as it takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import monotonic

from pytest_needle.fuzz.calls.outcome import RULES, Fault
from pytest_needle.fuzz.calls.runner import Runner
from pytest_needle.fuzz.calls.steps import Step, linked, replay
from pytest_needle.fuzz.inputs.data import is_absurd, unpack
from pytest_needle.fuzz.search.log import Sighting
from pytest_needle.fuzz.subject import Subject
from pytest_needle.fuzz.verdict.shrinking import Shrinker
from pytest_needle.records import Arguments

_DEATHS = ("hang", "died")
_TRIES_ALONE = 400
_TRIES_IN_SEQUENCE = 150
_TRIES_FOR_WARNING = 40
_SHRINK_SECONDS = 6.0


@dataclass(frozen=True)
class Case:
    """A fault, and calls that show it."""

    fault: Fault
    steps: list[Step]
    subjects: Sequence[Subject]
    """The tools that the steps' numbers stand for."""
    is_flaky: bool = False

    @property
    def is_absurd(self) -> bool:
        return any(is_absurd(step.arguments) for step in self.steps)


class Confirmer:
    def __init__(self, runner: Runner, validators: Sequence[Callable[[Arguments], bool]]) -> None:
        self._runner = runner
        self._validators = validators
        self._timeout = max(subject.timeout for subject in runner.subjects)

    def confirm(self, sighting: Sighting) -> Case | None:
        """Return the smallest case, or a flaky one. None means that a suspected hang was only slow."""
        fault = sighting.fault
        is_hang = fault.rule == "hang"
        # A hang is shrunk with little patience, and only what comes out gets the full timeout.
        patience = self._timeout / 30 if is_hang else self._timeout
        alone = linked(sighting.history[-1:])
        trials = [alone, linked(sighting.history)] if len(sighting.history) > 1 else [alone]
        for steps in trials:
            if self.shows(steps, fault, patience) is None:
                continue
            for candidate in _distinct(self._shrunk(steps, fault, patience), steps):
                # A second run of what is cheap keeps a fault that shows by chance from passing for a steady one.
                if (case := self.shows(candidate, fault, self._timeout)) and (
                    fault.rule in _DEATHS
                    or all(self.shows(candidate, fault, self._timeout) for _ in range(2))
                ):
                    return case
        return None if is_hang else Case(fault, alone, self._runner.subjects, is_flaky=True)

    def shows(
        self, steps: list[Step], fault: Fault | None, timeout: float, *, is_fresh: bool = True
    ) -> Case | None:
        """Return the case if the last step has this fault, or with None any error."""
        if is_fresh:
            self._runner.restart()
        history = replay(self._runner, steps, timeout)
        faults = history[-1].outcome.faults if len(history) == len(steps) else ()
        if (shown := next((other for other in faults if _is_same(fault, other)), None)) is None:
            return None
        made = [
            step._replace(arguments=unpack(call.packed)) for step, call in zip(steps, history, strict=True)
        ]
        return Case(shown, made, self._runner.subjects)

    def _shrunk(self, steps: list[Step], fault: Fault, patience: float) -> list[Step]:
        is_sequence = len(steps) > 1
        tries = _TRIES_IN_SEQUENCE if is_sequence else _TRIES_ALONE
        if RULES[fault.rule][0] == "warning":
            tries = _TRIES_FOR_WARNING
        deadline = monotonic() + (self._timeout / 2 if fault.rule in _DEATHS else _SHRINK_SECONDS)
        may_be_absurd = any(is_absurd(step.arguments) for step in steps)

        def still_fails(trial: list[Step]) -> bool:
            nonlocal tries
            if tries <= 0 or monotonic() > deadline:
                return False
            changed = [step for step in trial if not any(step is old for old in shrinker.steps[-50:])][-50:]
            if not all(self._validators[step.tool](step.arguments) for step in changed):
                return False
            if not may_be_absurd and any(is_absurd(step.arguments) for step in changed):
                return False
            tries -= 1
            return (
                self.shows(trial, fault, min(patience, self._timeout / 10), is_fresh=is_sequence) is not None
            )

        pinned = {name for subject in self._runner.subjects for name in subject.given}
        shrinker = Shrinker(steps, still_fails, pinned, is_coarse=fault.rule in _DEATHS)
        return shrinker.shrink()


def _is_same(fault: Fault | None, other: Fault) -> bool:
    if fault is None:
        return RULES[other.rule][0] == "error"
    # Runaway work ends as a hang or out of memory, whichever limit it meets first.
    is_runaway = {fault.rule, other.rule} == set(_DEATHS) and "memory" in (
        fault.message + other.message
    ).lower()
    return fault.key == other.key or is_runaway


def _distinct(first: list[Step], second: list[Step]) -> list[list[Step]]:
    return [first] if first == second else [first, second]
