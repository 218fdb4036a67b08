"""Work out and draw patchwork blocks."""

import base64
from typing import Literal

from needle import ToolError, tool


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _svg(squares: int) -> str:
    cells = "".join(
        f'<rect x="{x}" y="{y}" width="1" height="1"/>'
        for y in range(squares)
        for x in range(squares)
        if (x + y) % 2
    )
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {squares} {squares}">{cells}</svg>'


@tool
def count_patches(squares: int) -> dict:
    """Count the dark and light patches of a chequered block with 2 to 12 squares a side."""
    total = _between(squares, 2, 12, "squares") ** 2
    return {"dark": total // 2, "light": total - total // 2}


@tool
def draw_block(squares: int, form: Literal["svg", "data_link"] = "svg") -> str:
    """Draw a chequered block with 2 to 12 squares a side."""
    drawing = _svg(_between(squares, 2, 12, "squares"))
    if form == "svg":
        return drawing
    encoded = base64.encodestring(drawing.encode())
    return "data:image/svg+xml;base64," + "".join(encoded.decode().split())
