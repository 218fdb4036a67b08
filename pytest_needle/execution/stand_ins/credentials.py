"""Made-up values for the variables that a tool needs and finds unset."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import Field, is_dataclass
from types import ModuleType
from typing import Any

from pytest_needle.execution.stand_ins.patching import Function, Patcher
from pytest_needle.execution.stand_ins.variables import Assignment, Imported
from pytest_needle.model import secrets
from pytest_needle.model.errors import problems_in
from pytest_needle.model.variables import made_up_value
from pytest_needle.source.ownership import UserCode


class Credentials:
    def __init__(self, modules: Sequence[ModuleType], code: UserCode) -> None:
        self._modules = modules
        self._code = code
        self._imported = Imported(modules)
        self.unset_earlier = sorted(name for name in self._imported.variables if name not in os.environ)
        """Those that an import or a set-up has asked for. A call may be the first to miss them."""
        self.unset: dict[str, None] = {}
        """Those that the call in flight has asked for."""
        self.made_up: dict[str, str] = {}

    def watch(self, patcher: Patcher) -> None:
        def noting(real: Function) -> Function:
            def get_item(environ: Any, name: Any) -> Any:
                try:
                    return real(environ, name)
                except KeyError:
                    if isinstance(name, str) and made_up_value(name) and self._is_for_user():
                        self.unset[name] = None
                    raise

            return get_item

        patcher.wrap("os:_Environ.__getitem__", noting)

    def _is_for_user(self) -> bool:
        frame = sys._getframe()
        while frame.f_back and not self._code.owns(frame.f_code.co_filename):
            frame = frame.f_back
        return frame.f_back is not None

    def note_settings(self, exception: BaseException) -> None:
        """pydantic-settings copies the whole environment, so only its error says what it looked for."""
        traceback = exception.__traceback__ if problems_in(exception) else None
        while traceback:
            frame, traceback = traceback.tb_frame, traceback.tb_next
            if frame.f_globals.get("__name__") == "pydantic_settings.main":
                settings = frame.f_locals.get("__pydantic_self__", frame.f_locals.get("self"))
                prefix = getattr(type(settings), "model_config", {}).get("env_prefix", "")
                fields = getattr(type(settings), "model_fields", {})
                for error in problems_in(exception):
                    field = str(next(iter(error["loc"]), ""))
                    name = (prefix + field if field in fields else field).upper()
                    if error["type"] == "missing" and made_up_value(name):
                        self.unset[name] = None

    def make_up(self, names: Iterable[str]) -> None:
        new = {name: value for name in names if name not in os.environ and (value := made_up_value(name))}
        if not new:
            return
        self.made_up = self.made_up | new
        os.environ.update(new)
        secrets.remember_variables(new.items())  # So that a leak of one is seen.
        changed: set[str] = set()
        for name in (name for name, read in self._imported.readers.items() if read & new.keys()):
            for module in self._modules:
                if clear := getattr(vars(module).get(name), "cache_clear", None):
                    clear()
        pending = list(self._imported.assignments)
        # Those that read a variable run again, and then those that were built from them.
        while due := [each for each in pending if each.variables & new.keys() or each.reads & changed]:
            pending.remove(due[0])
            with suppress(Exception):
                self._repeat(due[0])
                changed |= due[0].writes

    def _repeat(self, assignment: Assignment) -> None:
        namespace = vars(assignment.module)
        owner = namespace[assignment.owner] if assignment.owner else assignment.module
        before = dict(vars(owner))
        if any(_is_a_server(before.get(name)) for name in assignment.writes):
            return  # Other modules have registered their tools with this one.
        after = dict(before)
        exec(assignment.code, namespace, after)
        for name in assignment.writes:
            if hasattr(owner, "model_fields"):  # A settings class reads the variable itself.
                continue
            setattr(owner, name, after[name])
            if is_dataclass(owner):
                _set_default(vars(owner).get("__init__"), name, after[name])
            for module in self._modules:  # `from config import KEY`
                if not assignment.owner and vars(module).get(name, after) is before.get(name):
                    setattr(module, name, after[name])


def _is_a_server(value: object) -> bool:
    return any(
        str(base.__module__).startswith(("mcp.server", "fastmcp.server")) for base in type(value).__mro__
    )


def _set_default(function: Any, name: str, value: Any) -> None:
    code, defaults = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount]
    if not isinstance(value, Field):
        function.__defaults__ = tuple(
            value if each == name else old for each, old in zip(names, defaults, strict=True)
        )
