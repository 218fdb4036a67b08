"""Write and scale the lines of a baker's formula."""

from typing import Literal

from needle import ToolError, tool

BASES = {"flour": "of flour", "dough": "of dough"}


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _amount(value: int) -> str:
    return f"{value}%"


@tool
def formula_line(
    ingredient: str, amount: int, up_to: int | None = None, base: Literal["flour", "dough"] = "flour"
) -> str:
    """Write one line of a formula: an ingredient with its share, or a range of shares, from 1 to 200."""
    _within(amount, 1, 200, "amount")
    if up_to is None:
        share = _amount(amount)
    else:
        _within(up_to, amount, 200, "up_to")
        share = f"{amount} - {up_to}"
    return f"{_text(ingredient, 'ingredient')} {share} {BASES[base]}"


@tool
def grams_needed(flour_grams: int, percent: int) -> float:
    """Work out an ingredient's weight from its baker's percentage."""
    return _within(flour_grams, 1, 1_000_000, "flour_grams") * _within(percent, 1, 200, "percent") / 100
