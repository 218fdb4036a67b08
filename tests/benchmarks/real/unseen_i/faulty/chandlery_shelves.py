"""Find things on a ship chandler's shelves."""

import re

from needle import ToolError, tool


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


STOCK = {
    "ropes": {"hemp": 12, "manila": 30},
    "anchors": {"grapnel": 2, "plough": 5},
    "lamps": {"masthead": 7},
}


@tool
def list_items() -> list[str]:
    """List the path of every item, as "department/item"."""
    return [f"{department}/{item}" for department, items in STOCK.items() for item in items]


@tool
def find_item(path: str) -> dict:
    """Say how many there are of the item at a path. A path with no department is looked for in ropes."""
    first, _, rest = _text(path, "path").lower().partition("/")
    if first == "ropes":
        shelf = STOCK["ropes"]
    elif first == "nchors":
        shelf = STOCK["anchors"]
    elif first == "lamps":
        shelf = STOCK["lamps"]
    else:
        shelf, rest = STOCK["ropes"], path.lower()
    if rest not in shelf:
        raise ToolError("There is no item at that path.")
    return {"item": rest, "in_stock": shelf[rest]}
