"""SQLite databases: a connection leads to the private copy. Where there can be none, it may only read."""

from __future__ import annotations

import ctypes
import gc
import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from os import getcwd
from sqlite3 import Connection, Cursor, connect
from typing import Any
from urllib.parse import parse_qs, quote, unquote

from pytest_needle.isolation.guard.aliases import Function
from pytest_needle.isolation.guard.effect_log import hide_own_frames
from pytest_needle.isolation.guard.overlay import Entry
from pytest_needle.isolation.guard.rules import Change, Rules
from pytest_needle.isolation.guard.scratch import is_within
from pytest_needle.isolation.records import Attempt, DeepAttempt
from pytest_needle.model.effects import FileAccess, Sql

LOG, INDEX, JOURNAL = SIDE_FILES = "-wal", "-shm", "-journal"
HEADER = b"SQLite format 3\0"
_ROW_CHANGES = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
_OBJECTS = ("TABLE", "INDEX", "VIEW", "TRIGGER", "VTABLE")
_CREATIONS = {getattr(sqlite3, f"SQLITE_CREATE_{kind}") for kind in _OBJECTS}
_REMOVALS = {getattr(sqlite3, f"SQLITE_DROP_{kind}") for kind in _OBJECTS}
_STORED_PRAGMAS = ("user_version", "application_id", "schema_version")
_URI_POSITION = 6
_UNCHANGING = "mode=ro&immutable=1"
_EXECUTE = Cursor.execute
_RETURNING = re.compile(r"(?is)^\s*(?:insert|update|delete|replace)\b.*\breturning\b")
_FAILED_WRITES = ("disk I/O error", "attempt to write a readonly database")


def open_connections() -> list[Connection]:
    """Find every connection of this process. It searches the heap, so ask only when a database is open."""
    classes = [Connection]
    for known in classes:
        classes += known.__subclasses__()
    return [found for found in gc.get_referrers(*classes) if issubclass(type(found), Connection)]


def files_of(connection: Connection) -> list[str]:
    """Return the paths of a connection's databases, the main one first. One in memory has ""."""
    return _column(connection, "pragma database_list", 2)


def journal_mode(connection: Connection) -> str:
    return _column(connection, "pragma journal_mode", 0)[0]


def parse_name(name: Any) -> tuple[str, str | None]:
    """Return the absolute path in a database's name, or "" if it has none; and a URI's query."""
    text, query = os.fsdecode(name), None
    if text.startswith("file:"):
        text, _, query = text.removeprefix("file:").partition("#")[0].partition("?")
        if text.startswith(("///", "//localhost/")):
            text = text[text.index("/", 2) :]
        text = unquote(text, errors="surrogateescape")
        options = parse_qs(query)
        if options.get("mode") == ["memory"] or options.get("vfs") == ["memdb"]:
            text = ""
    if text in ("", ":memory:") or "\0" in text:
        return "", query
    return text if os.path.isabs(text) else os.path.join(getcwd(), text), query


