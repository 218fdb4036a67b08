"""Placeholders for what cannot be held still, and telling whether a value fits one."""

from __future__ import annotations

import getpass
import json
import os
import platform
import re
import socket
import sqlite3
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pytest_needle.execution.stillness import MOMENT

VARIES, ANY_TEXT, TIME, HIDDEN = "<varies>", "<any text>", "<time>", "<hidden>"
_MEANINGS = {
    VARIES: "a value that differs from run to run, such as a random id",
    ANY_TEXT: "a passage that differs from run to run",
    TIME: "a time from a clock that cannot be held still, such as a database's or a file's",
    HIDDEN: "a credential in a header",
    "<$": "a secret, by the place that it came from",
    "<words of ": "the text of an exception that Python or a library worded",
    "<cut ": "the middle of a long value",
    "<project>": "the project's folder",
    "<package>": "the folder of the tools' code",
    "<home>": "the home folder",
    "<temp>": "the folder for temporary files",
    "<machine>": "a fact about the machine, such as its name, its user or its Python",
}
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_EPOCH = r"(?<![\w.])\d{10}(?:\d{3})?(?:\.\d+)?(?![\w.])"
MAY_VARY = re.compile(f"{_TIME}|{UUID}|{_EPOCH}")
_WORD = re.compile(r"(<[^<>]+>|[\w+-]+(?:[.:][\w+-]+)*)")
_FITS = {VARIES: r"[\w.:+-]+", ANY_TEXT: ".*?", TIME: _TIME}
_SECRET = r"<\$[^<>\s]+>"
_WILDCARD = re.compile("(" + "|".join([*_FITS, _SECRET]) + ")")
_OTHER_CLOCKS = re.compile(r"st_[mca]time|get[mca]time|'now' *,", re.IGNORECASE)
_SHORTEST_FACT = 4
_DAY = 86400
# Code may add to the held clock's time, and to another's. The two are told apart by how far they reach.
_MOST_ADDED_TO_THE_MOMENT = timedelta(days=60)
_FURTHEST_AHEAD = 10 * 365 * _DAY
_LENGTH_OF_A_DATE = _DIGITS_OF_SECONDS = 10


def legend(data: Any) -> dict[str, str]:
    text = json.dumps(data)
    return {
        mark if mark.endswith(">") else f"{mark}...>": meaning
        for mark, meaning in _MEANINGS.items()
        if mark in text
    }


def map_values(data: Any, change: Callable[[Any], Any]) -> Any:
    """Return JSON data with each key and each plain value changed."""
    if isinstance(data, dict):
        return {change(key): map_values(member, change) for key, member in data.items()}
    if isinstance(data, list):
        return [map_values(member, change) for member in data]
    return change(data)


class Machine:
    """Names what is this machine's own, in the same way on every machine."""

    def __init__(self, project: Path, packages: Iterable[str], source: str) -> None:
        """`source` is the tools' code. What it spells out is the same everywhere, and stays."""
        outside = [folder for folder in packages if not Path(folder).is_relative_to(project)]
        folders = [(str(project), "<project>"), *((folder, "<package>") for folder in outside)]
        folders += [(os.path.expanduser("~"), "<home>"), (tempfile.gettempdir(), "<temp>")]
        folders += [(os.path.realpath(folder), mark) for folder, mark in folders]
        self._folders = {mark: folder for folder, mark in reversed(folders)}
        known = [*folders, *((fact, "<machine>") for fact in _facts(source))]
        self._marks = {
            text: mark
            for text, mark in reversed(known)
            if len(text) >= _SHORTEST_FACT and not _whole([text]).search(source)
        }

    def named(self, data: Any, inputs: str = "") -> Any:
        """What the `inputs` hold has not come from the machine."""
        if not (texts := [text for text in self._marks if text not in inputs]):
            return data
        pattern = _whole(texts)

        def change(value: Any) -> Any:
            return pattern.sub(lambda found: self._marks[found[0]], value) if type(value) is str else value

        return map_values(data, change)

    def path(self, named: str) -> str:
        mark = named[: named.find(">") + 1]
        return self._folders.get(mark, mark) + named.removeprefix(mark)


def _whole(texts: Iterable[str]) -> re.Pattern[str]:
    longest_first = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    return re.compile(rf"(?<![\w.~>-])(?:{longest_first})(?![\w-]|\.\w)")


def _facts(source: str) -> list[str]:
    readers: dict[str, Callable[[], str]] = {
        r"gethostname|platform\.node|uname\(": socket.gethostname,
        r"getuser|getlogin|[\"']USER[\"']": getpass.getuser,
        r"python_version|sys\.version": platform.python_version,
        r"sys\.version\b": lambda: sys.version,
        r"sys\.executable": lambda: sys.executable,
        r"sys\.platform": lambda: sys.platform,
        r"platform\.platform": platform.platform,
        r"platform\.system": platform.system,
        r"platform\.release": platform.release,
        r"platform\.machine": platform.machine,
    }
    facts = []
    for sign, read in readers.items():
        if re.search(sign, source):
            with suppress(OSError, KeyError):
                facts.append(read())
    return facts


