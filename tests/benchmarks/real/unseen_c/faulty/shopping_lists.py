"""Keep shopping lists as text files."""

import re
from contextlib import contextmanager
from pathlib import Path

from needle import ToolError, tool


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


@contextmanager
def _folder():
    folder = Path.home() / ".shopping_lists"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise ToolError(f"The folder of lists could not be used: {error.strerror}.") from error
    except UnicodeError as error:
        raise ToolError("The text is not valid UTF-8.") from error


@tool
def add_item(name: str, item: str) -> str:
    """Add an item to a shopping list, starting the list if it is new."""
    name, item = _code(name, "name"), _text(item, "item")
    with _folder() as folder, (folder / f"{name}.txt").open("a", encoding="utf-8") as file:
        file.write(item + "\n")
    return f"Added to {name}."


def _replace(name: str, old: str, new: str) -> None:
    with _folder() as folder:
        path = folder / f"{name}.txt"
        if not path.is_file():
            raise LookupError(f"there is no list called {name}")
        items = path.read_text(encoding="utf-8").splitlines()
        if old not in items:
            raise LookupError(f"{old} is not on the list")
        items[items.index(old)] = new
        draft = path.with_suffix(".draft")
        draft.write_text("\n".join(items) + "\n", encoding="utf-8")
        draft.replace(path)


@tool
def replace_item(name: str, old: str, new: str) -> str:
    """Replace an item on a shopping list with another."""
    name, old, new = _code(name, "name"), _text(old, "old"), _text(new, "new")
    try:
        _replace(name, old, new)
    except (LookupError, ToolError) as error:
        raise ToolError("Something went wrong.") from error
    return f"Replaced on {name}."
