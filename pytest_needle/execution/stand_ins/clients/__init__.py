"""The shims through which each library reaches the service."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from importlib import import_module

from pytest_needle.execution.stand_ins.clients import aiohttp, ambient, http_client, httpx, programs
from pytest_needle.execution.stand_ins.patching import Patcher
from pytest_needle.execution.stand_ins.service import Service

# What a client imports only once it is used. Every worker would pay for that again.
_IMPORTED_LATE = {
    "httpx": ("httpcore", "certifi", "anyio._backends._asyncio", "encodings.idna", "sniffio"),
    "httpx2": ("httpcore2", "truststore", "anyio._backends._asyncio", "encodings.idna", "sniffio"),
    "requests": ("netrc", "encodings.idna"),
}


def preload() -> list[str]:
    """Return the modules that are not installed."""
    missing = []
    for client in _IMPORTED_LATE.keys() & sys.modules.keys():
        for module in _IMPORTED_LATE[client]:
            try:
                import_module(module)
            except ImportError:
                missing.append(module)
        if "ssl" in sys.modules:
            ambient.unused_context()
    return missing


def connect(patcher: Patcher, service: Service, missing: Iterable[str]) -> None:
    for module in missing:  # Or each request would search the whole path for it.
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    for shim in (ambient, http_client, httpx, aiohttp, programs):
        shim.connect(patcher, service)
