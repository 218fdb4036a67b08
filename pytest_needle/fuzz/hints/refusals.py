"""What a refusal says about the call that it turns down."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from pytest_needle.fuzz.hints.offers import WORD
from pytest_needle.fuzz.hints.prose import values_in
from pytest_needle.isolation import mask

_TAKEN = re.compile(r"\b(?:already|exists|duplicate|taken|in use|unique)\b", re.IGNORECASE)


class Advice(NamedTuple):
    blamed: frozenset[str] = frozenset()
    """The parameters that it names, or whose values it quotes."""
    quoted: frozenset[str] = frozenset()
    """Those whose values it quotes."""
    values: tuple[Any, ...] = ()
    """What to try in their place, likeliest first."""
    is_taken: bool = False
    """It says that a value has been used before."""


def advice_in(text: str, sent: list[tuple[str, Any]], names: Iterable[str]) -> Advice:
    """`sent` has each value of the call with its name, and `names` are all the parameters."""
    words = text.lower().replace("_", " ")
    quoted = {
        name for name, value in sent if repr(value) in text or (len(str(value)) > 2 and str(value) in text)
    }
    named = {
        name for name in (*names, *dict(sent)) if len(name) > 2 and name.lower().replace("_", " ") in words
    }
    blamed, own = quoted | named, {value for _, value in sent}
    values = [value for value in values_in(mask(text)) if value not in own]
    if blamed:  # A value may have to be a part of another, as a column is of a table.
        others = (value for name, value in sent if name not in blamed and type(value) is str)
        values += [word for other in islice(others, 4) for word in re.findall(WORD, other[:200])[:3]]
    return Advice(
        frozenset(blamed), frozenset(quoted), tuple(values[: 40 if blamed else 8]), bool(_TAKEN.search(text))
    )
