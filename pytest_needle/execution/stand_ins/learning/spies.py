"""Values that give way to every reading, and note each one in their shape.

A spy is a `str` or a `float` underneath, so that functions written in C accept it.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

from pytest_needle.execution.stand_ins.learning import peeking
from pytest_needle.execution.stand_ins.learning.containers import Container
from pytest_needle.execution.stand_ins.learning.watching import Source, plain
from pytest_needle.execution.stand_ins.replies.forms import GoingInCircles, is_standard
from pytest_needle.execution.stand_ins.replies.knowledge import (
    Shape,
)
from pytest_needle.execution.stand_ins.replies.making import Place, kind_at
from pytest_needle.execution.stand_ins.replies.names import guess

_MOST_SPIES, _MOST_LISTS = 20_000, 12


class SpiedSource(Source):
    def spy(self, shape: Shape, place: Place) -> Any:
        if len(self.notes.spies) > _MOST_SPIES or place.path.count("[]") > _MOST_LISTS:
            raise GoingInCircles("it read a reply without end")
        is_fixed = type(self.maker.fixed.get(place.path, "")) not in (str, int, float)
        if (is_fixed and shape.kind != "json") or self.maker.is_withheld(shape, place):
            return self.maker.value(shape, place)
        kind = kind_at(shape, place)
        value = "" if kind in ("object", "list") else self.maker.value(shape, place)
        spy: Spy = NumberSpy(value) if type(value) in (int, float) else TextSpy(value or place.path or "{}")
        spy._source, spy._shape, spy._place, spy._children = self, shape, place, {}
        self.notes.spies.append(spy)
        self.notes.reads[self.key, place.path] = None
        return value if kind == "boolean" and shape.certainty else spy


class Spy(Container):
    def _text(self, *_: Any, **__: Any) -> Any:
        """Stand for any method that returns much the same text."""
        self._insist_on("string", "strip")
        return self

    strip = lstrip = rstrip = lower = upper = casefold = title = capitalize = _text

    def removeprefix(self, prefix: Any) -> Any:
        self._has_affix(prefix, 0)
        return self

    def removesuffix(self, suffix: Any) -> Any:
        self._has_affix(suffix, 1)
        return self

    def replace(self, *args: Any) -> Any:
        is_formatted = self._text()._shape.kind == "string" and self._shape.style
        return str(self).replace(*plain(args)) if is_formatted else self

    def split(self, sep: Any = None, maxsplit: int = -1) -> Any:
        shape, separator = self._shape, " " if sep is None else str(plain(sep))
        self._insist_on("string", "split")
        is_formatted = shape.style or guess(self._place.name).style
        # An SDK takes an id apart. Other libraries split whatever text they are given.
        is_id = separator.strip() and self._place.name and not is_standard(peeking.reader())
        if shape.kind != "split" and (is_formatted or not (is_id or self._source.notes.is_read_by_user())):
            return str(plain(self)).split(plain(sep), maxsplit)
        if shape.kind == "string":
            shape.kind, shape.style = "split", separator
        return self if (shape.kind, shape.style) == ("split", separator) else plain(self).split(sep, maxsplit)

    rsplit = split

    def splitlines(self, *_: Any, **__: Any) -> Any:
        return self.split("\n")

    def partition(self, sep: Any) -> Any:
        parts = self.split(sep, 1)
        if parts is not self:
            return str(plain(self)).partition(sep)
        return self._item(0, is_positional=True), sep, self._item(1, is_positional=True)

    rpartition = partition

    def _has_affix(self, affix: Any, end: int) -> bool:
        self._insist_on("string", "startswith")
        first = affix[0] if type(affix) is tuple and affix else affix
        is_formatted = self._shape.style in ("uri", "date-time") or guess(self._place.name).style
        if type(first) is str and self._is_telling(first) and not is_formatted and first != "#":
            before, after = self._shape.affixes
            self._shape.affixes = (before, after or first) if end else (before or first, after)
        text = str(plain(self))
        return text.endswith(plain(affix)) if end else text.startswith(plain(affix))

    def startswith(self, prefix: Any, *_: Any) -> bool:
        return self._has_affix(prefix, 0)

    def endswith(self, suffix: Any, *_: Any) -> bool:
        return self._has_affix(suffix, 1)

    def isdigit(self) -> bool:
        self._text()._shape.style = "digits"
        return True

    def encode(self, *args: Any, **kwargs: Any) -> bytes:
        return BytesSpy.of(self._text(), str(plain(self)).encode(*args, **kwargs))

    def copy(self, *_: Any) -> Any:
        return self

    __copy__ = __deepcopy__ = copy

    def __reduce_ex__(self, _: Any) -> Any:
        return operator.getitem, ([plain(self)], 0)


class TextSpy(Spy, str):  # type: ignore[misc]
    pass


Mapping.register(TextSpy)  # For `match`.


class NumberSpy(Spy, float):
    pass


class BytesSpy(bytes):
    text: Any

    @classmethod
    def of(cls, text: Any, data: bytes) -> BytesSpy:
        spy = cls(data)
        spy.text = text
        return spy

    def decode(self, *_: Any, **__: Any) -> Any:
        return self.text

    def strip(self, *_: Any) -> BytesSpy:
        return self

    rstrip = strip
