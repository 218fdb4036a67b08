"""Checking that what the search saw through a shortcut is what the framework's whole path gives."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_needle.checks.calls import faults_in
from pytest_needle.execution.executor import Executor
from pytest_needle.execution.handler import Detail
from pytest_needle.model.trace import Trace

_MOST_SECOND_LOOKS = 6


def agrees(specimens: Sequence[Sequence[Trace]], executor: Executor, timeout: float) -> bool:
    """Each specimen ends in a call that did something new."""
    doubts = []
    for specimen in specimens:
        calls = [trace.call for trace in specimen]
        again = executor.run(calls, timeout, Detail.WHOLE_PATH)[-1]
        if again.details.questions and not specimen[-1].details.questions:
            return False
        if _outcome(again) != _outcome(specimen[-1]):
            doubts.append(
                (not (again.ending.kind == "failed" or specimen[-1].ending.kind == "failed"), calls)
            )
    # The state may explain a difference, so both ways are tried from the same one.
    for _, calls in sorted(doubts, key=lambda doubt: doubt[0])[:_MOST_SECOND_LOOKS]:
        outcomes = []
        for detail in (Detail.ALL, Detail.WHOLE_PATH):
            executor.restart()
            executor.worker_number = 0
            outcomes.append(_outcome(executor.run(calls, timeout, detail)[-1]))
        if outcomes[0] != outcomes[1]:
            return False
    return True


def _outcome(trace: Trace) -> object:
    ending = trace.ending
    return ending.kind, ending.cause, ending.place, {fault.key for fault in faults_in(trace)}
