"""What a call comes to."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any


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
