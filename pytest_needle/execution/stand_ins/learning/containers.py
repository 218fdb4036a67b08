"""How a spy takes being used as an object or a list."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Iterator
from typing import Any

from pytest_needle.execution.stand_ins.learning import peeking
from pytest_needle.execution.stand_ins.learning.declarations import declare, schema_of
from pytest_needle.execution.stand_ins.learning.scalars import Scalar
from pytest_needle.execution.stand_ins.learning.watching import KINDS, is_spy, plain
from pytest_needle.execution.stand_ins.replies.forms import is_standard
from pytest_needle.execution.stand_ins.replies.knowledge import (
    DECLARED,
    ENCODED,
    HINTED,
    LIKELY,
    NUMERIC,
    USED,
    Shape,
)
from pytest_needle.execution.stand_ins.replies.making import key_place, member
from pytest_needle.execution.stand_ins.replies.names import guess

_MISSING: Any = object()
_MOST_NESTINGS = 2
_DEEPEST = 10
_MOST_PROBES, _MOST_UNNAMED_PROBES = 300, 60
_FURTHEST_INDEX = 50
_ACCESSORS = ("__getattr__", "__getattribute__", "__getitem__")
_PROSE = re.compile(r"text|message|content|description|title|name|body|type|status|url|summary", re.I)


def _is_of_trouble(key: str) -> bool:
    return guess(key).role == "trouble"


class Container(Scalar):
    _removed: tuple[Any, ...] = ()
    """The keys that the code has taken out, and that must not turn up when it goes through the rest."""
    _unread_holder: Shape | None = None
    """The object that it fills out, in which no field has been asked for."""

    def _is_left_out(self, key: str) -> bool:
        steps, source = re.findall(r"[^.\[\]]+", self._place.path), self._source
        is_for_user = source.notes.is_read_by_user() or peeking.reader().f_code.co_name in _ACCESSORS
        if key == "get" and peeking.reader().f_code.co_name in _ACCESSORS:
            return True  # The code takes an SDK's object for a dict.
        if steps and not is_for_user:  # An SDK asks for every field that there may be.
            is_named = source.notes.is_mentioned(key)
            source.notes.keys_probed[source.key, len(steps), is_named] += 1
            most = (_MOST_PROBES if is_named else _MOST_UNNAMED_PROBES) // len(steps) ** 2
            if source.notes.keys_probed[source.key, len(steps), is_named] > most:
                return True
        return steps.count(key) >= _MOST_NESTINGS or len(steps) > _DEEPEST

    def _field(self, key: Any, default: Any = _MISSING) -> Any:
        if is_spy(key) and key._shape is self._shape.item and self._shape.certainty < USED:
            self._shape.key, self._shape.item = self._shape.item, None  # What was iterated over were keys.
        self._insist_on("object", "get")
        if (holder := self._unread_holder) and not (holder.fields or holder.item):
            holder.item = self._shape  # The library goes through a table of records.
        if is_spy(key) and key._shape is self._shape.key:
            place = self._place.at_index(0)._replace(name=self._place.name or "value")
            return self._source.spy(self._shape.inner(), place)
        given, key, is_users = key, plain(key), self._source.notes.is_read_by_user()
        is_id = any(map(str.isdigit, str(key)))  # A library's other keys may match an argument by chance.
        name = self._source.sent_as(key) if is_users or is_id else ""
        label = f"{{{name}}}" if name else str(key)
        if is_spy(given) and not (name or given._shape.constants):
            given._shape.compare(key)  # One part of the data refers to another, so it must always do so.
        if key in self._children and label not in self._shape.fields:
            return self._children[key]
        is_optional = default is not _MISSING
        if is_optional and label not in self._shape.fields and self._is_left_out(label):
            self._source.notes.refused[label].append(self._shape)
            return default
        shape, place = self._shape.child(label), self._place.at_key(label)
        self._source.notes.reads[self._source.key, place.path] = None
        shape.is_read_by_user = shape.is_read_by_user or is_users
        if is_optional and not shape.is_required:
            shape.is_optional = True
        if peeking.is_tested_as_boolean(peeking.reader(), label):
            shape.settle("boolean", USED)
        if type(default) in KINDS:
            is_placeholder = type(default) is str or (type(default) is int and not default)
            kind = KINDS[type(default)]
            if not is_placeholder:
                shape.settle(kind, DECLARED if kind in ("object", "list") else LIKELY)
            elif default == "" and shape.kind == "unknown" and guess(label).kind in NUMERIC:
                shape.kind, shape.style = "string", "digits"  # The default says more than the name.
            elif kind == "integer":
                shape.settle("number" if guess(label).kind == "number" else kind, LIKELY)
        if self._source.maker.is_absent(shape, place):
            if key in self._children:  # The code has put it there.
                return self._children[key]
            if shape.is_left_out:
                self._source.notes.refused[label].append(self._shape)
            if shape.is_left_out and not is_optional:
                shape.is_left_out = False
                return self._field(key)
            if is_optional:
                return default
            raise KeyError(key)
        if is_optional and not (self._source.key.is_error or is_users):
            self._source.notes.probed.setdefault(peeking.reader(), []).append(shape)
        if key not in self._children:
            self._children[key] = self._source.spy(shape, place._replace(name="value") if name else place)
        return self._children[key]

    def get(self, key: Any, default: Any = None) -> Any:
        value = self._field(key, default)
        shape = self._shape.fields.get(str(plain(key)))
        if shape and shape.is_optional and self._source.notes.is_read_by_user():
            shape.is_nullable = True
        return value

    def setdefault(self, key: Any, default: Any = None) -> Any:
        return self._field(key, default)

    def pop(self, key: Any = -1, default: Any = _MISSING) -> Any:
        if type(key) is int:
            return self._item(key)
        value = self._field(key, default)
        self._remove(key)
        return value

    def _remove(self, key: Any) -> None:
        self._removed = (*self._removed, plain(key))
        self._children.pop(plain(key), None)

    def _pairs(self) -> dict[str, Any]:
        self._insist_on("object", "keys")
        for key, shape, place in self._source.maker.members(self._shape, self._place):
            is_own = shape is self._shape.item or any(shape is each for each in self._shape.fields.values())
            if key in self._children or key in self._removed:
                continue
            if shape is self._shape.item:
                self._shape.key = self._shape.key or Shape()
                key = self._source.spy(self._shape.key, key_place(place))
            child = self._children[key] = self._source.spy(shape if is_own else Shape(), place)
            if is_spy(child) and not (is_own or self._walks or peeking.is_merging(peeking.reader())):
                child._unread_holder = self._shape
        for child in filter(is_spy, self._children.values()):
            child._walks = self._walks + 1
        return self._children

    def keys(self) -> Any:
        frame = peeking.reader()
        if peeking.is_merging(frame) and isinstance(call := peeking.expression(frame), ast.Call):
            callee = peeking.value_of(call.func, frame)
            owner = getattr(callee, "__self__", None)
            schema = schema_of(owner if hasattr(owner, "model_fields") else callee)
            given = {keyword.arg for keyword in call.keywords}
            fields = {key: part for key, part in schema.get("properties", {}).items() if key not in given}
            declare(self._shape, {**schema, "properties": fields}, schema)
            self._ask_for(peeking.keys_read_from_keywords(callee))
        elif not self._shape.fields and peeking.is_calling(frame, "keys"):
            self._shape.inner()
        else:
            self._ask_for(peeking.keys_read_from_copy(frame))
        self._source.notes.copied.append(self)
        return self._pairs().keys()

    def _ask_for(self, keys: dict[str, bool]) -> None:
        for key, has_default in keys.items():
            self._field(key, None if has_default else _MISSING)

    def items(self) -> Any:
        if cls := peeking.class_filtered_for(peeking.reader()):
            declare(self._shape, schema_of(cls), schema_of(cls))
        if not self._shape.fields and self._source.notes.is_read_by_user():
            self._shape.inner()
        self._source.notes.copied.append(self)
        return self._pairs().items()

    def values(self) -> Any:
        return [value for _, value in self.items()]

    def _item(self, index: int, *, is_positional: bool = False) -> Any:
        shape = self._shape
        if shape.kind != "split":
            self._use_as("list")
        if is_positional and 0 <= index < _FURTHEST_INDEX:
            shape.least = max(shape.least, index + 1)
            shape.child(str(index))
        if index < 0:
            index = max(0, index + self._length())
        place = (
            self._place._replace(name=self._place.name or "text") if shape.kind == "split" else self._place
        )
        child, place = member(shape, place, index)
        if index not in self._children:
            item = self._children[index] = self._source.spy(child or shape.inner(), place)
            if is_spy(item):
                item._walks = self._walks
        return self._children[index]

    def _length(self) -> int:
        if self._place.path.count(f"{self._place.name}[]") >= _MOST_NESTINGS and not self._place.is_item:
            self._shape.is_closed = True  # A tree ends here.
        return self._source.maker.length(self._shape, self._place)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is slice:
            if self._kind == "string" and guess(self._place.name).style:
                return str(self)[key]
            if self._kind in ENCODED:  # As in `response.text[:500]`.
                return self
            if not self._place.name or self._place.name.endswith("s"):
                self._use_as("list", HINTED if self._place.name else LIKELY)
            elif self._kind in NUMERIC:
                self._use_as("string")
            return self
        if is_spy(key) and key._kind in NUMERIC:
            key = operator.index(key)
        if not issubclass(type(key), int):
            return self._field(key)
        is_text = self._shape.kind == "string" and self._shape.certainty >= USED
        if is_text or (is_standard(peeking.reader()) and self._is_text_to_library()):
            return plain(self)[key]
        if all(field.is_optional for field in self._shape.fields.values()):
            self._become_list()
        if peeking.has_literal_index(peeking.reader()):
            return self._item(key, is_positional=key > 0)
        if not self._source.notes.is_read_by_user():  # An SDK's iterator may count until this fails.
            self._use_as("list")
            self._shape.is_iterated = True
            if key >= self._length():
                raise IndexError("list index out of range")
        return self._item(key)

    def _become_list(self) -> None:
        """An annotation, `"error" in reply` and what stands behind `isinstance` all suit a list too."""
        shape = self._shape
        is_open = shape.certainty < USED or (
            shape.is_questioned and shape.certainty < DECLARED and not shape.item
        )
        if shape.kind == "object" and is_open:
            shape.kind, shape.fields = "list", {}

    def __getattr__(self, name: str) -> Any:
        """An SDK would have made an object of it, had it been one."""
        if self._is_vetted and not name.startswith("_") and not hasattr(plain(self), name):
            return getattr(plain(self), name)  # The code has made sure that it is plain data, so this fails.
        is_field = not name.startswith("_") and peeking.is_reading_attribute(peeking.reader(), name)
        if is_field and self._shape.kind in ("unknown", "object") and self._source.notes.is_read_by_user():
            return self._field(name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is str:
            self._use_as("object")
        self._children[key] = value

    def __delitem__(self, key: Any) -> None:
        self[key]
        if type(key) is str:
            self._remove(key)

    def __iter__(self) -> Iterator[Any]:
        shape, frame = self._shape, peeking.reader()
        if all(_is_of_trouble(key) or field.is_trouble for key, field in shape.fields.items()):
            self._become_list()
        if shape.kind == "object":
            return iter(list(self._pairs()))
        if (shape.kind == "string" and shape.certainty >= USED) or self._is_text_to_library():
            return iter(str(plain(self)))
        if count := peeking.unpacked_count(frame):
            return iter([self._item(index, is_positional=True) for index in range(count)])
        if shape.kind != "split":
            self._use_as("list", LIKELY)
        shape.is_iterated = True
        certainty = shape.certainty
        items = [self._item(index) for index in range(self._length())]
        shape.certainty = certainty  # Iterating over an object's keys looks the same.
        return iter(items)

    def _is_text_to_library(self) -> bool:
        """Whether a library is looking through the characters of what it takes for a text."""
        name = self._place.name
        if self._kind != "string" or name.endswith("s") or self._source.notes.is_read_by_user():
            return False
        is_named_so = guess(name).style or _PROSE.search(name)
        return bool(is_named_so or self._shape.kind == "string" or is_standard(peeking.reader()))

    def __reversed__(self) -> Iterator[Any]:
        return iter(list(self)[::-1])

    def __len__(self) -> int:
        if self._shape.kind == "unknown" and (self._place.name.endswith("s") or not self._place.name):
            self._use_as("list", HINTED)
        self._note_wanted_length()
        return self._length() if self._kind in ("list", "split") else len(str(plain(self)))

    def _note_wanted_length(self) -> None:
        shape, frame = self._shape, peeking.reader()
        if not self._source.notes.is_read_by_user() or not (wanted := peeking.number_compared(frame)):
            return
        if shape.kind != "split" or shape.is_iterated:
            shape.longest = max(shape.longest, wanted)
        elif isinstance(peeking.expression(frame), ast.Call):
            shape.least = max(shape.least, min(wanted, _FURTHEST_INDEX))

    def __bool__(self) -> bool:
        self._shape.is_tested = self._shape.is_tested or self._source.notes.is_read_by_user()
        if self._kind == "list":
            return self._length() > 0
        return self._kind == "object" or bool(plain(self))

    def __contains__(self, part: Any) -> bool:
        shape, part = self._shape, plain(part)
        if self._is_text_to_library() and is_standard(peeking.reader()):
            return part in str(self)
        if self._kind == "list":
            self._use_as("list", HINTED)
            if self._place.path or not _is_of_trouble(str(part)):
                self._source.spy(shape.inner(), self._place.at_index(0))._compare(part)
        elif shape.kind == "object" or (shape.kind == "unknown" and not _PROSE.search(self._place.name)):
            certainty = max(shape.certainty, LIKELY)
            is_present = self._field(part, None) is not None
            shape.certainty = certainty
            return is_present
        elif type(part) is str and self._is_telling(part) and not (any(shape.affixes) or self._echoes(part)):
            shape.affixes = ("", part)
        return type(part) is str and part.casefold() in str(plain(self)).casefold()

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        sorted(self, key=key)

    def append(self, *_: Any) -> None:
        self._use_as("list")

    extend = insert = reverse = append

    def update(self, *args: Any, **kwargs: Any) -> None:
        self._use_as("object")
        self._children.update(*args, **kwargs)
