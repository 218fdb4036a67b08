"""What all spies have: a place in a reply, and the notes of the run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from pytest_needle.execution.stand_ins.learning import peeking
from pytest_needle.execution.stand_ins.replies.forms import is_standard
from pytest_needle.execution.stand_ins.replies.knowledge import (
    DECLARED,
    ENCODED,
    NUMERIC,
    USED,
    Key,
    Kind,
    Shape,
)
from pytest_needle.execution.stand_ins.replies.making import Maker, Place, kind_at
from pytest_needle.source.ownership import UserCode
from pytest_needle.source.sdks import package_of

KINDS: dict[type, Kind] = {
    dict: "object",
    list: "list",
    tuple: "list",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
}


@dataclass
class Notes:
    """What the spies of one run share."""

    code: UserCode
    is_literal: Callable[[str], bool]
    """Whether the user's source spells out this text."""
    is_mentioned: Callable[[str], bool]
    """Whether it has this name, in any spelling."""
    sdks: set[str] = field(default_factory=set)
    """The packages that have made requests for the user's code."""
    spies: list[Watched] = field(default_factory=list)
    reads: dict[tuple[Key, str], None] = field(default_factory=dict)
    """The path of each place that was asked for, the latest last."""
    keys_probed: Counter[tuple[Key, int, bool]] = field(default_factory=Counter)
    """By libraries: for each reply and depth, those that the user's source names and the others."""
    refused: defaultdict[str, list[Shape]] = field(default_factory=lambda: defaultdict(list))
    """The objects that were asked for each key, and have left it out so that the reply ends."""
    copied: list[Watched] = field(default_factory=list)
    """Objects whose fields were copied into a plain dict, where no spy sees what is asked for."""
    probed: dict[FrameType, list[Shape]] = field(default_factory=dict)
    """The optional fields that each frame of a library has looked for in a success, and found."""
    compared: dict[FrameType, list[tuple[Shape, Any]]] = field(default_factory=dict)
    """The constants that each frame of a library has compared a field with."""
    looked_up: list[tuple[Shape, list[Any]]] = field(default_factory=list)
    """The fields that a library has looked up in a table which need not have them, with its keys."""

    own_errors: list[BaseException] = field(default_factory=list)
    """Those about data that the user's code has put together or made sure of."""

    def is_read_by_user(self) -> bool:
        return self.code.owns(peeking.reader().f_code.co_filename)

    def is_reader(self, frame: FrameType) -> bool:
        """Whether a frame is the user's or an SDK's."""
        package = package_of(frame.f_globals.get("__name__"))
        return package in self.sdks or self.code.owns(frame.f_code.co_filename)

    def is_spelt_out(self, value: Any) -> bool:
        """Whether a value is in the user's source or the reader's, and so is no argument."""
        frame = peeking.reader()
        if self.code.owns(frame.f_code.co_filename):
            return type(value) is not str or self.is_literal(value) or peeking.spells_out(frame, value)
        return not is_standard(frame) and peeking.spells_out(frame, value)


@dataclass
class Source(ABC):
    """One reply."""

    key: Key
    maker: Maker
    notes: Notes

    @abstractmethod
    def spy(self, shape: Shape, place: Place) -> Any:
        """Return what the code gets for one place."""

    def sent_as(self, value: Any) -> str:
        """Return the name under which the request held a value that the user's source does not spell out."""
        if isinstance(value, str) and self.notes.is_spelt_out(value):
            return ""
        return next((name for name, sent in self.maker.sent.items() if str(sent) == str(value)), "")


def is_spy(value: Any) -> bool:
    return issubclass(type(value), Watched)


def plain(value: Any) -> Any:
    """Return the value with each spy replaced by the data that it stands for."""
    if is_spy(value):
        data = value._source.maker.value(value._shape, value._place)
        if type(data) is dict:
            data |= {key: plain(each) for key, each in value._children.items() if key not in data}
        return data
    if type(value) is dict:
        return {plain(key): plain(each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    return value


class Watched:
    """A value that knows its place in a reply."""

    _source: Source
    _shape: Shape
    _place: Place
    _children: dict[Any, Any]
    _walks = 0
    """How many objects were gone through to meet it, where it was not asked for by name."""
    _is_vetted = False
    """The user's code has made sure of its kind, so no other would have got this far."""

    @property
    def _kind(self) -> Kind:
        return kind_at(self._shape, self._place)

    def _use_as(self, kind: Kind, certainty: int = USED) -> None:
        shape = self._shape
        if kind in NUMERIC and shape.kind == "string":
            shape.style = "digits"
        shape.settle(kind, certainty)

    def _insist_on(self, kind: Kind, operation: str) -> None:
        """Fail as plain data would, if the code itself has declared another kind."""
        if not self._is_vetted:
            self._use_as(kind)
        if (self._is_vetted or self._shape.certainty == DECLARED) and self._kind not in (kind, *ENCODED):
            getattr(plain(self), operation)
