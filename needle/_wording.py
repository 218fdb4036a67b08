"""Putting other people's values into messages: short, escaped, and with a hint at what was meant."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

_QUOTE_LENGTH = 80
_LISTED = 50


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that `word` is most likely a slip for, or None. Case does not count."""
    from difflib import get_close_matches

    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word[:200].casefold(), folded, n=1)
    return folded[matches[0]] if matches else None


def hint(word: object, choices: Iterable[object]) -> str:
    """Return ` (did you mean "x"?)`, or nothing."""
    match = nearest(word, (c for c in choices if isinstance(c, str))) if isinstance(word, str) else None
    return "" if match is None else f" (did you mean {quote(match)}?)"


def printable(text: str) -> str:
    """Escape control characters and lone surrogates."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def shorten(text: str, length: int = _QUOTE_LENGTH) -> str:
    return printable(text if len(text) <= length else text[:length] + "...")


def quote(value: object) -> str:
    """Write a value as JSON, on one short line."""
    return shorten(json.dumps(value, ensure_ascii=False, default=str))


def listing(values: Sequence[object]) -> str:
    more = f" and {len(values) - _LISTED:,} more" if len(values) > _LISTED else ""
    return ", ".join(map(quote, values[:_LISTED])) + more


def type_name(annotation: object) -> str:
    return annotation.__qualname__ if isinstance(annotation, type) else shorten(repr(annotation))
