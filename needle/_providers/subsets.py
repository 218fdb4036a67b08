"""The parts of JSON Schema that providers take. A keyword that sources disagree on is left out."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

OPENAI_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
ANTHROPIC_FORMATS = (*OPENAI_FORMATS, "uri")

# Other escapes and character classes are matched too, so that nothing inside them counts as a feature.
_PATTERN_TOKEN = re.compile(
    r"(?P<backreference>\\[1-9]|\\k<|\(\?P=)|(?P<word_boundary>\\[bB])|\\.|\[(?:\\.|[^]\\])*+]?"
    r"|(?P<lookaround>\(\?<?[=!])|(?P<large_repeat>\{(?:\d*+,)?[1-9]\d{2,}+(?:,\d*+)?})",
    re.DOTALL,
)


def pattern_features(pattern: str) -> set[str]:
    """Name what a pattern uses of `lookaround`, `backreference`, `word boundary` and `large repeat`.

    A repeat is large from 100 up. Anthropic refuses large ones and does not say where they start.
    """
    return {
        token.lastgroup.replace("_", " ") for token in _PATTERN_TOKEN.finditer(pattern) if token.lastgroup
    }


class Subset(NamedTuple):
    """What one provider takes, beyond types, `properties`, `items`, `anyOf` and `description`."""

    keeps: Mapping[str, Callable[[Any], bool]]
    """For each keyword that can stay, the test of its value."""
    references: bool = True
    recursion: bool = False
    all_required: bool = False
    """No property may be left out, so null stands for leaving it out."""
    openapi: bool = False
    """Null is `nullable`, `anyOf` stands alone, and an object has properties and cannot be closed."""


def _always(*keywords: str) -> dict[str, Callable[[Any], bool]]:
    return dict.fromkeys(keywords, lambda value: True)


def _is_scalar(value: object) -> bool:
    return not isinstance(value, dict | list)


def _is_openai_literal(value: object) -> bool:
    return '"' not in value and "\n" not in value if isinstance(value, str) else _is_scalar(value)


OPENAI_STRICT = Subset(
    keeps={
        **_always("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
        **_always("minItems", "maxItems"),
        "enum": lambda values: all(map(_is_openai_literal, values)),
        "format": lambda name: name in OPENAI_FORMATS,
        "pattern": lambda pattern: not pattern_features(pattern) & {"lookaround", "backreference"},
    },
    recursion=True,
    all_required=True,
)

ANTHROPIC_STRICT = Subset(
    keeps={
        **_always("default"),
        "minItems": lambda count: count <= 1,
        "enum": lambda values: all(map(_is_scalar, values)),
        "format": lambda name: name in ANTHROPIC_FORMATS,
        "pattern": lambda pattern: not pattern_features(pattern),
    }
)

GEMINI_PARAMETERS = Subset(
    keeps={
        **_always("default", "minimum", "maximum", "minLength", "maxLength", "pattern"),
        **_always("minItems", "maxItems", "minProperties", "maxProperties"),
        "enum": lambda values: all(isinstance(value, str) and value for value in values),
        "format": lambda name: name == "date-time",
    },
    references=False,
    openapi=True,
)
