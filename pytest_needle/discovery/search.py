"""Searching objects for tools, without evaluating any attribute or property of the user's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType, ModuleType
from typing import Any, NamedTuple

from pytest_needle.discovery.adapters import native
from pytest_needle.discovery.adapters.protocol import Adapter, Found, Probe, ProbeFailed, Unsupported, found
from pytest_needle.discovery.adapters.supplies import summary
from pytest_needle.discovery.definitions import from_definition, is_definition
from pytest_needle.discovery.modules import namespace_of
from pytest_needle.records import ToolUnderTest
from pytest_needle.runtime import Runtime

Ask = Callable[[Callable[[Runtime], Any]], Any]
"""Puts the question of a `Probe`, and returns the answer or a `ProbeFailed`."""

MAX_DEPTH = 6
_ATOMS = frozenset({str, bytes, int, float, complex, bool, type(None)})
_COLLECTIONS = (list, tuple, set, frozenset, dict)


class ScanError(NamedTuple):
    where: str
    """The target, module or name at fault."""
    message: str


class Sighting(NamedTuple):
    found: Found
    where: str
    """`module:name` of the global through which the tool was met."""
    is_held: bool
    """It is part of something, such as a list or a server, and not just a name in a module."""


class Search:
    """Collects the tools in the objects that it is shown. It looks at each object once."""

    def __init__(self, adapters: Sequence[Adapter], ask: Ask, is_own: Callable[[str], bool]) -> None:
        self.sightings: list[Sighting] = []
        self.errors: list[ScanError] = []
        self._adapters, self._ask, self._is_own = adapters, ask, is_own
        # Holding the objects keeps their ids from being used again.
        self._seen: dict[tuple[int, bool], object] = {}

    def in_module(self, name: str, module: object) -> None:
        for key, value in list(namespace_of(module).items()):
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
        key = (id(obj), depth > 0)
        if cls in _ATOMS or depth > MAX_DEPTH or key in self._seen or issubclass(cls, ModuleType):
            return
        self._seen[key] = obj
        if issubclass(cls, type) and not is_named and not self._is_own(str(obj.__module__)):
            return
        try:
            self._examine(obj, where, depth, is_named)
        except Exception as error:
            reason = str(error) if type(error) in (Unsupported, ProbeFailed) else summary(error)
            self.errors.append(ScanError(where, f"cannot read the tools in {where}: {reason}"))

    def _examine(self, obj: Any, where: str, depth: int, is_named: bool) -> None:
        for adapter in self._adapters:
            if (items := adapter.read(obj)) is not None:
                return self._take(items, obj, where, depth)
        if is_named and type(obj) is dict and is_definition(obj):
            return self._take([from_definition(obj)], obj, where, depth)
        if is_named and depth and callable(obj):
            return self._take(native.read_plain(obj), obj, where, depth)

        start = len(self.sightings)
        members = _members(obj)
        for member in self._attributes(obj) if members is None else members:
            self._visit(member, where, depth + 1, is_named=is_named and members is not None)
        if issubclass(type(obj), set | frozenset):
            self.sightings[start:] = sorted(self.sightings[start:], key=lambda each: each.found.tool.name)
        return None

    def _attributes(self, obj: Any) -> list[object]:
        """Return what one of the user's own classes, or an instance of one, keeps."""
        cls = obj if issubclass(type(obj), type) else type(obj)
        if not self._is_own(str(cls.__module__)) and cls.__name__ != "SimpleNamespace":
            return []
        return [value for name, value in namespace_of(obj).items() if not str(name).startswith("__")]

    def _take(self, items: Iterable[object], source: object, where: str, depth: int) -> None:
        for item in items:
            if type(item) is Probe:
                self._take(item.read(self._ask(item.ask)), source, where, depth)
            elif type(item) is Found:
                self.sightings.append(Sighting(item, where, depth > 0))
            elif type(item) is ToolUnderTest:
                self.sightings.append(Sighting(found(item, source), where, depth > 0))
            else:
                self._visit(item, where, depth + 1, is_named=False)


def _members(obj: Any) -> list[object] | None:
    """Return the members of a collection. A subclass's own way to iterate is passed over: it may be lazy."""
    if type(obj) is MappingProxyType:
        return list(obj.values())
    for kind in _COLLECTIONS:
        if issubclass(type(obj), kind):
            return list(dict.values(obj) if kind is dict else kind.__iter__(obj))
    return None


def best(sightings: Iterable[Sighting]) -> Mapping[object, Sighting]:
    """Return each tool once, by the route of the highest rank, in the order in which they were first met."""
    chosen: dict[object, Sighting] = {}
    for sighting in sightings:
        known = chosen.get(sighting.found.identity)
        if known is None or sighting.found.rank > known.found.rank:
            chosen[sighting.found.identity] = sighting
    return chosen
