"""Makers build values by construction. Here are the base, the scalars, and the ways to combine them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from jsonschema_rs.canonical.schema import clone

from pytest_needle.fuzz.strategies.choices import Choices, SeededChoices

MAX_VALUES = 10_000
MAX_CHARACTERS = 100_000
MAX_DEPTH = 48

_OWN_TRIES = 3
_SEARCH_TRIES = 500
_SEARCH_SIZE = 10 * MAX_VALUES
_KEPT = 16


class CannotGenerate(ValueError):
    """No valid value can be made for a schema. The message says why."""


class Stuck(Exception):
    """A maker found no valid value. What holds it leaves it out or takes another branch, if it can."""


class Extent(NamedTuple):
    """How large the smallest value of a maker is, or else why it has none."""

    size: float
    depth: int = 0
    obstacle: str | None = None
    path: tuple[str | int, ...] = ()


def blocked(obstacle: str) -> Extent:
    return Extent(math.inf, obstacle=obstacle)


ENDLESS = blocked("it requires a value of its own kind inside itself, without end")


def text_extent(length: float) -> Extent:
    if length > MAX_CHARACTERS:
        return blocked(f"its shortest string has {length:,} characters, and the limit is {MAX_CHARACTERS:,}")
    return Extent(max(1, length * MAX_VALUES / MAX_CHARACTERS))


class Maker(ABC):
    extent = ENDLESS
    """Set by `settle`, once all the makers of a schema exist."""

    @abstractmethod
    def make(self, choices: Choices) -> Any: ...

    def measure(self) -> Extent:
        """Work out the extent from those of the parts."""
        return Extent(1)


def settle(makers: Sequence[Maker]) -> None:
    """Measure makers that may refer to each other, until nothing gets smaller. Parts should come first."""
    changed = True
    while changed:
        changed = False
        for maker in makers:
            extent = maker.measure()
            if extent.size < maker.extent.size or (maker.extent is ENDLESS and _tells_more(extent)):
                maker.extent, changed = extent, True


def _tells_more(extent: Extent) -> bool:
    return extent.obstacle != ENDLESS.obstacle


@dataclass(eq=False)
class Nothing(Maker):
    obstacle: str

    def make(self, choices: Choices) -> Any:
        raise Stuck(self.obstacle)

    def measure(self) -> Extent:
        return blocked(self.obstacle)


@dataclass(eq=False)
class Member(Maker):
    members: Sequence[Any]

    def make(self, choices: Choices) -> Any:
        member = self.members[choices.index(len(self.members))]
        return clone(member) if isinstance(member, dict | list) else member


@dataclass(eq=False)
class Text(Maker):
    low: int = 0
    high: float = math.inf

    def make(self, choices: Choices) -> str:
        return choices.text(None, self.low, self.high)

    def measure(self) -> Extent:
        return text_extent(self.low)


@dataclass(eq=False)
class Reference(Maker):
    """Stands for a maker that is built later, which may be one that holds this."""

    target: Maker = field(default_factory=lambda: Nothing("a reference names nothing"), repr=False)

    def make(self, choices: Choices) -> Any:
        return self.target.make(choices)

    def measure(self) -> Extent:
        return self.target.extent


@dataclass(eq=False)
class Union(Maker):
    branches: Sequence[Maker]
    in_order: bool = False
    """Take a later branch only when those before it are stuck."""
    _open: Sequence[Maker] = field(default=(), init=False)

    def make(self, choices: Choices) -> Any:
        branches = self._open
        first = 0 if self.in_order or choices.is_full else choices.index(len(branches))
        for step in range(len(branches) - 1):
            try:
                return branches[(first + step) % len(branches)].make(choices)
            except Stuck:
                continue
        return branches[first - 1].make(choices)

    def measure(self) -> Extent:
        possible = [branch for branch in self.branches if not branch.extent.obstacle]
        if not possible:
            return max((branch.extent for branch in self.branches), key=_tells_more)
        # The smallest comes first: shrinking ends there, and so does recursion.
        self._open = possible if self.in_order else sorted(possible, key=lambda branch: branch.extent.size)
        return self._open[0].extent


@dataclass(eq=False)
class Checked(Maker):
    """Keeps the values of `inner` that pass a test. It never asks Hypothesis to discard an example."""

    inner: Maker
    accepts: Callable[[Any], bool]
    rule: str
    """What the test is, to complete "none of the values tried ..."."""
    _found: list[Any] | None = field(default=None, init=False)

    def make(self, choices: Choices) -> Any:
        size = choices.size
        for _ in range(_OWN_TRIES if self._found != [] else 0):
            try:
                value = self.inner.make(choices)
            except Stuck:
                continue
            if self.accepts(value):
                return value
            # What was thrown away takes no room, but counts enough that nested retries come to an end.
            choices.size = size + (choices.size - size) / 4
        found = self.search()
        if not found:
            raise Stuck(self.rule)
        return clone(found[choices.index(len(found))])

    def measure(self) -> Extent:
        return self.inner.extent

    def search(self) -> list[Any]:
        """Return a few values that pass, from a longer search that is made once."""
        if self._found is None:
            self._found = []  # A recursive schema comes back here during the search.
            self._found = sorted(self._passing(), key=lambda value: len(repr(value)))
        return self._found

    def _passing(self) -> Iterator[Any]:
        random, kept, reason = Random(0), 0, f"none of the values tried {self.rule}"
        for _ in range(min(_SEARCH_TRIES, int(_SEARCH_SIZE / self.extent.size))):
            try:
                value = self.inner.make(SeededChoices(random))
            except Stuck as stuck:
                reason = str(stuck)
                continue
            if self.accepts(value):
                yield value
                if (kept := kept + 1) == _KEPT:
                    return
        self.rule = reason
