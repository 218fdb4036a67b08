"""What an adapter is, and what it may hand back."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pytest_needle.model.runtime import Runtime
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.source.callables import unwrap


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """Teaches discovery one framework."""

    packages: tuple[str, ...]
    """The framework's import names. A module is scanned if its source uses one of them to make something."""
    read: Callable[[Any], Iterable[object] | None]
    """Given any object, return None, or the `ToolUnderTest`s that it holds and other objects to search."""
    makers: str | None = None
    """A pattern for the names in `packages` that make a tool or a holder of tools. By default, all do."""


class Found(NamedTuple):
    """A tool that may be met by several routes. Of those with one identity, the highest rank is tested."""

    tool: ToolUnderTest
    identity: Hashable
    rank: tuple[int, ...] = ()
    overrider: type | None = None
    """The subclass in which an inherited tool acts differently. Each such form is tested."""


class Probe(NamedTuple):
    """A question whose answer takes running the user's code, such as a lifespan or a constructor.

    `ask` runs in a guarded worker. `read` gets its answer, or a `ProbeFailed`, and returns what was found.
    """

    ask: Callable[[Runtime], Any]
    read: Callable[[Any], Iterable[object]]
    is_harmless: bool = False
    """It is asked even on a machine where the guard cannot confine the user's code."""


class ProbeFailed(Exception):
    """The message says what went wrong in the worker."""


class Unsupported(Exception):
    """The installed version of a framework is not one that its adapter knows. Has (name, message)."""


def found(tool: ToolUnderTest, source: object, *rank: int) -> Found:
    """Identify a tool by its name and its code, or by the object that it came from if it has no code."""
    return Found(tool, (tool.framework, tool.name, id(tool.function or source)), rank)


def definition(name: str, description: str | None, parameters: object) -> dict[str, Any]:
    return {"name": name, **({"description": description} if description else {}), "parameters": parameters}


@functools.lru_cache(maxsize=1024)
def _lineage(cls: Any) -> frozenset[str]:
    return frozenset(f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in cls.__mro__)


def descends(cls: object, name: str) -> bool:
    """Whether a class is or inherits `package.Class`. Nothing is imported, and no proxy is woken."""
    return issubclass(type(cls), type) and name in _lineage(cls)


def is_a(obj: object, name: str) -> bool:
    cls: Any = type(obj)
    return name in _lineage(cls)


def comes_from(function: object, package: str) -> bool:
    """Whether a function, behind any decorators, is defined in a package, such as a framework itself."""
    return f"{getattr(unwrap(function), '__module__', None)}.".startswith(f"{package}.")


def members_of(cls: type) -> dict[str, Any]:
    """Return what a class defines or inherits. No descriptor is run."""
    return {name: member for base in reversed(inspect.getmro(cls)) for name, member in vars(base).items()}


def class_of(owner: Any) -> type:
    cls: type = owner if issubclass(type(owner), type) else type(owner)
    return cls


def takes_no_arguments(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    except ValueError:  # A built-in with no signature.
        pass
    return True
