"""Values from a strategy, outside any test: the same for the same seed, and with nothing left behind."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random
from typing import Any, TypeVar

import hypothesis
from hypothesis.errors import NoSuchExample, Unsatisfiable
from hypothesis.strategies import SearchStrategy

from pytest_needle.fuzz.strategies.choices import Choices, SeededChoices
from pytest_needle.fuzz.strategies.drawing import MakerStrategy
from pytest_needle.fuzz.strategies.makers import MAX_VALUES, Maker

T = TypeVar("T")


def sample(strategy: SearchStrategy[T], count: int, seed: int) -> list[T]:
    """Return up to `count` distinct values, the simplest first."""
    found: dict[str, T] = {}
    if isinstance(strategy, MakerStrategy):
        repeats = 0
        for value in _made(strategy.maker, seed):
            key = repr(value)
            repeats = repeats + 1 if key in found else 0
            found.setdefault(key, value)
            if len(found) >= count or repeats > 10 + 8 * len(found):
                break
    else:

        def keep(value: T) -> bool:
            found.setdefault(repr(value), value)
            return False

        with suppress(LookupError):
            smallest(strategy, keep, seed=seed, tries=2 * count)
    keys = list(found)[:count]
    return [found[key] for key in keys[:1] + sorted(keys[1:], key=len)]


def _made(maker: Maker, seed: int) -> Iterator[Any]:
    yield maker.make(Choices())
    random, total = Random(seed), 0.0
    while total < 100 * MAX_VALUES:
        choices = SeededChoices(random)
        yield maker.make(choices)
        total += choices.size


def smallest(strategy: SearchStrategy[T], condition: Callable[[T], bool], *, seed: int, tries: int) -> T:
    """Return the simplest value that meets `condition`. Raises LookupError if none of `tries` values does."""
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=tries,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    )
    try:
        return hypothesis.find(strategy, condition, settings=settings, random=Random(seed))
    except (NoSuchExample, Unsatisfiable):
        raise LookupError(f"none of {tries} values meets the condition") from None
