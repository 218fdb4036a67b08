"""Replacing a built-in function under every name by which a module has imported it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import BuiltinFunctionType, ModuleType
from typing import Any, TypeAlias

Function: TypeAlias = Callable[..., Any]
Aliases: TypeAlias = list[tuple[dict[str, Any], str, Function]]

_OWN_PACKAGE = __name__.rsplit(".", 2)[0]
# These keep the real thing for code that needs it.
_PRIMITIVE_MODULES = ("posix", "nt")


def find_aliases(functions: tuple[Function, ...]) -> Aliases:
    """Return each module namespace and name that holds one of the functions. Slow in a fresh fork: call it before."""
    return _search(
        functions, tuple(module for module in sys.modules.copy().values() if type(module) is ModuleType)
    )


@lru_cache(maxsize=2)
def _search(functions: tuple[Function, ...], modules: tuple[ModuleType, ...]) -> Aliases:
    wanted = set(functions)
    return [
        (namespace, name, value)
        for namespace in map(vars, modules)
        if (module := str(namespace.get("__name__"))) not in _PRIMITIVE_MODULES
        and not module.startswith(_OWN_PACKAGE)
        for name, value in namespace.copy().items()
        if type(value) is BuiltinFunctionType and value in wanted
    ]


def replace(aliases: Aliases, stand_ins: Mapping[Function, Function]) -> None:
    """Put the stand-ins in place, except where a mock is. They should be bound methods, which no class rebinds."""
    for namespace, name, original in aliases:
        if namespace.get(name) is original:
            namespace[name] = stand_ins[original]


def restore(aliases: Aliases, stand_ins: Mapping[Function, Function]) -> None:
    for namespace, name, original in aliases:
        if namespace.get(name) is stand_ins[original]:
            namespace[name] = original
