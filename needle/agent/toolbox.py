"""A set of tools, and validated calls to them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType, ModuleType
from typing import TYPE_CHECKING, Any, Self

from needle._calls.results import ToolResult
from needle._definitions.record import ToolRecord, record_of, warn_of_fallbacks
from needle._wording import hint, listing, quote, type_name

if TYPE_CHECKING:
    from needle._calls.caller import Caller, Pending

__all__ = ["ToolResult", "Toolbox"]

_Arguments = Mapping[str, Any] | str | bytes | None
_NO_ARGUMENTS: Mapping[str, Any] = MappingProxyType({})


class Toolbox:
    """Tools by name. It does not change once it is made, so threads and tasks can share it.

    `tools` are `@tool` functions, plain callables, bound methods or pydantic models. `inject` has the
    values of Injected parameters, by name. With `strict`, invalid arguments are never repaired.
    """

    def __init__(
        self,
        tools: Iterable[Callable[..., Any] | ToolRecord],
        *,
        inject: Mapping[str, object] | None = None,
        strict: bool = False,
    ) -> None:
        from needle._calls.caller import Caller  # Defining tools does not need all that calling them does.

        if not isinstance(tools, Iterable) or isinstance(tools, (str, Mapping)):
            raise TypeError(f"Toolbox takes a list of tools, not {type_name(type(tools))}")
        self.inject: Mapping[str, object] = MappingProxyType(dict(inject or {}))
        self.strict = strict
        self._records: dict[str, ToolRecord] = {}
        problems: list[str] = []
        for tool in tools:
            record = record_of(tool)
            if record is not tool:
                warn_of_fallbacks(record.name, record.fallbacks, stacklevel=2)
            problems += self._obstacles(record)
            self._records.setdefault(record.name, record)
        if problems:
            raise ValueError("\n  - ".join(["these tools cannot make a Toolbox:", *problems]))
        self._callers: dict[str, Caller] = {
            name: Caller(record, self.inject, strict=strict) for name, record in self._records.items()
        }

    @classmethod
    def from_module(
        cls, module: ModuleType, *, inject: Mapping[str, object] | None = None, strict: bool = False
    ) -> Self:
        """Make a Toolbox of the tools that a module defines or imports, each once."""
        found = {id(value): value for value in vars(module).values() if _is_tool(value)}
        if not found:
            raise ValueError(f"the module {module.__name__} has no tools; mark its functions with @tool")
        return cls(found.values(), inject=inject, strict=strict)

    @property
    def records(self) -> tuple[ToolRecord, ...]:
        return tuple(self._records.values())

    def __iter__(self) -> Iterator[Callable[..., Any]]:
        return (record.function for record in self._records.values())

    def __len__(self) -> int:
        return len(self._records)

    def __repr__(self) -> str:
        return f"<Toolbox of {listing(list(self._records)) or 'no tools'}>"

    def definitions(self, provider: str | None = None) -> list[dict[str, Any]]:
        """Return a copy of each tool's definition: as it is, or in the form that a provider takes."""
        if provider is None:
            return [copy.deepcopy(record.definition) for record in self._records.values()]
        from needle.agent.providers import export_all

        return export_all(self.records, provider, strict=self.strict)

    def call(self, name: str, arguments: _Arguments = _NO_ARGUMENTS) -> ToolResult:
        """Call a tool with JSON text or a mapping. Bad arguments and the tool's exceptions are not raised."""
        try:
            caller = self._callers[name]
        except (KeyError, TypeError):
            return self._unknown(name)
        outcome = caller.call(arguments)
        return outcome if isinstance(outcome, ToolResult) else _wait(name, outcome)

    async def acall(self, name: str, arguments: _Arguments = _NO_ARGUMENTS) -> ToolResult:
        """Like `call`, in an event loop. A tool that is not async runs in a thread."""
        import asyncio

        try:
            caller = self._callers[name]
        except (KeyError, TypeError):
            return self._unknown(name)
        outcome = (
            caller.call(arguments) if caller.is_async else await asyncio.to_thread(caller.call, arguments)
        )
        return outcome if isinstance(outcome, ToolResult) else await outcome.finish()

    def _obstacles(self, record: ToolRecord) -> Iterator[str]:
        name = quote(record.name)
        if (other := self._records.get(record.name)) is not None:
            yield (
                f"duplicate name {name}, of {_origin(other)} and {_origin(record)}; "
                "give one another name with tool(..., name=...)"
            )
        if record.needs_receiver:
            yield f"{name} is a method with no object to call it on; pass instance.{record.name}"
        for missing in sorted(record.injected - self.inject.keys()):
            yield f"{name} needs a value for its Injected parameter; pass inject={{{quote(missing)}: ...}}"

    def _unknown(self, name: object) -> ToolResult:
        names = list(self._records)
        choices = f"The tools are {listing(names)}." if names else "There are no tools."
        return ToolResult(False, content=f"There is no tool {quote(name)}{hint(name, names)}. {choices}")


def _is_tool(value: object) -> bool:
    # Not getattr: a lazy proxy would wake up, a mock would say yes, and a model's subclass would inherit.
    try:
        own = vars(value) if isinstance(value, type) else object.__getattribute__(value, "__dict__")
    except AttributeError:
        own = vars(value.__func__) if type(value).__name__ == "method" else {}  # type: ignore[attr-defined]
    return isinstance(own.get("_needle_tool"), dict)


def _origin(record: ToolRecord) -> str:
    function = record.function
    return f"{getattr(function, '__module__', '?')}.{getattr(function, '__qualname__', record.name)}"


def _wait(name: str, pending: Pending) -> ToolResult:
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        pending.abandon()
        raise RuntimeError(
            f"the tool {quote(name)} is async and an event loop is running; use await acall(...)"
        )
    # With a loop of its own making, the runner leaves the thread's current loop as it is.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(pending.finish())