def without_real_times(data: Any, known: str, source: str, *, fills_on_import: bool) -> Any:
    """Mask what shows the real day, and ids that were made on import. What `known` holds stays."""
    with closing(sqlite3.connect(":memory:")) as database:  # A fixture may have frozen Python's clock.
        now = int(database.execute("select strftime('%s', 'now')").fetchone()[0])
    if fills_on_import or _OTHER_CLOCKS.search(source):
        since, until = (MOMENT + _MOST_ADDED_TO_THE_MOMENT).timestamp(), now + _FURTHEST_AHEAD
    else:
        since, until = now - 2 * _DAY, now + _DAY

    def change_text(found: re.Match[str]) -> str:
        if found[0] in known or found[0] in source:
            return found[0]
        if re.fullmatch(UUID, found[0]):
            return VARIES if fills_on_import else found[0]
        if re.fullmatch(_EPOCH, found[0]):
            return VARIES if since <= int(found[0][:_DIGITS_OF_SECONDS]) <= until else found[0]
        with suppress(ValueError):
            day = datetime.fromisoformat(found[0][:_LENGTH_OF_A_DATE])
            if since <= day.replace(tzinfo=UTC).timestamp() <= until:
                return TIME
        return found[0]

    def change(value: Any) -> Any:
        if type(value) in (int, float):
            return VARIES if MAY_VARY.sub(change_text, str(value)) == VARIES else value
        return MAY_VARY.sub(change_text, value) if type(value) is str else value

    return map_values(data, change)


def common(first: Any, second: Any) -> Any:
    """Return the first, with a placeholder wherever the second differs."""
    if is_same(first, second):
        return first
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        return {key: common(member, second[key]) for key, member in first.items()}
    if isinstance(first, dict) and isinstance(second, dict) and len(first) == len(second) == 1:
        key, member = map(common, *first.items(), *second.items())
        return {key: member}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return list(map(common, first, second))
    if not (isinstance(first, str) and isinstance(second, str)):
        return VARIES
    ours, theirs = _WORD.split(first), _WORD.split(second)
    if ours[::2] == theirs[::2]:
        return "".join(_common_word(*pair) for pair in zip(ours, theirs, strict=True))
    start = shared_start(ours, theirs)
    end = shared_start(ours[start:][::-1], theirs[start:][::-1])
    return "".join([*ours[:start], ANY_TEXT, *ours[len(ours) - end :]])


def shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(first), len(second)))


def _common_word(ours: str, theirs: str) -> str:
    if ours == theirs or ours in _FITS:
        return ours
    return ANY_TEXT if ours.startswith("<") or theirs.startswith("<") else VARIES


def aligned(stored: Any, actual: Any, *, any_order: bool = False) -> Any:
    """Return `actual`, with what was stored in the place of each part that fits it."""
    if stored == VARIES or (isinstance(stored, str) and _fits(stored, actual, any_order)):
        return stored
    if isinstance(stored, dict) and isinstance(actual, dict):
        spare = [key for key in stored if key not in actual]
        keys = (key if key in stored else next((k for k in spare if _fits(k, key)), key) for key in actual)
        return {
            key: aligned(stored[key], member, any_order=any_order) if key in stored else member
            for key, member in zip(keys, actual.values(), strict=True)
        }
    if isinstance(stored, list) and isinstance(actual, list):
        if any_order and is_reordering(stored, actual):
            return stored
        pairs = zip(stored, actual, strict=False)
        return [*(aligned(*pair, any_order=any_order) for pair in pairs), *actual[len(stored) :]]
    return actual


def is_same(stored: Any, actual: Any, *, any_order: bool = False) -> bool:
    return _is_equal(stored, aligned(stored, actual, any_order=any_order))


def _is_equal(first: Any, second: Any) -> bool:
    """Unlike `==`, this tells 1 from true and from 1.0."""
    return json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)


def is_reordering(stored: list[Any], actual: list[Any]) -> bool:
    left = list(actual)
    for member in stored:
        at = next((n for n, other in enumerate(left) if is_same(member, other, any_order=True)), None)
        if at is None:
            return False
        del left[at]
    return not left


def _fits(stored: str, actual: Any, any_order: bool = False) -> bool:
    if not isinstance(actual, str):
        return False
    if stored == actual:
        return True
    parts = _WILDCARD.split(stored)
    if any_order:
        ours, theirs = (Counter(_WORD.findall(text)) for text in (stored, actual))
        signs = (sorted(_WORD.sub("", text)) for text in (stored, actual))
        if next(signs) == next(signs) and all(map(_WILDCARD.fullmatch, ours - theirs)):
            return ours.total() == theirs.total()
    if len(parts) == 1:
        return False
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (f"(?:{re.escape(mark)}|{_FITS.get(mark, '.+?')})" for mark in parts[1::2])
    # Each wildcard is settled with the text after it, or a long text that does not fit would take for ever.
    settled = (f"(?>{wildcard}{text})" for wildcard, text in zip(parts[1:-2:2], parts[2:-2:2], strict=True))
    return re.fullmatch("".join([parts[0], *settled, *parts[-2:]]), actual, re.DOTALL) is not None
