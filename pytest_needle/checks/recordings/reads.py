"""Which of the files that calls touched are the project's data, and which are this machine's."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_needle.isolation.guard.effect_log import MOST_EFFECTS
from pytest_needle.isolation.guard.readings import SYSTEM_DATA, TOO_MANY
from pytest_needle.model.effects import FileAccess, Sql
from pytest_needle.model.trace import Trace
from pytest_needle.source.ownership import UserCode, is_installed

# These differ between two checkouts, or with any edit.
_NOT_DATA = re.compile(
    r"(?:^|/)(?:__needle__|__pycache__|\.git|\.\w*_cache|\.hypothesis|\.?venv)(?:/|$)|\.py$"
)
_NO_OUTPUT = (".log", ".lock", ".tmp")


class Reads(NamedTuple):
    foreign: str | None
    """A file that was read, and is no data of the project's."""
    absent: list[str]
    """The files outside the project that were looked for and do not exist."""


def reads_of(traces: Iterable[Trace], project: Path, code: UserCode) -> Reads:
    """Nothing that a worker does changes the real files, so this process sees what the first call met."""
    absent: dict[str, None] = {}
    for trace in traces:
        # Beyond the log's end, `outside` still hears of any file that is not the project's.
        if len(trace.details.effects) >= MOST_EFFECTS and len(list(_touched(trace))) > MOST_EFFECTS // 2:
            return Reads(TOO_MANY, [])
        for path, is_read in _touched(trace):
            if _is_librarys(path) and not code.owns(path) and path not in repr(trace.call.arguments):
                continue
            if not (code.owns(path) or Path(path).is_relative_to(os.path.realpath(project))):
                if os.path.isfile(path) or (is_read and os.path.exists(path)):
                    return Reads(path, [])
                if not os.path.exists(path) and not _is_temporary(path):
                    absent[path] = None
            elif is_read and _differs_between_checkouts(path, project, trace):
                return Reads(path, [])
    return Reads(None, list(absent))


def _touched(trace: Trace) -> Iterator[tuple[str, bool]]:
    for effect in trace.details.effects:
        if isinstance(effect, FileAccess) and not SYSTEM_DATA.search(effect.path):
            yield os.path.realpath(effect.path), effect.action in ("read", "list")
        elif isinstance(effect, Sql) and effect.database:
            yield os.path.realpath(effect.database), True


def _is_librarys(path: str) -> bool:
    return is_installed(path) or (os.path.isdir(path) and path in sys.path and is_installed(f"{path}/_"))


def _is_temporary(path: str) -> bool:
    """Whether it has the kind of name that `tempfile` gives, which is another each time."""
    folder = re.escape(os.path.realpath(tempfile.gettempdir()))
    return re.match(rf"{folder}/[^/]*[a-z0-9_]{{8}}", path) is not None


def _differs_between_checkouts(path: str, project: Path, trace: Trace) -> bool:
    inside = os.path.relpath(path, os.path.realpath(project))
    if os.path.isdir(path):
        return inside == "." or any(map(_NOT_DATA.search, (inside, *os.listdir(path))))
    name = os.path.basename(path)
    is_asked_for = name.startswith(".") and name in repr(trace.call.arguments)
    return os.path.exists(path) and (is_asked_for or _NOT_DATA.search(inside) is not None)


def written(trace: Trace) -> list[str]:
    """Return the files that a call may have left, without logs and temporary ones."""
    changes = (each for each in trace.details.effects if isinstance(each, FileAccess))
    paths = {
        os.path.normpath(each.path) for each in changes if each.action not in ("read", "list", "metadata")
    }
    return sorted(path for path in paths if not path.endswith(_NO_OUTPUT))
