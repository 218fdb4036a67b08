"""What a call comes to, and the check of a tool's result."""

from __future__ import annotations

import json
from collections.abc import Callable
from itertools import islice
from typing import Any

from needle._calls.refusals import explain
from needle._errors import ResultError, Unfit
from needle._schema.validation import validator
from needle._schema.walk import Path, Schema, transform
from needle._types.encoding import encode
from needle._types.scalars import JSON_TYPES


class ToolResult:
    """The outcome of one call."""

    __slots__ = ("_content", "data", "exception", "ok", "value")

    ok: bool
    value: Any
    """The function's own return value."""
    data: Any
    """The result as JSON data."""
    exception: BaseException | None
    """What the tool raised, or a ResultError. None on success, and when the arguments were refused."""

    def __init__(
        self,
        ok: bool,
        value: Any = None,
        data: Any = None,
        exception: BaseException | None = None,
        content: str | Callable[[], str] | None = None,
    ) -> None:
        self.ok = ok
        self.value = value
        self.data = data
        self.exception = exception
        self._content = content

    @property
    def content(self) -> str:
        """Text for the model: the result as JSON, or what was wrong."""
        if self._content is None:
            self._content = json.dumps(self.data, ensure_ascii=False)
        elif not isinstance(self._content, str):
            self._content = self._content()
        return self._content

    def __reduce__(self) -> tuple[Any, ...]:
        return ToolResult, (self.ok, self.value, self.data, self.exception, self.content)

    def __repr__(self) -> str:
        return f"ToolResult(ok={self.ok}, content={self.content!r}, exception={self.exception!r})"


class ResultCheck:
    """Holds results to an output schema."""

    def __init__(self, schema: Schema | None) -> None:
        self._schema = schema or {}
        # Formats are not asserted: a datetime is a date, and one with no offset is still a datetime.
        self._validator = validator(transform(self._schema, _admit_booleans), formats=False)
        self.free_types = frozenset(
            kind for kind in (str, int, bool, type(None)) if self._schema in ({}, {"type": JSON_TYPES[kind]})
        )
        """The types of which every value fits."""

    def data(self, value: object) -> Any:
        """Return a result as JSON data. Raises ResultError."""
        data = encode(value)
        if self._validator.is_valid(data):
            return data
        errors = validator(self._schema, formats=False).iter_errors(data)
        problems = Unfit(*islice(explain(errors, self._schema), 10)).under("result")
        raise ResultError(f"the result does not fit the return annotation: {problems}")


def _admit_booleans(_: Path, node: Schema) -> Schema:
    """To Python a bool is an int, so a function that returns one keeps its word."""
    if node.get("type") in ("integer", "number"):
        node["type"] = [node["type"], "boolean"]
    return node
