"""What the user knows about tools: the overrides in the settings, and what the conftest hook adds."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Self, TypeAlias

if TYPE_CHECKING:
    from pytest_needle.records import ToolUnderTest

Around: TypeAlias = Callable[[], AbstractContextManager[object] | AbstractAsyncContextManager[object]]
Property: TypeAlias = Callable[[dict[str, Any], Any], object]


@dataclass(frozen=True, kw_only=True)
class ToolOptions:
    """How to check one tool. None means that nothing was said."""

    calls: int | None = None
    time: float | None = None
    timeout: float | None = None
    skip: str | bool | None = None
    allow: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    raises: tuple[type[BaseException] | str, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict)
    """A list of values or a Hypothesis strategy, by parameter name."""
    inject: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    instance: Callable[[], object] | None = None
    around: tuple[Around, ...] = ()
    properties: tuple[Property, ...] = ()

    def merged(self, later: ToolOptions) -> ToolOptions:
        """Lists and tables add up; for a single value the later one wins."""
        return ToolOptions(
            **{f.name: _merge(getattr(self, f.name), getattr(later, f.name)) for f in fields(self)}
        )


def _merge(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, tuple):
        return (*earlier, *(member for member in later if member not in earlier))
    if isinstance(earlier, Mapping):
        return {**earlier, **later}
    return earlier if later is None else later


def matches(glob: str, tool: ToolUnderTest) -> bool:
    """A tool goes by its name and its id, and by the function's or class's name that its source shows."""
    in_source = str(getattr(tool.function, "__qualname__", "")).rpartition("<locals>.")[2].split(".")
    owner = [] if tool.owner is None or isinstance(tool.owner, type) else [type(tool.owner).__name__]
    return any(name == glob or fnmatchcase(name, glob) for name in (tool.name, tool.id)) or glob in (
        *in_source,
        *owner,
    )


@dataclass
class Setup:
    """What `pytest_needle_setup(needle)` is given."""

    targets: list[object] = field(default_factory=list)
    adapters: list[Any] = field(default_factory=list)
    overrides: list[tuple[str, ToolOptions]] = field(default_factory=list)

    def add(self, *targets: object) -> None:
        """Check these too: anything that `--needle-tools` takes, or the object itself."""
        self.targets.extend(targets)

    def add_adapter(self, adapter: Any) -> None:
        """Teach discovery another framework."""
        self.adapters.append(adapter)

    def tools(self, *globs: str) -> Selection:
        """Select the tools whose name or id matches any of these, or with none all tools."""
        if not all(isinstance(glob, str) for glob in globs):
            raise TypeError(f"needle.tools() takes names or globs, such as 'cart_*', not {globs!r}")
        return Selection(self, globs or ("*",))


@dataclass(frozen=True)
class Selection:
    """Some tools to say more about. Each method returns the selection, so calls can be chained."""

    _setup: Setup
    _globs: tuple[str, ...]

    def values(self, /, **values: Any) -> Self:
        """Give these parameters only these values: a list, one value, or a Hypothesis strategy."""
        return self._add(ToolOptions(values=values))

    def inject(self, /, **factories: Callable[[], object]) -> Self:
        """Supply what the application would, by parameter name. Each factory runs once in each worker."""
        return self._add(
            ToolOptions(inject={n: _callable(f, f"inject({n}=...)") for n, f in factories.items()})
        )

    def instance(self, factory: Callable[[], object]) -> Self:
        """Build the object that these methods are called on."""
        return self._add(ToolOptions(instance=_callable(factory, "instance()")))

    def around(self, context: Around) -> Self:
        """Enter `context()` around each call, or around each whole sequence."""
        return self._add(ToolOptions(around=(_callable(context, "around()"),)))

    def check(self, holds: Property) -> Self:
        """Try to break `holds(arguments, result)`: it fails by returning False or by raising."""
        return self._add(ToolOptions(properties=(_callable(holds, "check()", "arguments", "result"),)))

    def skip(self, reason: str = "") -> Self:
        """Never call these tools."""
        return self._add(ToolOptions(skip=reason or True))

    def _add(self, options: ToolOptions) -> Self:
        self._setup.overrides += [(glob, options) for glob in self._globs]
        return self


def _callable(given: Any, where: str, *parameters: str) -> Any:
    if not callable(given):
        raise TypeError(f"{where} takes a function, not a {type(given).__name__}: put `lambda:` before it")
    try:
        inspect.signature(given).bind(*parameters)
    except TypeError:
        raise TypeError(
            f"{where} takes a function that can be called as f({', '.join(parameters)})"
        ) from None
    except ValueError:  # A built-in, such as `dict`, has no signature.
        pass
    return given
