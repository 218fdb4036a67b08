"""What all clients share: certificates, proxies, and the timeout scopes round them."""

from __future__ import annotations

import os
import sys
from functools import cache
from typing import Any

from pytest_needle.execution.stand_ins.patching import Function, Patcher
from pytest_needle.execution.stand_ins.service import Service

# The timers of asyncio.timeout and async_timeout, of wait_for and wait, and of anyio's scopes.
_DEADLINE_CALLBACKS = frozenset(("_on_timeout", "_release_waiter", "_timeout"))
# Each reads the whole environment, which takes longer than the rest of a request.
_PROXY_LOOKUPS = (
    "requests.sessions:get_environ_proxies",
    "requests.sessions:resolve_proxies",
    "httpx._client:get_environment_proxies",
    "httpx2._client:get_environment_proxies",
)


def connect(patcher: Patcher, service: Service) -> None:
    def noting_deadlines(real: Function) -> Function:
        def call_at(loop: Any, when: float, callback: Any, *args: Any, **kwargs: Any) -> Any:
            timer = real(loop, when, callback, *args, **kwargs)
            if getattr(callback, "__name__", "") in _DEADLINE_CALLBACKS:
                service.deadlines.append(timer)
            return timer

        return call_at

    patcher.wrap("asyncio.base_events:BaseEventLoop.call_at", noting_deadlines)
    if not service.hosts:
        patcher.when_loaded("ssl", _skip_certificates)
        for library in ("httpx", "httpx2"):
            patcher.wrap(f"{library}._transports.default:create_ssl_context", _sharing_context)
        for target in _PROXY_LOOKUPS:
            patcher.wrap(target, lambda _: lambda *_, **__: {})
        patcher.wrap("requests.sessions:get_netrc_auth", lambda _: lambda *_, **__: None)
        # Without credentials, AWS's SDK would take a made-up reply for those of the machine.
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")


def _skip_certificates(ssl: Any) -> None:
    """Loading them takes tens of milliseconds for each new client, and no connection will use them."""

    def load_verify_locations(_: Any, cafile: Any = None, capath: Any = None, cadata: Any = None) -> None:
        if cafile:
            os.stat(cafile)

    ssl.SSLContext.load_verify_locations = load_verify_locations
    ssl.SSLContext.set_default_verify_paths = lambda _: None


@cache
def unused_context() -> Any:
    """Each context is slow to make, and the first in a process takes longer than a fork."""
    ssl = sys.modules["ssl"]
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _sharing_context(real: Function) -> Function:
    def create_ssl_context(**options: Any) -> Any:
        if isinstance(options.get("verify"), bool) and not options.get("cert") and "ssl" in sys.modules:
            return unused_context()
        return real(**options)

    return create_ssl_context
