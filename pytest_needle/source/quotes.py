"""Telling whether a text repeats words from some files."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

_LARGEST_FILE = 1 << 20
_DATABASE_HEADER = b"SQLite format 3"
_BETWEEN_VALUES = re.compile(r"""[\x00-\x1f"'=,;|\[\]{}<>]|: """)
_WORD = re.compile(r"[^\W_]+")
_PLACEHOLDER = re.compile(r"<\$[^<>\s]+>")
_WORDS_IN_A_PHRASE = 3
_SHORTEST_VALUE, _SHORTEST_CODE = 4, 6
_EVERYDAY = "true false null none string object array integer number boolean error type name text json"

_Phrase = tuple[str, ...]


class Quotes:
    """Knows each short value in the files, any three words in a row, and each word that is like a code."""

    def __init__(self, paths: Iterable[str], public: str) -> None:
        """What the `public` text has too is no quote."""
        self._sources = {phrase: path for path in paths for phrase in _phrases_in(_text_of(path))}
        for phrase in _runs(f"{public} {_EVERYDAY}") if self._sources else ():
            self._sources.pop(phrase, None)

    def source_of(self, data: Any) -> str | None:
        """Return a file that JSON data quotes."""
        if not self._sources:
            return None
        if isinstance(data, dict):
            data = [*data, *data.values()]
        if isinstance(data, list | tuple):
            return next(filter(None, map(self.source_of, data)), None)
        return next(filter(None, map(self._sources.get, _runs(_PLACEHOLDER.sub("", str(data))))), None)


def _runs(text: str) -> Iterator[_Phrase]:
    words = _WORD.findall(text.lower())
    for length in range(1, _WORDS_IN_A_PHRASE + 1):
        yield from zip(*(words[start:] for start in range(length)), strict=False)


def _phrases_in(text: str) -> Iterator[_Phrase]:
    for value in _BETWEEN_VALUES.split(text.lower()):
        words = _WORD.findall(value)
        if len(words) >= _WORDS_IN_A_PHRASE:
            yield from (phrase for phrase in _runs(value) if len(phrase) == _WORDS_IN_A_PHRASE)
        elif len("".join(words)) >= _SHORTEST_VALUE:
            yield tuple(words)
        yield from ((word,) for word in words if len(word) >= _SHORTEST_CODE and not word.isalpha())


def _text_of(path: str) -> str:
    with suppress(OSError, sqlite3.Error):
        if os.path.isdir(path):
            return "\n".join(os.listdir(path))
        if os.path.isfile(path):
            with open(path, "rb") as file:
                content = file.read(_LARGEST_FILE)
            return (
                _rows_of(path) if content.startswith(_DATABASE_HEADER) else content.decode(errors="replace")
            )
    return ""


def _rows_of(path: str) -> str:
    text = ""
    with closing(sqlite3.connect(f"{Path(path).as_uri()}?immutable=1", uri=True)) as database:
        for statement in database.iterdump():
            if len(text := text + statement) > _LARGEST_FILE:
                break
    return text
