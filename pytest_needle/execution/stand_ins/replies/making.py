"""Making the body of a reply from its shape, the request and the seed."""

from __future__ import annotations

import csv
import io
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring
from zlib import crc32

from pytest_needle.execution.stand_ins.replies import names, pages
from pytest_needle.execution.stand_ins.replies.forms import Reply
from pytest_needle.execution.stand_ins.replies.knowledge import NUMERIC, USED, Kind, Shape
from pytest_needle.model.patterns import matching

ORDINARY_LENGTH = 2
XML_TEXT = "#text"
OWN_LINK = "own-link"
"""The style of an address below the request's, for code that follows no link to another host."""
# For an object that the code passes on without reading it.
_UNREAD = {"id": Shape(), "name": Shape()}
UNREAD_KEYS = frozenset(_UNREAD)
_UNREAD_ERROR = {"message": Shape()}
_EMPTY = Shape()
_LISTS_OF_TEXTS = ("files", "paths", "names", "ids", "tags", "keys", "labels", "urls", "lines", "words")
_LISTS_OF_RECORDS = ("", "results", "items", "data", "records", "rows", "hits", "entries")


class Place(NamedTuple):
    path: str = ""
    """The same for every item of a list: `items[].name`."""
    name: str = ""
    chance: int = 0
    owner: str = ""
    """The path of the object that holds it."""
    is_listed: bool = False
    row: int = 0
    """Its position in the innermost list."""

    def at_key(self, key: str) -> Place:
        path = f"{self.path}.{key}" if self.path else key
        return Place(path, key, _mixed(self.chance, key), self.path, self.is_listed, self.row)

    def at_index(self, index: int, *, is_positional: bool = False) -> Place:
        path = f"{self.path}[{index}]" if is_positional else f"{self.path}[]"
        return Place(path, self.name, _mixed(self.chance, str(index)), path, True, index)

    @property
    def is_item(self) -> bool:
        return self.path.endswith("]")


def _mixed(chance: int, text: str) -> int:
    # The multiplication keeps neighbouring keys from getting related values, as a CRC alone would give.
    return crc32(text.encode(errors="replace"), chance) * 2654435761 >> 16 & 0xFFFFFFFF


def _may_be_a_record(shape: Shape, place: Place) -> bool:
    """An item that is only passed on is taken for a text when the result is encoded."""
    is_outermost = place.is_item and place.path.count("[") == 1
    if place.name.lower().endswith(_LISTS_OF_TEXTS):
        return False
    return is_outermost and (shape.certainty < USED or place.name in _LISTS_OF_RECORDS)


def kind_at(shape: Shape, place: Place) -> Kind:
    if shape.kind != "unknown":
        return shape.kind
    if not place.name:
        return "object"
    kind = names.guess(place.name).kind
    return "string" if kind == "list" and place.is_item else kind


def role_at(shape: Shape, place: Place) -> names.Role:
    if shape.is_trouble:
        return "trouble"
    role = "" if place.is_item else names.guess(place.name).role
    if role == "trouble" and any(not names.is_unhappy(each) for each in shape.constants):
        return ""  # Such as `errcode == 0`.
    return role


def usual_constant(shape: Shape) -> Any:
    happy = [constant for constant in shape.constants if not names.is_unhappy(constant)]
    return next(iter(happy or (shape.constants if shape.is_closed else ())), None)


def member(shape: Shape, place: Place, index: int) -> tuple[Shape | None, Place]:
    """Return the shape and place of one item of a list. No shape means that nothing has read it."""
    if str(index) in shape.fields and not shape.is_iterated:
        return shape.fields[str(index)], place.at_index(index, is_positional=True)
    return shape.item, place.at_index(index)


