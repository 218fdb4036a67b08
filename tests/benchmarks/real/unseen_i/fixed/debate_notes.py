"""Pick the tagged points out of notes on a debate."""

import re

from needle import ToolError, tool


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


TIME = r"\d{1,3}:\d{2}(?::\d{2})?"
NOT_A_TAG = re.compile(rf"{TIME}(?: - {TIME})?")


@tool
def tagged_points(notes: str) -> list[dict]:
    """List the points in some notes that are written "- [tag] point"."""
    points = []
    for line in _text(notes, "notes", 8000).split("\n"):
        match = re.fullmatch(r"- \[([^\[\]]+)\] (.+)", line.strip())
        if match and not NOT_A_TAG.fullmatch(match[1]):
            points.append({"tag": match[1], "point": match[2]})
    return points
