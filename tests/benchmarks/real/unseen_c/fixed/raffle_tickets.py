"""Write sheets of numbered raffle tickets."""

import os
import re
from pathlib import Path

from needle import ToolError, tool


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _destination(folder: str | None) -> Path:
    base = os.environ.get("RAFFLE_FOLDER", "").strip()
    root = Path(base).expanduser() if base else Path.home() / "Raffles"
    if folder is None:
        return root
    return root / _code(folder, "folder")


@tool
def print_tickets(raffle: str, count: int, folder: str | None = None) -> str:
    """Write a new sheet of 1 to 500 numbered tickets, in a folder of the given name if there is one."""
    path = _destination(folder) / f"{_code(raffle, 'raffle')}.txt"
    sheet = "".join(f"{raffle} {number:03}\n" for number in range(1, _within(count, 1, 500, "count") + 1))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(sheet)
    except OSError as error:
        raise ToolError(f"The sheet could not be written: {error.strerror}.") from error
    return f"Wrote {count} tickets to {path.name}."


@tool
def takings(sold: int, price_pence: int) -> int:
    """Work out a raffle's takings in pence."""
    return _within(sold, 0, 500, "sold") * _within(price_pence, 1, 10_000, "price_pence")
