"""Which packages are clients of a service."""

from __future__ import annotations

import sys
from functools import cache
from types import ModuleType

from pytest_needle.source.callables import attributes
from pytest_needle.source.ownership import FRAMEWORKS

HTTP_CLIENTS = frozenset({"httpx", "httpx2", "requests", "urllib3", "aiohttp", "httplib2", "curl_cffi"})


@cache
def package_of(module: str | None) -> str:
    return str(module).partition(".")[0]


def is_sdk(package: str) -> bool:
    """Whether a loaded package uses an HTTP client, itself or through one other."""
    if package in sys.stdlib_module_names or package in FRAMEWORKS | HTTP_CLIENTS:
        return False
    used = _used_by(package) - FRAMEWORKS - sys.stdlib_module_names
    return any(not HTTP_CLIENTS.isdisjoint(_used_by(each)) for each in (package, *used))


@cache
def _used_by(package: str) -> frozenset[str]:
    modules = [module for name, module in sys.modules.copy().items() if package_of(name) == package]
    values = [value for module in modules for value in attributes(module).values()]
    names = [value.__name__ for value in values if type(value) is ModuleType]
    names += [value.__module__ for value in values if type(value) is type]
    return frozenset(map(package_of, names))
