"""A short text that a regular expression matches."""

from __future__ import annotations

import re
from re import _parser
from typing import Any

STATED_PATTERN = (
    r"""match(?: the)? (?:pattern|regex|regular expression) [`'"]/?(\S{2,200}?)/?[`'"](?!\S*[`'"])"""
)
"""How an error names the one that a value must match."""
_CANDIDATES = "abcdefghijklmnopqrstuvwxyz123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ0 -_."
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "SPACE": r"\s", "NOT_SPACE": r"\S", "WORD": r"\w"}
_USUAL_REPEATS = 3
_CHOICE = 9


def matching(pattern: str, chance: int) -> str:
    """Look-arounds and back-references are ignored, so the text may fail to match."""
    return _text(_parser.parse(pattern), chance)


def _text(parts: Any, chance: int) -> str:
    text = ""
    for number, (operation, argument) in enumerate(parts):
        name, luck = str(operation), chance // (number + 1)
        if name == "LITERAL":
            text += chr(argument)
        elif name in ("ANY", "NOT_LITERAL"):
            text += [each for each in _CANDIDATES if ord(each) != argument][luck % _CHOICE]
        elif name == "IN":
            fitting = [each for each in _CANDIDATES if _is_in(each, argument)]
            text += fitting[luck % min(len(fitting), _CHOICE)] if fitting else _first_of(argument)
        elif name == "BRANCH":
            text += _text(argument[1][0], luck)
        elif name == "SUBPATTERN":
            text += _text(argument[-1], luck)
        elif name.endswith("_REPEAT"):
            least, most, repeated = argument
            count = max(least, min(most, _USUAL_REPEATS))
            text += "".join(_text(repeated, luck >> index) for index in range(count))
    return text


def _is_in(character: str, members: Any) -> bool:
    is_member = is_negated = False
    for operation, argument in members:
        name = str(operation)
        if name == "NEGATE":
            is_negated = True
        elif name == "CATEGORY":
            pattern = _CATEGORIES.get(str(argument).removeprefix("CATEGORY_"), r"\W")
            is_member = is_member or re.match(pattern, character) is not None
        else:
            low, high = argument if name == "RANGE" else (argument, argument)
            is_member = is_member or low <= ord(character) <= high
    return is_member != is_negated


def _first_of(members: Any) -> str:
    argument = members[0][1]
    return chr(argument[0] if isinstance(argument, tuple) else argument or ord("?"))
