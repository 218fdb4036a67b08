"""What a tool's adapter can use inside the worker: the user's objects, an event loop, shared connections."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Hashable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from threading import current_thread, main_thread
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Runner

T = TypeVar("T")

EVENT_LOOP = "event loop"
"""The key of the shared `asyncio.Runner`."""


@dataclass(frozen=True)
class Runtime:
    """One tool's view of a worker. The tools of a sequence have the same `exits` and `objects`."""

    exits: ExitStack = field(default_factory=ExitStack)
    """Unwound when the worker ends in good order."""
    objects: dict[Hashable, Any] = field(default_factory=dict)
    inject: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    """The user's factories for objects that the application supplies, by parameter name."""
    instance: Callable[[], object] | None = None
    """The user's factory for the object that the tool is a method of."""
    made_anew: list[Any] = field(default_factory=list)
    """The tool itself, where a factory has made it in this worker and the parent has only a copy."""

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the worker's one object for `key`, making it on first use."""
        if key not in self.objects:
            self.objects[key] = make()
        made: T = self.objects[key]
        return made

    def injected(self, name: str) -> object:
        return self.made_by(self.inject[name])

    def made_by(self, factory: Callable[[], object]) -> object:
        """Return what one of the user's factories makes. It runs once in each worker."""
        return self.shared(factory, lambda: self.awaited(factory()))

    def awaited(self, value: Any) -> Any:
        """What the user supplies may be async."""
        return self.run(value) if isinstance(value, Coroutine) else value

    def enter(self, context: Any, exits: ExitStack) -> None:
        """Enter a context manager of either kind."""
        if hasattr(context, "__aenter__"):
            self.run(context.__aenter__())
            exits.push(lambda *details: self.run(context.__aexit__(*details)))
        elif hasattr(context, "__enter__"):
            exits.enter_context(context)
        else:
            raise TypeError(
                f"the function given to around() returned a {type(context).__name__}, not a context manager: "
                "decorate it with @contextlib.contextmanager"
            )

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on the worker's one event loop, which lives from call to call."""
        loop = self.loop()
        if loop.is_running() and current_thread() is not main_thread():  # Calls are being made at once.
            import asyncio

            return asyncio.run_coroutine_threadsafe(coroutine, loop).result()
        return loop.run_until_complete(coroutine)

    def loop(self) -> AbstractEventLoop:
        return self.shared(EVENT_LOOP, self._open_loop).get_loop()

    def _open_loop(self) -> Runner:
        import asyncio

        return self.exits.enter_context(asyncio.Runner())
