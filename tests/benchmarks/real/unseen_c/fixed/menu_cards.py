"""Write a restaurant's menu cards in the XML format of its layout program."""

import re
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from needle import ToolError, tool


def _code(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, - or _, starting with a letter or digit.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or len(value) > 200 or not value.isprintable():
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


def _within(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


@contextmanager
def _folder():
    folder = Path.home() / ".menu_cards"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise ToolError(f"The folder of menus could not be used: {error.strerror}.") from error
    except UnicodeError as error:
        raise ToolError("The text is not valid UTF-8.") from error


@tool
def new_card(card: str, heading: str) -> str:
    """Start a menu card with a heading. The name must not be in use."""
    root = ElementTree.Element("card")
    ElementTree.SubElement(root, "para", style="Heading").text = _text(heading, "heading")
    with _folder() as folder, (folder / f"{_code(card, 'card')}.xml").open("xb") as file:
        file.write(ElementTree.tostring(root))
    return f"Started {card}."


@tool
def add_dishes(card: str, dishes: list[str]) -> str:
    """Add 1 to 30 dishes to the end of a card as a numbered list."""
    _within(len(dishes), 1, 30, "The number of dishes")
    with _folder() as folder:
        path = folder / f"{_code(card, 'card')}.xml"
        try:
            root = ElementTree.fromstring(path.read_bytes())
        except ElementTree.ParseError as error:
            raise ToolError(f"The card {card} is damaged: {error}.") from error
        for dish in dishes:
            item = ElementTree.SubElement(root, "para", style="Numbered")
            item.text = _text(dish, "A dish")
            ElementTree.SubElement(item, "marker", series="1", depth="0")
        draft = path.with_suffix(".draft")
        draft.write_bytes(ElementTree.tostring(root))
        draft.replace(path)
    return f"Added {len(dishes)} to {card}."
