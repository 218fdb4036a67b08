"""Calling the function behind a framework, with the framework's own conversions and none of its plumbing.

That is twenty times as fast. The search uses it, and checks each new behaviour along the whole path.
"""

from __future__ import annotations

import asyncio
import dis
import inspect
from collections.abc import Callable, Coroutine
from typing import Any

from pytest_needle.model.runtime import Runtime
from pytest_needle.model.tool import Arguments, Caller, CannotCall, Reply

Converter = Callable[[Arguments], dict[str, Any]]

_AWAITS = dis.opmap["SEND"]
# The SDK reads a text that looks like JSON as such.
_STARTS_OF_JSON = ("[", "{", "null", " ", "\t", "\n", "\r")


def shortcut(
    function: Any,
    runtime: Runtime,
    convert: Converter,
    read: Callable[[Any], Reply],
    fail: Callable[[BaseException], Reply],
) -> Caller | None:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return None
    run: Any = function
    if inspect.iscoroutinefunction(function):
        code = getattr(function, "__code__", None)
        finish = runtime.run if code is None or _AWAITS in code.co_code[::2] else _stepper(runtime)

        def run(**keywords: Any) -> Any:
            return finish(function(**keywords))

    def call(arguments: Arguments) -> Reply:
        try:
            return read(run(**convert(arguments)))
        except CannotCall:
            raise
        except (Exception, SystemExit) as error:
            return fail(error)

    return call


def with_argument(convert: Converter, name: str | None, value: object) -> Converter:
    """Add what the framework supplies, if the function has a parameter for it."""
    if name is None:
        return convert
    supplied = {name: value}
    return lambda arguments: convert(arguments) | supplied


def names_if_plain(function: Any) -> list[str] | None:
    """Return a function's parameters, if each can be given by its name."""
    parameters = inspect.signature(function).parameters.values()
    if all(each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in parameters):
        return [each.name for each in parameters]
    return None


def _stepper(runtime: Runtime) -> Callable[[Coroutine[Any, Any, Any]], Any]:
    """Return what runs a coroutine that awaits nothing. A turn of the loop would cost more than it does."""
    loop: Any = runtime.loop()

    def step(coroutine: Coroutine[Any, Any, Any]) -> Any:
        asyncio._set_running_loop(loop)
        try:
            coroutine.send(None)
        except StopIteration as stop:
            return stop.value
        finally:
            asyncio._set_running_loop(None)
            if getattr(loop, "_ready", True):  # It has started a task.
                runtime.run(asyncio.sleep(0))

    return step


def by_model(model: Any, convert: Converter) -> Converter:
    """Speed up a conversion that validates by a pydantic model, and then picks some of its fields.

    Which ones it picks depends only on which arguments were given, so it is asked once for each such set.
    """
    picked: dict[tuple[str, ...], tuple[str, ...] | None] = {}
    validate = getattr(model, "__pydantic_validator__", None)
    if validate is None:
        return convert

    def converted(arguments: Arguments) -> dict[str, Any]:
        for value in arguments.values():
            if type(value) is str and value.startswith(_STARTS_OF_JSON):
                return convert(arguments)
        if names := picked.get(given := tuple(arguments)):
            fields = vars(validate.validate_python(arguments))
            return {name: fields[name] for name in names}
        keywords = convert(arguments)
        picked[given] = tuple(keywords) if arguments.keys() <= keywords.keys() <= fields_of_model else None
        return keywords

    fields_of_model = model.model_fields.keys()
    return converted
