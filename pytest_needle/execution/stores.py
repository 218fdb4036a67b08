"""The worker's side of looking at what is stored. None of the user's code is run."""

from __future__ import annotations

import asyncio
import datetime
import enum
import os
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

from pytest_needle.isolation.guard.databases import HEADER, files_of
from pytest_needle.model.runtime import EVENT_LOOP, Runtime
from pytest_needle.model.secrets import mask_data
from pytest_needle.model.state import UNREADABLE, State, Store
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.source.callables import attributes
from pytest_needle.source.ownership import UserCode
from pytest_needle.source.reach import reach

_LARGEST_FILE = 1 << 20
_MOST_ROWS = 2000
_MOST_VALUES = 5000
_DEEPEST = 8
_SPELT_OUT = (datetime.date, datetime.time, datetime.timedelta, Decimal, PurePath, UUID)
_HOLDERS = frozenset({"SimpleNamespace", "_local"})
# An index that SQLite keeps for a virtual table is no data of the user's.
_TABLES = """
    select name from sqlite_master as own where type = 'table' and name not like 'sqlite%' and not exists (
        select 1 from sqlite_master where sql like 'create virtual%' and own.name glob name || '_*'
    )
"""


class Look(NamedTuple):
    """An order for the state, in place of a call."""

    tool: int
    """The variables are those that this tool can reach."""
    paths: tuple[str, ...]


def stored(tool: ToolUnderTest, paths: Iterable[str], runtime: Runtime, code: UserCode) -> State:
    state: State = {}
    reached, copier = reach(tool, code), _Copier(code)
    defaults = [(each.__name__, each.__defaults__) for each in reached.functions if each.__defaults__]
    for name, value in (*reached.objects, *defaults, *supplied_objects(runtime)):
        if (data := copier.copy_of(value)) is not None:
            state.setdefault(Store("variable", name), data)
    # The tool's own connection also shows what a failed call has left for the next commit.
    for connection in copier.connections:
        with suppress(sqlite3.Error):
            state.update(_tables(connection))
    seen = {store.database for store in state}
    for path in paths:
        if os.path.realpath(path) not in seen:
            state.update(_file(path))
    return state


def supplied_objects(runtime: Runtime) -> Iterator[tuple[str, object]]:
    """Yield what tools are given beside their arguments, each with a name."""
    yield from ((type(each).__name__, each) for key, each in runtime.objects.items() if key != EVENT_LOOP)
    # A server keeps what its lifespan gave in a local variable of the task that serves.
    runner = runtime.objects.get(EVENT_LOOP)
    for task in asyncio.all_tasks(runner.get_loop()) if runner else ():
        waiting: Any = task.get_coro()
        while frame := getattr(waiting, "cr_frame", None):
            if "lifespan_context" in frame.f_code.co_varnames + frame.f_code.co_cellvars:
                yield "lifespan_context", frame.f_locals.get("lifespan_context")
            waiting = waiting.cr_await


def _file(path: str) -> State:
    if not os.path.isfile(path):
        return {}
    try:
        with open(path, "rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if content.startswith(HEADER):
            with closing(sqlite3.connect(path, timeout=0)) as connection:
                return dict(_tables(connection, os.path.realpath(path)))
    except (OSError, sqlite3.Error):
        return {Store("file", path): UNREADABLE}
    return {Store("file", path): UNREADABLE if len(content) > _LARGEST_FILE else content}


def _tables(connection: sqlite3.Connection, database: str | None = None) -> Iterator[tuple[Store, Any]]:
    database = files_of(connection)[0] if database is None else database
    with closing(sqlite3.Cursor(connection)) as cursor:  # Made directly, it has no row factory.
        for (name,) in cursor.execute(_TABLES).fetchall():
            rows: Any = UNREADABLE
            with suppress(sqlite3.Error):  # It is locked, or needs an extension.
                quoted = name.replace('"', '""')
                found = cursor.execute(f'select * from "{quoted}" limit {_MOST_ROWS + 1}').fetchall()
                columns = [column[0] for column in cursor.description]
                if len(found) <= _MOST_ROWS:
                    rows = mask_data([dict(zip(columns, map(_cell, row), strict=True)) for row in found])
            yield Store("table", name, database), rows


def _cell(value: object) -> object:
    return value if value is None or type(value) in (str, int, float) else repr(value)


class _TooLarge(Exception):
    pass


class _Copier:
    """Turns objects into JSON data. What is not data, such as a lock or a client, comes out as None."""

    def __init__(self, code: UserCode) -> None:
        self.connections: dict[sqlite3.Connection, None] = {}
        self._code = code
        self._room = 0

    def copy_of(self, value: object) -> Any:
        self._room = _MOST_VALUES
        try:
            return mask_data(self._copy(value, ()))
        except (_TooLarge, RuntimeError):  # Another thread may be changing it.
            return UNREADABLE

    def _copy(self, value: Any, holders: tuple[int, ...]) -> Any:
        self._room -= 1
        if self._room < 0:
            raise _TooLarge
        kind = type(value)
        if value is None or kind in (str, int, float, bool):
            return value
        if issubclass(kind, enum.Enum):
            return value._name_
        if issubclass(kind, _SPELT_OUT):
            return str(value)
        if issubclass(kind, sqlite3.Connection):
            self.connections[value] = None
            return None
        if id(value) in holders or len(holders) >= _DEEPEST:
            return None
        holders = (*holders, id(value))
        if issubclass(kind, dict):
            return {self._key(key): self._copy(member, holders) for key, member in dict.items(value)}
        if kind in (set, frozenset):
            return sorted((self._copy(member, holders) for member in value), key=repr)
        if base := next((each for each in (list, tuple, deque) if issubclass(kind, each)), None):
            return [self._copy(member, holders) for member in base.__iter__(value)]
        if issubclass(kind, type) or not (self._code.owns_class(kind) or kind.__name__ in _HOLDERS):
            return None
        return {name: self._copy(member, holders) for name, member in _fields(value).items()}

    def _key(self, key: object) -> str:
        return key if type(key) is str else str(self._copy(key, ()))


def _fields(value: object) -> dict[str, Any]:
    fields = dict(attributes(value))
    for name in vars(type(value)).get("__slots__", ()):
        with suppress(AttributeError, KeyError):
            fields[name] = vars(type(value))[name].__get__(value)
    return {name: member for name, member in fields.items() if not name.startswith("__")}