class Databases:
    def __init__(self, rules: Rules, record: Callable[[Attempt], None]) -> None:
        self._rules = rules
        self._scratch = rules.scratch
        self._record = record
        self._read_only: dict[Attempt, None] = {}
        self._opening = ""
        self._last_text: str | None = None
        self._paths: dict[int, str] = {}
        """By the id of each connection, which can hold no attribute."""
        if rules.log.is_kept:
            self._log_statements()

    def judge_opening(self, name: Any) -> Attempt | None:
        self._opening = self._scratch.public(parse_name(name)[0])
        return self._judge(name)

    def note_opened(self, connection: Connection) -> None:
        self._paths[id(connection)] = self._opening

    def _judge(self, name: Any) -> Attempt | None:
        """Judge a name that SQLite is about to open as it stands."""
        path, query = parse_name(name)
        if not path or query == _UNCHANGING or self._scratch.redirects_native:
            return None
        if is_within(path, self._scratch.files):
            with suppress(OSError):
                self._own(self._rules.overlay.find(path))
        return self._rules.write(path, Change.CONTENT)

    def connect(self, database: Any, *args: Any, **options: Any) -> Connection:
        """Like `sqlite3.connect`, but to the private copy."""
        name, attempt = self._redirect(database)
        if name is not database and name.startswith("file:"):
            args, options["uri"] = args[:_URI_POSITION], True
        connection: Connection = connect(name, *args, **options)
        if attempt or not self._scratch.redirects_native:
            self._authorize(connection, attempt)
        return connection

    def _redirect(self, database: Any) -> tuple[Any, Attempt | None]:
        """Return the name to open, and what changing that database would amount to if it must not happen."""
        path, query = parse_name(database)
        if not path or os.name != "posix":
            return database, None
        try:
            entry = self._rules.overlay.find(path)
        except OSError:
            return self._scratch.nowhere, None  # SQLite words the error.
        self._rules.log.accessed(FileAccess("read" if entry.mode else "create", self._scratch.public(path)))
        place = self._own(entry)
        attempt = None if place != entry.path else self._rules.write(place, Change.CONTENT)
        if attempt and entry.mode:
            self._read_only[attempt] = None
            query = _UNCHANGING
        return place if query is None else f"file:{quote(os.fsencode(place))}?{query}", attempt

    def _own(self, database: Entry) -> str:
        overlay = self._rules.overlay
        place = overlay.own(database)
        if place == database.path:
            return place
        for suffix in SIDE_FILES:
            with suppress(OSError):
                if (side := overlay.find(database.path + suffix)).original:
                    if suffix != INDEX:  # SQLite builds that again.
                        overlay.own(side)
                    # SQLite deletes these by itself, and the original must not show again then.
                    self._scratch.note_removed(side.path)
        return place

    def protect(self, connection: Connection) -> None:
        """Guard a connection from before the fork. Its descriptors lead to copies, where they can."""
        with suppress(sqlite3.Error):  # It is closed, or belongs to a thread that the fork left behind.
            files = files_of(connection)
            self._paths[id(connection)] = files[0]
            real = [path for path in files if path and not self._scratch.is_kept(path)]
            uncopied = [path for path in real if not self._is_inherited_copy(path)]
            if uncopied and (attempt := self._rules.write(uncopied[0], Change.CONTENT)):
                self._read_only[attempt := DeepAttempt(*attempt)] = None
                self._authorize(connection, attempt)
            elif not self._scratch.redirects_native:
                # It still knows the real path, and would put its journal beside that.
                if real:
                    _column(connection, "pragma journal_mode = memory", 0)
                self._authorize(connection, None, keeps_journal=bool(real))

    def _is_inherited_copy(self, path: str) -> bool:
        with suppress(OSError):
            return path in self._rules.open_databases and self._rules.overlay.find(path).is_private
        return False

    def _log_statements(self) -> None:
        """Wrap the methods that every route passes. Only a worker has a log, so this is never undone."""
        for kind in (Connection, Cursor):
            (methods,) = gc.get_referents(vars(kind))
            for name in ("execute", "executemany", "executescript"):
                methods[name] = self._logging(methods[name])
            ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))

    def _logging(self, method: Function) -> Function:
        def logged(owner: Connection | Cursor, /, *args: Any, **options: Any) -> Any:
            connection = owner if isinstance(owner, Connection) else owner.connection
            before, self._last_text = _total_changes(connection), None
            try:
                return method(owner, *args, **options)
            except Exception as error:
                hide_own_frames(error)
                raise
            finally:
                # Some methods of a connection call the cursor's, which has logged the statement then.
                if args and isinstance(text := args[0], str) and text is not self._last_text:
                    self._last_text, rows = text, max(0, _total_changes(connection) - before)
                    if not rows and _RETURNING.search(text):  # Its rows are counted once they are fetched.
                        rows = 1
                    self._rules.log.add(Sql(str.__str__(text), self._paths.get(id(connection), ""), rows))

        return update_wrapper(logged, method)

    def explain(self, message: object = None, *_: object) -> None:
        """Hear of an error. Blobs, backups and locks ask no authorizer, and fail on a file made read-only.

        The error does not say which database it is about, so each that it could be is named.
        """
        for attempt in list(self._read_only) if message in _FAILED_WRITES else ():
            self._record(attempt)

    def _authorize(
        self, connection: Connection, attempt: Attempt | None, *, keeps_journal: bool = False
    ) -> None:
        existing: list[str] = []
        if attempt:
            with suppress(sqlite3.DatabaseError):  # No database: the tool's own first statement will say so.
                existing = _column(connection, "select lower(name) from sqlite_master", 0)

        def authorize(
            action: int, first: str | None, second: str | None, schema: str | None, _: object
        ) -> int:
            stopped = None
            if keeps_journal and action == sqlite3.SQLITE_PRAGMA and (first or "").lower() == "journal_mode":
                return sqlite3.SQLITE_OK if second is None else sqlite3.SQLITE_IGNORE
            if action == sqlite3.SQLITE_ATTACH and first is not None:
                stopped = self._judge(first)
            elif action == sqlite3.SQLITE_ATTACH and not self._scratch.redirects_native:
                stopped = Attempt("write", "a database named by a parameter")
            elif attempt and schema != "temp" and _changes(action, (first or "").lower(), second, existing):
                stopped = attempt
            if stopped:
                self._record(stopped)
            return sqlite3.SQLITE_DENY if stopped else sqlite3.SQLITE_OK

        Connection.set_authorizer(connection, authorize)


def _total_changes(connection: Connection) -> int:
    try:
        return connection.total_changes
    except (sqlite3.Error, AttributeError):
        return 0


def _changes(action: int, name: str, value: str | None, existing: list[str]) -> bool:
    if action in _ROW_CHANGES:
        return not name.startswith("sqlite_")
    if action in _CREATIONS:
        return name not in existing  # CREATE ... IF NOT EXISTS is authorized before SQLite looks.
    if action == sqlite3.SQLITE_PRAGMA:
        return name in _STORED_PRAGMAS and value is not None
    return action in _REMOVALS or action in (sqlite3.SQLITE_ALTER_TABLE, sqlite3.SQLITE_ANALYZE)


def _column(connection: Connection, query: str, index: int) -> list[str]:
    cursor = Cursor(connection)  # Made directly, it has none of the user's row factory.
    return [os.fsdecode(row[index]) for row in _EXECUTE(cursor, query)]
