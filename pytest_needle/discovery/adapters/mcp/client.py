"""An MCP client that speaks plain JSON-RPC, over any transport, with a handshake or without one.

The SDK's own client differs between versions, adds to the cost of each call, and turns a bad result into an
exception of its own.
"""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

Message: TypeAlias = dict[str, Any]
Responder: TypeAlias = Callable[[str, Message], Message | None]
"""Given the method and parameters of a server's request, returns the result, or None if there is none."""

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
MISSING_CAPABILITY = -32021
URL_ELICITATION_REQUIRED = -32042

MODERN = "2026-07-28"
"""Each request says who the client is, and a server asks its questions in a result."""
LEGACY = "2025-11-25"
"""The last revision with a handshake, and with requests from the server."""
MAX_PAGES = 10_000

_PREFIX = "io.modelcontextprotocol/"
_IDENTITY = {"name": "needle", "version": "1"}
_CAPABILITIES: Message = {"roots": {}, "sampling": {}, "elicitation": {"form": {}, "url": {}}}
_HELLO = {"protocolVersion": LEGACY, "capabilities": _CAPABILITIES, "clientInfo": _IDENTITY}
_ENVELOPE = {
    f"{_PREFIX}protocolVersion": MODERN,
    f"{_PREFIX}clientInfo": _IDENTITY,
    f"{_PREFIX}clientCapabilities": _CAPABILITIES,
}
WITH_TASKS = {
    **_ENVELOPE,
    f"{_PREFIX}clientCapabilities": {**_CAPABILITIES, "extensions": {f"{_PREFIX}tasks": {}}},
}
"""The `_meta` of a modern request that may be answered with a task."""


class ServerError(Exception):
    """The server answered a request with a JSON-RPC error."""

    def __init__(self, error: object) -> None:
        fields = as_object(error)
        super().__init__(str(fields.get("message", error)))
        self.code, self.data = fields.get("code"), fields.get("data")


class ServerStopped(Exception):
    """The server ended while a request was open. Its exception, if that is known, is the cause."""


class BadMessage(Exception):
    """What the server sent is not what the protocol prescribes."""


class Transport(Protocol):
    async def send(self, message: Message) -> None: ...

    async def receive(self) -> Message:
        """Return the server's next message. Raises ServerStopped."""


class Client:
    def __init__(self, transport: Transport, respond: Responder) -> None:
        self._transport = transport
        self._ids = itertools.count(1)
        self._open: dict[int, Message | None] = {}
        self._reading = asyncio.Lock()
        self.respond = respond
        self.revision = LEGACY
        self.server_name: object = None

    @property
    def is_modern(self) -> bool:
        return self.revision == MODERN

    async def negotiate(self) -> None:
        """As the SDKs' clients do, fall back to a handshake unless the server shows that it is modern."""
        if await self.discover():
            return
        try:
            await self.shake_hands()
        except ServerError:
            # A server that was slow to start has taken the first request for our choice.
            if not await self.discover():
                raise

    async def discover(self) -> bool:
        """Take up the modern revision if the server offers it, and say whether it does."""
        self.revision = MODERN
        try:
            offer = await self.request("server/discover", {})
        except (ServerError, BadMessage, TimeoutError):
            offer = {}
        offered = offer.get("supportedVersions")
        if not (isinstance(offered, list) and MODERN in offered):
            self.revision = LEGACY
        identity = as_object(offer.get("_meta")).get(f"{_PREFIX}serverInfo") or offer.get("serverInfo")
        self.server_name = as_object(identity).get("name")
        return self.is_modern

    async def shake_hands(self) -> None:
        self.revision = LEGACY
        greeting = await self.request("initialize", _HELLO)
        self.server_name = as_object(greeting.get("serverInfo")).get("name")
        await self._send(method="notifications/initialized")

    async def request(self, method: str, params: Message) -> Message:
        """Return the result. Raises ServerError, BadMessage or ServerStopped."""
        number = next(self._ids)
        await self._send(
            id=number, method=method, params={"_meta": _ENVELOPE, **params} if self.is_modern else params
        )
        message = await self._answer_to(number)
        if message.get("error") is not None:
            raise ServerError(message["error"])
        if not isinstance(result := message.get("result"), dict):
            raise BadMessage(f"the answer to {method} has no `result` that is an object")
        return result

    async def _answer_to(self, number: int) -> Message:
        """Of requests that are open at once, one at a time reads the messages for all."""
        self._open[number] = None
        try:
            while (answer := self._open[number]) is None:
                async with self._reading:
                    if self._open[number] is None:
                        await self._take(await self._transport.receive(), number)
            return answer
        finally:
            del self._open[number]

    async def _take(self, message: Message, reader: int) -> None:
        number = message.get("id")
        if "method" in message:
            if "id" in message:
                await self._answer(message)
        elif number is None and message.get("error") is not None:  # The server could not read the request.
            self._open[reader] = message
        elif isinstance(number, int | float) and number in self._open:
            self._open[int(number)] = message

    async def list_tools(self) -> list[Message]:
        tools, cursor = await self._page({})
        for _ in range(MAX_PAGES):
            if cursor is None:
                return tools
            # An empty cursor is a cursor. But some servers mean the end by it: they refuse it, or start over.
            try:
                more, following = await self._page({"cursor": cursor})
            except ServerError:
                if cursor:
                    raise
                return tools
            if not cursor and (not more or more[0] in tools):
                return tools
            tools, cursor = tools + more, following
        raise BadMessage(f"the list of tools has more than {MAX_PAGES:,} pages, which is the limit")

    async def _page(self, params: Message) -> tuple[list[Message], object]:
        page = await self.request("tools/list", params)
        tools = page.get("tools")
        if not (isinstance(tools, list) and all(isinstance(as_object(t).get("name"), str) for t in tools)):
            raise BadMessage("`tools` is not a list of objects that each have a name")
        return tools, page.get("nextCursor")

    async def _answer(self, request: Message) -> None:
        result = self.respond(str(request["method"]), as_object(request.get("params")))
        if result is None:
            await self._send(
                id=request["id"], error={"code": METHOD_NOT_FOUND, "message": "Method not found"}
            )
        else:
            await self._send(id=request["id"], result=result)

    async def _send(self, **fields: object) -> None:
        await self._transport.send({"jsonrpc": "2.0", **fields})


def as_object(value: object) -> Message:
    """A server in another process may send anything where an object belongs."""
    return value if isinstance(value, dict) else {}
