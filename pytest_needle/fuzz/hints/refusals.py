"""What a refusal says about the call that it turns down."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from pytest_needle.fuzz.hints.prose import values_in
from pytest_needle.model.data import name_at, places
from pytest_needle.model.patterns import STATED_PATTERN, matching
from pytest_needle.model.secrets import MARK, mask
from pytest_needle.model.values import WORD, words_of

_TAKEN = re.compile(r"\b(?:already|exists|duplicate|taken|in use|unique)\b", re.IGNORECASE)
_REFERENCE = re.compile(re.escape(MARK) + r"[^<>\s]+>")
_PATTERN = re.compile(r"(?<!\[)\^\S{2,200}\$")
# A shorter text turns up in a sentence by chance.
_SHORTEST_TELLING = 3
_MOST_VALUES, _MOST_UNAIMED_VALUES = 40, 8
_MOST_LENDERS, _MOST_BORROWED_WORDS, _LONGEST_LENDER = 4, 3, 200
_NAMING = words_of("username login name slug symbol key code title label email id")
_MOST_PLACES, _MOST_NAMES = 300, 3


class Advice(NamedTuple):
    named: frozenset[str] = frozenset()
    """The parameters that it speaks of."""
    quoted: tuple[tuple[str, Any], ...] = ()
    """The values of the call that it repeats, each with its name."""
    values: tuple[Any, ...] = ()
    """The other values in it, likeliest first."""
    borrowed: tuple[str, ...] = ()
    """Words of the other arguments: a value may have to be a part of another, as a column is of a table."""
    is_taken: bool = False
    """It says that a value has been used before."""

    @property
    def blamed(self) -> frozenset[str]:
        return self.named | {name for name, _ in self.quoted}


def names_listed(replies: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return what the records in a call's last reply are called: it may have looked for one of them."""
    body = next((each["json"] for each in reversed(replies) if "json" in each), None)
    names = [
        (_NAMING.index(word), value)
        for path, value in islice(places([body]), _MOST_PLACES)
        if type(value) is str and 0 in path[1:] and 1 not in path
        for word in words_of(name_at(path))[-1:]
        if word in _NAMING
    ]
    return [mask(value) for _, value in sorted(names)[:_MOST_NAMES]]


def advice_in(text: str, sent: list[tuple[str, Any]], names: Collection[str]) -> Advice:
    """`sent` has each value of the call with its name, and `names` are all the parameters."""
    own, sent_names = {value for _, value in sent}, {name for name, _ in sent}
    quoted = [(name, value) for name, value in sent if type(value) is str and repr(value) in text]
    quoted = quoted or [
        (n, v)
        for n, v in sent
        if (type(v) is not str or len(v) >= _SHORTEST_TELLING) and _holds(text, str(v))
    ]
    words = text.lower().replace("_", " ")
    # A name such as `at` or `to` is in most sentences, and means something only if it was left out.
    candidates = (
        name for name in (*names, *sent_names) if len(name) >= _SHORTEST_TELLING or name not in sent_names
    )
    named = frozenset(name for name in candidates if name and _holds(words, name.lower().replace("_", " ")))
    advice = Advice(named, tuple(dict.fromkeys(quoted)), is_taken=bool(_TAKEN.search(text)))
    blamed = advice.blamed
    others = (value for name, value in sent if blamed and name not in blamed and type(value) is str)
    words_of_others = (re.findall(WORD, other[:_LONGEST_LENDER]) for other in others if MARK not in other)
    text = mask(text)
    stated = [*_REFERENCE.findall(text), *values_in(_REFERENCE.sub("", text))]
    stated[:0] = _fitting(text)
    values = [value for value in stated if value not in own and value not in names]
    return advice._replace(
        values=tuple(values[: _MOST_VALUES if blamed else _MOST_UNAIMED_VALUES]),
        borrowed=tuple(
            word for each in islice(words_of_others, _MOST_LENDERS) for word in each[:_MOST_BORROWED_WORDS]
        ),
    )


def _fitting(text: str) -> Iterator[str]:
    """Yield a value for each regular expression in the text."""
    for pattern in _PATTERN.findall(text) or re.findall(STATED_PATTERN, text):
        with suppress(re.error, OverflowError):
            yield matching(pattern, 0)


def _holds(text: str, words: str) -> bool:
    return words in text and re.search(rf"(?<!\w){re.escape(words)}s?(?!\w)", text) is not None
