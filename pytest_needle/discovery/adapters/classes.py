"""Tools that are written as a subclass, as LangChain and smolagents allow."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from pytest_needle.discovery.adapters.protocol import Found, Probe, ProbeFailed

Describe = Callable[[Any], dict[str, Any]]


def read_class(
    cls: type, describe: Describe, blank: Callable[[], object], make: Callable[[Any, dict[str, Any]], Found]
) -> Iterable[object]:
    """Read the definition off an instance that is built in a worker, or else off a `blank` one."""

    def read(answer: dict[str, Any] | ProbeFailed) -> list[Found]:
        if not isinstance(answer, ProbeFailed):
            return [make(cls, answer)]
        unbuilt = blank()
        # Without a name it is a base for other tools, or only its instances are tools.
        return [make(cls, describe(unbuilt))] if isinstance(getattr(unbuilt, "name", None), str) else []

    return [] if inspect.isabstract(cls) else [Probe(lambda runtime: describe(cls()), read)]
