"""Which of a tool's statements have run, and where calls get stuck."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from pytest_needle.model.effects import Frame
from pytest_needle.model.trace import Line
from pytest_needle.source.ownership import UserCode
from pytest_needle.source.syntax import Function, header, statements

_OPERATIONS = (
    ast.Call,
    ast.BinOp,
    ast.AugAssign,
    ast.Subscript,
    ast.Compare,
    ast.FormattedValue,
    ast.Attribute,
)


class LineMap:
    """The statements of the functions that a tool names or has run, each known by its first line."""

    def __init__(self, code: UserCode) -> None:
        self._code = code
        self.functions: dict[Function, str] = {}
        self.nodes: dict[Line, ast.stmt] = {}
        self.reached: set[Line] = set()
        self._first_line: dict[Line, Line] = {}
        self._behind: dict[Line, list[Line]] = {}
        self._in_handlers: set[Line] = set()

    def add_function(self, line: Line) -> Function | None:
        """Count the function that holds this line. Return it if it is new."""
        filename = line[0]
        function = self._code.file(filename).function_at(line[1])
        if function is None or function in self.functions:
            return None
        self.functions[function] = filename
        for handler in ast.walk(function):
            if isinstance(handler, ast.ExceptHandler):
                self._in_handlers.update((filename, node.lineno) for node, _ in statements(handler))
        for node, gate in statements(function):
            first = (filename, node.lineno)
            if first in self.nodes:
                continue
            self.nodes[first] = node
            last = max((getattr(part, "end_lineno", 0) or 0 for part in header(node)), default=0)
            if not isinstance(node, Function | ast.ClassDef | ast.Match):
                self._first_line.update({(filename, n): first for n in range(node.lineno, last + 1)})
            if isinstance(gate, ast.stmt):
                self._behind.setdefault((filename, gate.lineno), []).append(first)
        return function

    def record(self, lines: Iterable[Line]) -> list[Function]:
        """Note that these lines ran. Return the functions that were not known before."""
        new = []
        for line in lines:
            if line not in self.nodes and line not in self._first_line and (found := self.add_function(line)):
                new.append(found)
            if (first := self.statement(line)) in self.nodes:
                self.reached.add(first)
        return new

    def statement(self, line: Line) -> Line:
        return self._first_line.get(line, line)

    @property
    def is_covered(self) -> bool:
        return len(self.reached) == len(self.nodes) > 0

    @property
    def operations(self) -> int:
        """How many steps of the code could fail for some values and work for others."""
        parts = (part for node in self.nodes.values() for each in header(node) for part in ast.walk(each))
        return sum(isinstance(part, _OPERATIONS) for part in parts)

    def is_gate(self, line: Line) -> bool:
        """Whether this statement has run, but one that it leads to has not."""
        return line in self.reached and not self.reached.issuperset(self._behind.get(line, ()))

    def last_passed(self) -> Line | None:
        """The statement at which calls stop: the one that ran, and keeps most others from running."""
        hidden = {line: self._unreached_behind(line) for line in self.nodes if line in self.reached}
        line = max(hidden, key=hidden.__getitem__, default=None)
        if line is None or not hidden[line]:
            return None
        # A block is not passed because one of the statements inside it is not.
        block = self.nodes[line]
        inside = [(line[0], node.lineno) for node, _ in statements(block) if isinstance(block, ast.With)]
        return next((each for each in reversed(inside) if each in self.reached), line)

    def _unreached_behind(self, line: Line) -> int:
        pending = [each for each in self._behind.get(line, ()) if each not in self._in_handlers]
        pending = [each for each in pending if each not in self.reached]
        for each in pending:  # The list grows while it is read.
            pending += self._behind.get(each, ())
        return len(pending)

    def share_unreached(self, line: Line) -> float:
        """The larger share of statements that never ran: of the function with this line, or of all."""
        function = self._code.file(line[0]).function_at(line[1])
        own = [(line[0], node.lineno) for node, _ in statements(function)] if function else []
        shares = [0.0]
        for lines in (own, list(self.nodes)):
            if work := [each for each in lines if each not in self._in_handlers or each in self.reached]:
                shares.append(sum(each not in self.reached for each in work) / len(work))
        return max(shares)

    def unreached_frames(self) -> list[Frame]:
        """Every line of the statements that have not run."""
        frames = []
        for (file, number), first in {**{line: line for line in self.nodes}, **self._first_line}.items():
            if first not in self.reached and (function := self._code.file(file).function_at(number)):
                frames.append((file, number, function.name))
        return frames
