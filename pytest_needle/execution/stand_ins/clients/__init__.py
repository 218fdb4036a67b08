"""The shims through which each library reaches the service."""

from __future__ import annotations

import sys
from collections.abc import Iterable

from pytest_needle.execution.stand_ins.clients import aiohttp, ambient, curl, http_client, httpx, programs
from pytest_needle.execution.stand_ins.patching import Patcher
from pytest_needle.execution.stand_ins.service import Service


def connect(patcher: Patcher, service: Service, missing: Iterable[str]) -> None:
    for module in missing:  # Or each request would search the whole path for it.
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    for shim in (ambient, http_client, httpx, aiohttp, curl, programs):
        shim.connect(patcher, service)
