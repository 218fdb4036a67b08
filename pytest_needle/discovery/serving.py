"""Catching a server at the moment when the user's code starts to serve it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from pytest_needle.discovery.adapters.frameworks import patched

_SERVER_CLASSES = {
    "mcp.server.lowlevel.server": "Server",
    "mcp.server.fastmcp.server": "FastMCP",
    "mcp.server.mcpserver.server": "MCPServer",
    "fastmcp.server.server": "FastMCP",
}
_TRANSPORTS = ("stdio", "sse", "http", "streamable_http")
_SERVING_METHODS = ("run", "run_async", *(f"run_{transport}_async" for transport in _TRANSPORTS))


@dataclass(eq=False)
class Interception:
    """While it is active, a server's `run` notes the server and returns."""

    pause: Callable[[], Awaitable[None]] | None = None
    """Awaited in place of serving, where the code that serves is async."""
    servers: list[object] = field(default_factory=list)
    _patches: ExitStack | None = None

    @contextmanager
    def active(self) -> Iterator[list[object]]:
        with ExitStack() as self._patches:
            for name in _SERVER_CLASSES.keys() & sys.modules.keys():
                self._patch(sys.modules[name])
            sys.meta_path.insert(0, self)
            try:
                yield self.servers
            finally:
                sys.meta_path.remove(self)
                self._patches = None

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """As an import hook, catch a framework that the user's code loads only now."""
        spec = PathFinder.find_spec(name, path) if name in _SERVER_CLASSES else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                self._patch(module)

            vars(spec.loader)["exec_module"] = execute_and_patch
        return spec

    def _patch(self, module: ModuleType) -> None:
        cls = getattr(module, _SERVER_CLASSES[module.__name__], None)
        for name in _SERVING_METHODS:
            if self._patches and (method := getattr(cls, name, None)):
                self._patches.enter_context(patched(cls, name, self._stand_in(method)))

    def _stand_in(self, method: Callable[..., Any]) -> Callable[..., Any]:
        # The user's module may keep a stand-in, as in `main = server.run`, so it must serve later on.
        def run(server: object, *args: Any, **kwargs: Any) -> Any:
            return self.servers.append(server) if self._patches else method(server, *args, **kwargs)

        async def run_async(server: object, *args: Any, **kwargs: Any) -> Any:
            if not self._patches:
                return await method(server, *args, **kwargs)
            self.servers.append(server)
            try:
                return await self.pause() if self.pause else None
            finally:
                # The transport around a low-level server waits until its streams are closed.
                for stream in (*args, *kwargs.values()):
                    with suppress(AttributeError):
                        await stream.aclose()

        return run_async if inspect.iscoroutinefunction(method) else run