class Maker:
    """Makes the values of one reply."""

    def __init__(
        self,
        identity: str,
        url: str,
        sent: Mapping[str, Any],
        edits: Reply,
        *,
        is_error: bool,
        is_past_end: bool,
    ) -> None:
        self._url = url
        self.root = Place(chance=_mixed(0, identity))
        self.sent = sent
        self._is_error = is_error
        self._is_past_end = is_past_end
        self.fixed: Mapping[str, Any] = edits.get("with", {})
        self._without = edits.get("without", ())
        self._including = edits.get("including", ())
        self._lengths: Mapping[str, int] = edits.get("lengths", {})
        self._size: int = edits.get("size", 0)
        self._padding: int = edits.get("padding", 0)

    def body(self, shape: Shape) -> Reply:
        if shape.kind == "json":
            return {"json": self.value(shape.item or _EMPTY, self.root)}
        text = str(self.value(shape, self.root))
        number = 0
        lines = [text]
        missing = self._size - len(text)
        while missing > 0:
            number += 1
            lines.append(names.text("line", "", self.root.at_index(number).chance))
            missing -= len(lines[-1]) + 1
        return {"text": "\n".join(lines)}

    def is_withheld(self, shape: Shape, place: Place) -> bool:
        """Whether the field would tell of an error or a further page, which an ordinary reply does not."""
        role = role_at(shape, place)
        if role != "cursor" and (role != "trouble" or self._is_error):
            return False
        return place.path not in self._including and place.path not in self.fixed

    def is_absent(self, shape: Shape, place: Place) -> bool:
        if shape.is_left_out and not shape.is_read_by_user:
            return True
        return place.path in self._without or (shape.is_optional and self.is_withheld(shape, place))

    def length(self, shape: Shape, place: Place) -> int:
        if shape.is_closed:  # A tree ends here.
            return 0
        if shape.least > 1 and not shape.is_iterated:
            return shape.least
        if place.owner in self._lengths:
            return self._lengths[place.owner]
        is_by_request = shape.kind == "object" and bool(self.sent) and self._lengths.get("*")
        if place.is_listed or is_by_request:  # A table has an entry for each id that was asked for.
            return max(ORDINARY_LENGTH, shape.least)
        if self._is_past_end and shape.is_iterated:
            return 0
        return self._lengths.get("*", max(ORDINARY_LENGTH, shape.least))

    def members(self, shape: Shape, place: Place) -> Iterator[tuple[str, Shape, Place]]:
        """Yield the fields that an object has."""
        fields = shape.fields
        if not fields and not shape.item:
            fields = _UNREAD_ERROR if self._is_error else _UNREAD
        for key, child in sorted(fields.items()):
            inner = place.at_key(key)
            if key.startswith("{") and key.endswith("}"):
                if key[1:-1] in self.sent and not self.is_absent(child, inner):
                    yield str(self.sent[key[1:-1]]), child, inner._replace(name="value")
            elif not self.is_absent(child, inner):
                yield key, child, inner
        if shape.item and shape.kind == "object":
            for index in range(self.length(shape, place)):
                inner = place.at_index(index)._replace(name=place.name or "value")
                yield str(self.value(shape.key or _EMPTY, key_place(inner))), shape.item, inner

    def value(self, shape: Shape, place: Place) -> Any:
        if place.path in self.fixed and shape.kind != "json":
            return self.fixed[place.path]
        if names.guess(place.name).role and self.is_withheld(shape, place):
            return None
        kind = kind_at(shape, place)
        if self._padding and kind == "string" and _may_be_a_record(shape, place):
            kind = "object"
        if kind in ("object", "list") and shape.is_closed:
            return {} if kind == "object" else []
        if kind == "object":
            record = {key: self.value(child, inner) for key, child, inner in self.members(shape, place)}
            if self._padding and place.is_item:
                record["more"] = "x" * self._padding
            return record
        if kind == "list":
            return self._items(shape, place)
        if kind == "json":
            return json.dumps(self.value(shape.item or _EMPTY, inside(place)))
        if kind == "split":
            parts = self._items(shape, place._replace(name=place.name or "text"))
            return shape.affixes[0] + shape.style.join(map(str, parts))
        if kind == "xml":
            return tostring(self.element(shape, place), encoding="unicode")
        if kind == "html":
            return f"<html><body>{pages.contents(shape, place.chance)}</body></html>"
        if kind == "csv":
            return self._table(shape, place)
        return self._scalar(kind, shape, place)

    def _items(self, shape: Shape, place: Place) -> list[Any]:
        members = (member(shape, place, index) for index in range(self.length(shape, place)))
        return [self.value(child or _EMPTY, inner) for child, inner in members]

    def _scalar(self, kind: Kind, shape: Shape, place: Place) -> Any:
        role = role_at(shape, place)
        if kind == "boolean":
            return role not in ("more", "zero", "trouble") and not self._is_error
        if (echoed := self._echo(kind, shape, place)) is not None:
            return echoed
        if shape.is_sought and place.is_listed:  # Code that looks for one record refuses two.
            if place.row < len(shape.constants):
                return shape.constants[place.row]
        elif (constant := usual_constant(shape)) is not None:
            return constant
        if shape.pattern:
            return matching(shape.pattern, place.chance)
        if kind in NUMERIC:
            return self._number(kind, shape, place, role)
        if shape.style == OWN_LINK:
            return f"{self._url.partition('?')[0].rstrip('/')}/{names.text(place.name, '', place.chance)}"
        style = shape.style or names.guess(place.name).style
        return shape.affixes[0] + names.text(place.name, style, place.chance) + shape.affixes[1]

    def _echo(self, kind: Kind, shape: Shape, place: Place) -> Any:
        if shape.echo:
            return self.sent.get(shape.echo)
        if (
            place.is_listed
            or place.name not in self.sent
            or shape.style
            or shape.pattern
            or shape.constants
            or names.guess(place.name).style
        ):
            return None
        value = self.sent.get(place.name)
        if kind == "string":
            return value if isinstance(value, str) and value and shape.affixes == ("", "") else None
        is_fit = type(value) is int or (type(value) is float and kind == "number")
        return value if is_fit and shape.bounds == (None, None) else None

    def _number(self, kind: Kind, shape: Shape, place: Place, role: names.Role) -> float:
        if role == "total" and not place.is_listed:  # A loop may page until it has this many.
            return next(iter(self._lengths.values()), ORDINARY_LENGTH)
        if role in ("one", "zero"):
            return 1 if role == "one" else 0
        if names.guess(place.name).style in ("date", "date-time"):
            return int(names.moment(place.chance).timestamp())
        if names.snake_case(place.name).endswith("year"):
            return 1990 + place.chance % 35
        low, high = shape.bounds
        if low is None:
            low = 2 if high is None or high > 2 else min(0, high - 1)
        if high is None:
            high = low + (900 if kind == "integer" else 80)
        number = low + (high - low) * (place.chance % 9973 + 1) / 9975
        return min(math.ceil(number), int(high)) if kind == "integer" else round(number, 2)

    def element(self, shape: Shape, place: Place) -> Element:
        root = Element("reply")
        if shape.style != "dict":
            self._fill(root, shape.item or _EMPTY, place)
            return root
        _fill_from(root, self.value(shape.item or _EMPTY, place))
        return root[0] if len(root) else root

    def _fill(self, element: Element, shape: Shape, place: Place) -> None:
        for key, child in sorted(shape.fields.items()):
            inner = place.at_key(key)
            if self.is_absent(child, inner._replace(name=local_name(key, place))):
                continue
            inner = inner._replace(name=local_name(key, place))
            if key == XML_TEXT or key.startswith("@"):
                if (value := self.value(child, inner)) is None:
                    continue
                if key == XML_TEXT:
                    element.text = str(value)
                else:
                    element.set(key[1:], str(value))
            elif child.is_iterated:
                for index in range(self.length(child, inner)):
                    self._fill(SubElement(element, key), child, inner.at_index(index))
            else:
                self._fill(SubElement(element, key), child, inner)

    def _table(self, shape: Shape, place: Place) -> str:
        row = shape.item or _EMPTY
        text = io.StringIO()
        writer = csv.writer(text, delimiter=shape.style or ",", lineterminator="\n")
        writer.writerow(key for key, _, _ in self.members(row, place.at_index(0)))
        for index in range(self.length(shape, place)):
            cells = self.members(row, place.at_index(index))
            writer.writerow(self.value(child, inner) for _, child, inner in cells)
        return text.getvalue()


def _fill_from(element: Element, data: Any) -> None:
    """Write data in the way that `xmltodict` reads it."""
    if not isinstance(data, dict):
        element.text = None if data is None else str(data)
        return
    for key, value in data.items():
        if key == XML_TEXT:
            element.text = str(value)
        elif key.startswith("@"):
            element.set(key[1:], str(value))
        else:
            for each in value if isinstance(value, list) else [value]:
                _fill_from(SubElement(element, key), each)


def key_place(value: Place) -> Place:
    return value._replace(name="key", path=f"{value.path} key[]")


def inside(place: Place) -> Place:
    """Return the place of what a text holds as JSON."""
    return place._replace(name="", path=f"{place.path}()") if place.path else place._replace(name="")


def local_name(key: str, parent: Place) -> str:
    """Return the name by which a part of an XML element is guessed at."""
    return (parent.name or "text") if key == XML_TEXT else key.rpartition("}")[2].lstrip("@")


def with_lengths(data: Any, length: int) -> Any:
    """Return what a mock answered, with its outermost lists at another length."""
    if isinstance(data, list):
        return [data[index % len(data)] for index in range(length)] if data else data
    if isinstance(data, dict):
        return {key: with_lengths(value, length) for key, value in data.items()}
    return data
