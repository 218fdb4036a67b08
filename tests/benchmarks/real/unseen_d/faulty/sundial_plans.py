"""Work out sundials. Plans go under SUNDIAL_FOLDER, by default ~/Sundials."""

import os
import re
from pathlib import Path

from needle import ToolError, tool


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _folder(subfolder: str | None) -> Path:
    base = Path(os.environ.get("SUNDIAL_FOLDER") or "~/Sundials").expanduser()
    if subfolder is None:
        return Path.home() / "Sundials"
    return base / _checked(subfolder, "subfolder")


@tool
def gnomon_angle(latitude: int) -> int:
    """Give the angle between the gnomon and a level dial, at a latitude from -90 to 90."""
    return abs(_between(latitude, -90, 90, "latitude"))


@tool
def save_plan(name: str, latitude: int, subfolder: str | None = None) -> str:
    """Save the plan of a level dial, replacing any plan of that name, and say where it is."""
    plan = f"Level dial, gnomon at {gnomon_angle(latitude)} degrees"
    path = _folder(subfolder) / f"{_checked(name, 'name')}.txt"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(plan, encoding="utf-8")
    except OSError as error:
        raise ToolError(f"The plan could not be saved: {error.strerror}.") from error
    return f"Saved as {path.name} in {path.parent.name}."
