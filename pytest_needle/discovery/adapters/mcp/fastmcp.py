"""Servers of fastmcp, versions 2 to 4, with those mounted on them."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, nullcontext, suppress
from typing import Any

from pytest_needle.discovery.adapters.frameworks import EVENT_LOOP, Framework, patched
from pytest_needle.discovery.adapters.mcp.in_process import Session
from pytest_needle.discovery.adapters.mcp.server import Server
from pytest_needle.discovery.adapters.mcp.shortcuts import Context, Parts
from pytest_needle.discovery.adapters.protocol import Adapter, is_a
from pytest_needle.discovery.adapters.shortcuts import with_argument
from pytest_needle.source.callables import attributes

_LATE_IMPORTS = (
    EVENT_LOOP,
    "fastmcp.server.providers.prefab_payload",
    "fastmcp.server.providers.prefab_synthesis",
    "fastmcp.server.transforms.catalog",
    "key_value.aio.adapters.pydantic",
    "key_value.aio.stores.memory",
)
_IDLE_MIDDLEWARE = ("Middleware", "DereferenceRefsMiddleware")


class FastMCP(Server):
    framework = Framework("fastmcp", "fastmcp", (2, 10), 4, late_imports=_LATE_IMPORTS)
    refusal_names = (*Server.refusal_names, "fastmcp.exceptions.FastMCPError")

    def __init__(self, server: Any) -> None:
        super().__init__(server)
        parts = list(_parts(server, set()))
        self._tools = [part for part in parts if is_a(part, "fastmcp.FunctionTool")]
        self._servers = [part for part in parts if is_a(part, "fastmcp.FastMCP")]
        self._is_transformed = any(is_a(part, "fastmcp.TransformedTool") for part in parts)
        self._places = {id(tool.fn): place for place, tool in enumerate(self._tools)}
        # A tool is tested through the outermost server, under the name that a client sees.
        self.rank = (len(self._servers),)

    @property
    def low_level(self) -> Any:
        return self.server._mcp_server

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        with _as_over_stdio():
            # Before 2.13 the low-level server had the only lifespan.
            async with getattr(self.server, "_lifespan_manager", nullcontext)():
                yield

    def watch(self, session: Session, exits: ExitStack) -> None:
        super().watch(session, exits)
        function_tool = importlib.import_module("fastmcp.tools").FunctionTool
        exits.enter_context(
            patched(function_tool, "run", session.watching(function_tool.run, runs_tool=True))
        )
        # For tools of other classes.
        innermost = importlib.import_module("fastmcp.server.middleware").Middleware()
        innermost.on_call_tool = session.watching(lambda context, call_next: call_next(context))
        for part in list(_parts(self.server, set())):
            if is_a(part, "fastmcp.FastMCP"):
                exits.enter_context(patched(part, "middleware", [*part.middleware, innermost]))
            elif is_a(part, "fastmcp.CatalogTransform") and part.transform_tools.__module__.startswith(
                "fastmcp."
            ):
                # Tool search and code mode list their own tools in place of the user's, which can be called.
                exits.enter_context(patched(part, "transform_tools", _unchanged))

    async def note_on(self, name: str) -> int | None:
        """Return the place of a tool's function in the list that was made before the server started."""
        try:
            with _as_over_stdio():
                tool = await self.server.get_tool(name)
                while not is_a(tool, "fastmcp.FunctionTool"):
                    is_mounted = is_a(tool, "fastmcp.FastMCPProviderTool")
                    tool = (
                        await tool._server.get_tool(tool._original_name) if is_mounted else tool.parent_tool
                    )
        except Exception:  # A proxy's tool, say, which has no function here.
            return None
        return self._places.get(id(tool.fn))

    def function_of(self, name: str, note: int | None) -> Any:
        return None if note is None else self._tools[note].fn

    def parts_of(self, name: str, note: int | None, session: Session) -> Parts | None:
        if note is None or self._is_transformed or not all(map(_is_plain, self._servers or [self.server])):
            return None
        tool = self._tools[note]
        dependencies = sys.modules.get("fastmcp.server.dependencies")
        has_parts = hasattr(tool, "convert_result") and hasattr(dependencies, "without_injected_parameters")
        if not has_parts or getattr(tool, "timeout", None) or not tool.__module__.startswith("fastmcp."):
            return None
        assert dependencies
        types = importlib.import_module("fastmcp.utilities.types")
        public = dependencies.without_injected_parameters(tool.fn)
        context = types.find_kwarg_by_type(tool.fn, importlib.import_module("fastmcp").Context)
        names, public_names = (inspect.signature(each).parameters.keys() for each in (tool.fn, public))
        if names - {context} != public_names:  # It has dependencies.
            return None

        @functools.wraps(public)
        def given(**keywords: Any) -> dict[str, Any]:
            return keywords

        lifespan_context = getattr(self.server, "_lifespan_result", None) or session.lifespan_context
        masks_errors, refusals = self.server._mask_error_details, self.refusals()
        return Parts(
            tool.fn,
            with_argument(
                types.get_cached_typeadapter(given).validator.validate_python,
                context,
                Context(lifespan_context),
            ),
            lambda value: tool.convert_result(value).to_mcp_result(),
            lambda error: masks_errors and not isinstance(error, refusals),
            awaits_results=True,
        )

    def extras_of(self, listed: dict[str, Any]) -> dict[str, Any]:
        meta = dict(listed.get("_meta") or {})
        own = meta.pop("_fastmcp", {}) | meta.pop("fastmcp", {})  # Version 3 dropped the underscore.
        if authors := {key: own[key] for key in ("tags", "version") if own.get(key)}:
            meta["fastmcp"] = authors
        title = listed.get("title")
        if title == (listed.get("annotations") or {}).get("title") or _is_default_title(
            title, listed["name"]
        ):
            title = None
        return super().extras_of(listed | {"_meta": meta, "title": title})

    def identity_of(self, name: str, function: object) -> object:
        return id(function) if function else super().identity_of(name, function)


