"""Searching objects for tools, without evaluating any attribute or property of the user's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType, ModuleType
from typing import Any, NamedTuple

from pytest_needle.discovery.adapters import native
from pytest_needle.discovery.adapters.errors import summary
from pytest_needle.discovery.adapters.protocol import (
    Adapter,
    Found,
    Probe,
    ProbeFailed,
    Unsupported,
    class_of,
    found,
)
from pytest_needle.discovery.definitions import from_definition, is_definition
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.variables import how_to_set, made_up_value, unset_variables
from pytest_needle.source.callables import attributes

Ask = Callable[[Probe], Any]
"""Puts the question of a `Probe`, and returns the answer or a `ProbeFailed`."""

MAX_DEPTH = 6
_ATOMS = frozenset({str, bytes, int, float, complex, bool, type(None)})
_COLLECTIONS = (list, tuple, set, frozenset, dict)


class ScanError(NamedTuple):
    where: str
    """The target, module or name at fault."""
    message: str


class Candidate(NamedTuple):
    found: Found
    where: str
    """`module:name` of the global through which the tool was met."""
    is_held: bool
    """It is part of something, such as a list or a server, and not just a name in a module."""


class ObjectSearch:
    """Collects the tools in the objects that it is shown. It looks at each object once."""

    def __init__(self, adapters: Sequence[Adapter], ask: Ask, is_own: Callable[[str], bool]) -> None:
        self.candidates: list[Candidate] = []
        self.errors: list[ScanError] = []
        self._adapters, self._ask, self._is_own = adapters, ask, is_own
        # By id. Holding the objects keeps their ids from being used again.
        self._seen: dict[tuple[int, bool], tuple[object, int]] = {}
        self._read: dict[int, list[object] | None] = {}

    def in_module(self, name: str, module: object) -> None:
        for key, value in list(attributes(module).items()):
            if not str(key).startswith("__"):
                self._visit(value, f"{name}:{key}", 0, is_named=False)

    def in_named(self, obj: object, where: str) -> None:
        """Search what the user pointed at. In a list, any function, model or definition counts as a tool."""
        if issubclass(type(obj), ModuleType):
            self.in_module(where, obj)
        else:
            self._visit(obj, where, 0, is_named=True)

    def _visit(self, obj: Any, where: str, depth: int, *, is_named: bool) -> None:
        cls = type(obj)
        # An unhashable class is no framework's, and would break the caches.
        if type(cls).__hash__ is None or cls in _ATOMS or depth > MAX_DEPTH or issubclass(cls, ModuleType):
            return
        if issubclass(cls, type) and (
            cls.__hash__ is None or not (is_named or self._is_own(str(obj.__module__)))
        ):
            return
        key = (id(obj), depth > 0)
        if key in self._seen and self._seen[key][1] <= depth:
            return
        self._seen[key] = obj, depth
        try:
            self._examine(obj, where, depth, is_named)
        except Unsupported as error:
            self.errors.append(ScanError(*error.args))
        except Exception as error:
            reason = str(error) if type(error) is ProbeFailed else summary(error)
            reason += how_to_set(list(filter(made_up_value, unset_variables(error))))
            self.errors.append(ScanError(where, f"cannot read the tools in {where}: {reason}"))

    def _examine(self, obj: Any, where: str, depth: int, is_named: bool) -> None:
        items = self._read_once(obj)
        if items is None and is_named:
            if type(obj) is dict and is_definition(obj):
                items = [found(from_definition(obj), obj)]
            elif depth and callable(obj):
                items = [*native.read_plain(obj)]
        for item in items or ():
            if type(item) is Found:
                self.candidates.append(Candidate(item, where, depth > 0))
            else:  # What an adapter points to is followed however far, as through agents that hand off.
                self._visit(item, where, 1, is_named=False)
        if items is None:
            self._look_inside(obj, where, depth, is_named)

    def _read_once(self, obj: object) -> list[object] | None:
        """Return what the first adapter that knows an object finds in it."""
        if id(obj) not in self._read:
            self._read[id(obj)] = None
            for adapter in self._adapters:
                if (items := adapter.read(obj)) is not None:
                    self._read[id(obj)] = list(self._settled(items, obj))
                    break
        return self._read[id(obj)]

    def _settled(self, items: Iterable[object], source: object) -> Iterator[object]:
        for item in items:
            if type(item) is Probe:
                yield from self._settled(item.read(self._ask(item)), source)
            else:
                yield found(item, source) if type(item) is ToolUnderTest else item

    def _look_inside(self, obj: Any, where: str, depth: int, is_named: bool) -> None:
        start = len(self.candidates)
        members = _members(obj)
        for member in self._attributes(obj) if members is None else members:
            self._visit(member, where, depth + 1, is_named=is_named and members is not None)
        if issubclass(type(obj), set | frozenset):
            self.candidates[start:] = sorted(self.candidates[start:], key=lambda each: each.found.tool.name)

    def _attributes(self, obj: Any) -> list[object]:
        """Return what one of the user's own classes, or an instance of one, keeps."""
        cls = class_of(obj)
        if not self._is_own(str(cls.__module__)) and cls.__name__ != "SimpleNamespace":
            return []
        return [value for name, value in attributes(obj).items() if not str(name).startswith("__")]


def _members(obj: Any) -> list[object] | None:
    """Return the members of a collection. A subclass's own way to iterate is passed over: it may be lazy."""
    if type(obj) is MappingProxyType:
        return list(obj.values())
    for kind in _COLLECTIONS:
        if issubclass(type(obj), kind):
            return list(dict.values(obj) if kind is dict else kind.__iter__(obj))
    return None


def best(candidates: Iterable[Candidate]) -> Mapping[object, Candidate]:
    """Return each tool once, by the route of the highest rank, in the order in which they were first met."""
    forms: defaultdict[object, dict[type | None, Candidate]] = defaultdict(dict)
    for candidate in candidates:
        _, identity, rank, overrider = candidate.found
        known = forms[identity].get(overrider)
        if known is None or rank > known.found.rank:
            forms[identity][overrider] = candidate
    return {
        (identity, overrider): candidate
        for identity, of_one_tool in forms.items()
        for overrider, candidate in of_one_tool.items()
        if not any(_completes(other.found, candidate.found) for other in of_one_tool.values())
    }


def _completes(subclass: Found, base: Found) -> bool:
    """A base class of which no instance was found may be meant only for its subclasses."""
    return subclass.rank > base.rank and any(
        base.tool.owner is cls for cls in class_of(subclass.tool.owner).__mro__
    )
