"""How a check's messages show the user's data."""

from __future__ import annotations

import json
from collections.abc import Sequence

_LONGEST_VALUE = 80
_LONGEST_LIST = 6


def show(value: object) -> str:
    """Write a JSON value on one short line."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."


def show_all(values: Sequence[object]) -> str:
    shown = ", ".join(map(show, values[:_LONGEST_LIST]))
    return shown if len(values) <= _LONGEST_LIST else f"{shown} and {len(values) - _LONGEST_LIST:,} more"
