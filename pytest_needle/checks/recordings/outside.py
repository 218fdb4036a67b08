"""Whether calls may show what was read from outside the project before them, as on import."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_needle.model.effects import Reading
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.trace import Line
from pytest_needle.source.ownership import UserCode
from pytest_needle.source.quotes import Quotes
from pytest_needle.source.reach import code_objects, reach
from pytest_needle.source.taint import Taint

_IMPORTING = "<frozen importlib"


def made_for(readings: Iterable[Reading], is_own: Callable[[str], bool]) -> Iterator[tuple[str, list[Line]]]:
    """Yield what was read for the user's code, with its lines that asked. Those of a thread are not known."""
    pythons = [os.path.realpath(each) for each in (sys.executable, *sys.path)]
    for source, stack, is_in_thread in readings:
        own = [at for at, (file, *_) in enumerate(stack) if is_own(file)]
        is_librarys = any(file.startswith(_IMPORTING) for file, *_ in stack[max(own, default=0) :])
        if (own or is_in_thread) and not (is_librarys or source in pythons):
            yield source, [stack[at][:2] for at in own]


class Outside:
    """The code tells where a value goes, in whatever form. Its words tell where the code does not show it."""

    def __init__(self, readings: Iterable[Reading], project: Path, code: UserCode, source: str) -> None:
        self._code = code
        in_project = UserCode([project])
        found = made_for(readings, lambda file: code.owns(file) or in_project.owns(file))
        reads = [(what, lines) for what, lines in found if not (os.path.isabs(what) and code.owns(what))]
        self.sources = list(dict.fromkeys(what for what, _ in reads))
        self._seeds = {line: what for what, lines in reads for line in lines}
        self._unplaced = next((what for what, lines in reads if not lines), None)
        """Any tool may have that."""
        self._quotes = Quotes(self.sources, source)
        self._taints: dict[frozenset[str], Taint] = {}

    def shown_by(self, tools: Sequence[ToolUnderTest], data: Any) -> str | None:
        """Return something from outside that the tools may use, or that the data quotes."""
        if not self.sources:
            return None
        return self._unplaced or next(filter(None, map(self._used_by, tools)), self._quotes.source_of(data))

    def _used_by(self, tool: ToolUnderTest) -> str | None:
        bodies = [function.__code__ for function in reach(tool, self._code).functions]
        files = frozenset(
            [vars(module)["__file__"] for module in self._code.modules()]
            + [file for file, _ in self._seeds]
            + [body.co_filename for body in bodies]
        )
        if files not in self._taints:
            self._taints[files] = Taint(files, self._seeds)
        for body in bodies:
            last = max(line or 0 for part in code_objects(body) for *_, line in part.co_lines())
            if found := self._taints[files].source_in(body.co_filename, range(body.co_firstlineno, last + 1)):
                return found
        return None
