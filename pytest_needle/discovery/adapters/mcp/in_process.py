"""A session with an MCP server in this process.

Every flavour of server has a low-level one inside, which is spoken to here as over stdio: by JSON-RPC
messages, inside its lifespan, under the revision that the installed SDK's client would choose. Unlike a
real client, we can also see its exceptions.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager
from types import TracebackType
from typing import Any, TypeAlias

from pytest_needle.discovery.adapters.errors import first_of
from pytest_needle.discovery.adapters.frameworks import patched
from pytest_needle.discovery.adapters.mcp.client import Client, Message, ServerStopped
from pytest_needle.discovery.adapters.mcp.host import Host

Step: TypeAlias = Callable[..., Awaitable[Any]]

_SECONDS_TO_STOP = 0.5


class _Streams:
    """The transport: a pair of memory streams that carry the SDK's objects."""

    def __init__(self, outgoing: Any, incoming: Any) -> None:
        self._outgoing, self._incoming = outgoing, incoming
        self._types: Any = importlib.import_module("mcp.types")
        self._envelope = importlib.import_module("mcp.shared.message").SessionMessage
        # Version 1 wraps each message in a root model.
        wrapper = self._types.JSONRPCMessage
        self._wrap: Any = wrapper if isinstance(wrapper, type) else lambda message: message
        self._has_stopped = importlib.import_module("anyio").Event()
        self._cause_of_stop: BaseException | None = None

    async def send(self, message: Message) -> None:
        if "method" not in message:
            kind = self._types.JSONRPCError if "error" in message else self._types.JSONRPCResponse
        elif "id" in message:
            kind = self._types.JSONRPCRequest
        else:
            kind = self._types.JSONRPCNotification
        await self._outgoing.send(self._envelope(self._wrap(kind(**message))))

    async def receive(self) -> Message:
        envelope = await anext(self._incoming, None)
        if envelope is None:
            await self._has_stopped.wait()
            raise ServerStopped from self._cause_of_stop
        message = dict(vars(getattr(envelope.message, "root", envelope.message)))
        if "error" in message:
            message["error"] = vars(message["error"])
        return message

    async def serve(self, server: Any, incoming: Any, outgoing: Any) -> None:
        try:
            async with outgoing:
                await server.run(incoming, outgoing, server.create_initialization_options())
        except (Exception, SystemExit) as error:
            self._cause_of_stop = first_of(error)
        finally:
            self._has_stopped.set()


class Session:
    """The clients of one running server, and what the latest call met inside it."""

    def __init__(self, host: Host, client: Client, older_client: Client, lifespan_context: object) -> None:
        self.lifespan_context = lifespan_context
        self.host, self.client, self._older_client = host, client, older_client
        self._is_older_greeted = client is older_client
        self._raised: tuple[BaseException, TracebackType | None] | None = None
        self.has_tool_failed = False
        """The tool itself raised, whatever the steps around it have made of that."""
        self.has_overlap = False
        """Another call was open too, so an exception may be that one's."""
        self._open_calls = 0

    async def older_client(self) -> Client:
        """Return a client that shakes hands. The server keeps one state for both."""
        if not self._is_older_greeted:
            await self._older_client.shake_hands()
            self._is_older_greeted = True
        return self._older_client

    def begin_call(self) -> None:
        if not self._open_calls:
            self._raised, self.has_tool_failed = None, False
            self.host.begin_call()

    @contextmanager
    def open_call(self) -> Iterator[None]:
        self.has_overlap = self._open_calls > 0
        self._open_calls += 1
        try:
            yield
        finally:
            self._open_calls -= 1

    def note(self, error: BaseException | None) -> None:
        if error and not self._raised:
            self._raised = error, error.__traceback__

    @property
    def raised(self) -> BaseException | None:
        """The first exception, as it was when it was met."""
        return self._raised and self._raised[0].with_traceback(self._raised[1])

    def watching(self, step: Step, *, runs_tool: bool = False) -> Step:
        """Wrap one step of the server's, to see an exception before it is made into text."""

        async def watched(*args: Any, **kwargs: Any) -> Any:
            try:
                result = await step(*args, **kwargs)
            except (Exception, SystemExit) as error:
                self.note(error)
                self.has_tool_failed |= runs_tool
                if isinstance(error, SystemExit):  # It would end the event loop, and the session with it.
                    raise RuntimeError("the tool exited") from None
                raise
            if runs_tool:  # A retry has worked, or the tool has coped with the failure of one that it calls.
                self._raised, self.has_tool_failed = None, False
            return result

        return watched

    def noting(self, report: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a function that the server calls while it handles an exception."""

        @functools.wraps(report)
        def noted(*args: Any, **kwargs: Any) -> Any:
            self.note(sys.exception())
            return report(*args, **kwargs)

        return noted


@asynccontextmanager
async def session_with(
    server: Any, around: AbstractAsyncContextManager[Any], host: Host
) -> AsyncIterator[Session]:
    """Run a low-level server, within a context such as its framework's lifespan."""
    anyio: Any = importlib.import_module("anyio")
    inputs: list[Any] = []
    states: list[Any] = []

    def connect() -> Client:
        to_server, server_in = anyio.create_memory_object_stream(float("inf"))
        server_out, from_server = anyio.create_memory_object_stream(float("inf"))
        for end in (to_server, server_in, server_out, from_server):
            ends.callback(end.close)
        inputs.append(to_server)
        streams = _Streams(to_server, from_server)
        tasks.start_soon(streams.serve, server, server_in, server_out)
        return Client(streams, host.respond)

    async with AsyncExitStack() as ends, around, anyio.create_task_group() as tasks:
        ends.enter_context(patched(server, "lifespan", _entered_once(server.lifespan, states)))
        client = connect()
        is_modern_sdk = hasattr(importlib.import_module("mcp.types"), "DiscoverResult")
        try:
            await (client.negotiate() if is_modern_sdk else client.shake_hands())
        except ServerStopped as stopped:
            raise stopped.__cause__ or stopped from None
        try:
            # A connection keeps to the revision of its first request.
            yield Session(
                host, client, connect() if client.is_modern else client, states[0] if states else None
            )
        finally:
            # The end of its input stops the server, and lets its lifespan end in good order.
            for end in inputs:
                end.close()
            tasks.cancel_scope.deadline = anyio.current_time() + _SECONDS_TO_STOP


def _entered_once(lifespan: Any, states: list[Any]) -> Callable[[Any], AbstractAsyncContextManager[Any]]:
    """Give later connections the state of the first one's lifespan, as a server over HTTP does."""

    @asynccontextmanager
    async def shared(server: Any) -> AsyncIterator[Any]:
        async with AsyncExitStack() as stack:
            if not states:
                states.append(await stack.enter_async_context(lifespan(server)))
            yield states[0]

    return shared
