"""Sharing a run's time out among its fuzz items, and showing how a long run is doing."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from time import monotonic
from typing import NamedTuple, TypeAlias

from pytest_needle.model.tool import ToolUnderTest

Subject: TypeAlias = ToolUnderTest | list[ToolUnderTest]

SEQUENCE_SHARE = 0.5
"""What a group's item gets of its tools' budgets."""
# The shares of an item's time by which its search and its experiments end. The rest is for shrinking.
_SEARCH_SHARE, _EXPERIMENT_SHARE = 0.6, 0.85
_FIRST_PROGRESS_SECONDS, _PROGRESS_SECONDS = 3.0, 5.0
# Lines come ever more rarely in a long run.
_SHARE_BETWEEN_LINES = 0.1


class Times(NamedTuple):
    """The seconds that the user has set."""

    each: float | None
    total: float | None


class Turn(NamedTuple):
    """What one item has of the run."""

    start: float = 0.0
    seconds: float = math.inf
    show: Callable[[Callable[[], str]], None] = lambda _: None
    """Asks for a line of progress, and shows it, when one is due."""

    @property
    def end(self) -> float:
        return self.start + self.seconds

    @property
    def end_of_search(self) -> float:
        return self.start + _SEARCH_SHARE * self.seconds

    @property
    def end_of_experiments(self) -> float:
        return self.start + _EXPERIMENT_SHARE * self.seconds


class Schedule:
    def __init__(
        self, subjects: Sequence[Subject], times: Times, processes: int, write: Callable[[str], None]
    ) -> None:
        """`subjects` are those of the run's fuzz items, in order. Several processes may divide them."""
        self._numbers = {id(subject): number for number, subject in enumerate(subjects)}
        self._weights_left = list(accumulate(map(_weight, reversed(subjects))))[::-1]
        self._processes = processes
        self._write = write
        self._started = monotonic()
        self._end = self._started + (times.total or math.inf)
        self._due = self._started + min(_FIRST_PROGRESS_SECONDS, (times.each or math.inf) / 2)

    def turn(self, subject: Subject) -> Turn:
        """What earlier items have not used goes to the later ones."""
        now, number = monotonic(), self._numbers[id(subject)]
        share = min(1, self._processes * _weight(subject) / self._weights_left[number])

        def show(line: Callable[[], str]) -> None:
            if (now := monotonic()) >= self._due:
                self._due = now + max(_PROGRESS_SECONDS, _SHARE_BETWEEN_LINES * (now - self._started))
                self._write(f"{line()} ({number + 1} of {len(self._numbers)} to fuzz)")

        return Turn(now, share * (self._end - now), show)


def _weight(subject: Subject) -> float:
    return max(1, SEQUENCE_SHARE * len(subject)) if isinstance(subject, list) else 1