@contextmanager
def _as_over_stdio() -> Iterator[None]:
    """Say which transport this is, as `run()` does. Over stdio there is no token, and every tool is open."""
    context: Any = importlib.import_module("fastmcp.server.context")
    with ExitStack() as stack:
        if hasattr(context, "set_transport"):  # From version 3.
            stack.callback(context.reset_transport, context.set_transport("stdio"))
        yield


def _is_plain(server: Any) -> bool:
    """Whether nothing on a server has a say in a call. One kind of middleware is there by default."""
    has_middleware = any(type(each).__name__ not in _IDLE_MIDDLEWARE for each in server.middleware)
    is_overridden = not getattr(type(server), "call_tool", FastMCP).__module__.startswith("fastmcp.")
    return not (has_middleware or is_overridden or getattr(server, "strict_input_validation", False))


async def _unchanged(tools: Any) -> Any:
    return tools


def _is_default_title(title: str | None, name: str) -> bool:
    """Version 4 makes a title from the name of a tool that has none."""
    return title == name.replace("_", " ").replace("-", " ").title()


def _parts(obj: Any, seen: set[int]) -> Iterator[Any]:
    """Yield the objects of fastmcp's that a server is made of. How they nest differs in each version."""
    if id(obj) in seen:
        return
    seen.add(id(obj))
    if isinstance(obj, list | tuple | dict):
        members = obj.values() if isinstance(obj, dict) else obj
    elif any(base.__module__.startswith("fastmcp.") for base in type(obj).__mro__):
        yield obj
        members = [] if is_a(obj, "fastmcp.FunctionTool") else attributes(obj).values()
    else:
        return
    for member in list(members):
        yield from _parts(member, seen)


class _Alone(FastMCP):
    """A tool that may be on no server. It gets one of its own if it is ever called."""

    def __init__(self, tool: Any) -> None:
        self._tool, self._tools, self._servers, self._is_transformed = tool, [tool], [], False
        self.version, self.rank = self.framework.prepare(), (0,)

    @functools.cached_property
    def server(self) -> Any:
        return importlib.import_module("fastmcp").FastMCP(tools=[self._tool])

    @property
    def owner(self) -> None:
        return None

    def read(self) -> Iterable[object]:
        listed = self._tool.to_mcp_tool().model_dump(mode="json", by_alias=True, exclude_none=True)
        return self.tools([(listed, 0)])


def read(obj: Any) -> Iterable[object] | None:
    if is_a(obj, "fastmcp.FunctionTool"):
        return _Alone(obj).read() if getattr(obj, "enabled", True) else []
    if not is_a(obj, "fastmcp.FastMCP"):
        return None
    # It imports these in its first call, which would cost each fresh worker far more than the fork.
    for name in ("middleware.tool_injection", "tasks.handlers", "tasks.routing"):
        with suppress(ImportError):
            importlib.import_module(f"fastmcp.server.{name}")
    return FastMCP(obj).read()


ADAPTER = Adapter(
    packages=("fastmcp",), read=read, makers="FastMCP|tool|from_function|from_tool|create_proxy"
)
