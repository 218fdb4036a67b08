"""One tool, made ready to call: validate, repair, convert, run, check the result."""

from __future__ import annotations

import inspect
import io
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from needle._calls.arguments import copy_data, parse
from needle._calls.refusals import explain, refusal
from needle._calls.repairs import Repairer
from needle._calls.results import ResultCheck, ToolResult
from needle._definitions.record import ToolRecord
from needle._errors import DefinitionError, ResultError, ToolError, Unfit
from needle._schema.validation import validator
from needle._schema.walk import Path
from needle._types.scalars import to_float
from needle._wording import quote, shorten

MAX_STREAMED = 100_000
_CAUGHT = (Exception, SystemExit)
_COMMON_RESULTS = frozenset({dict, list, str, int, float})
_log = logging.getLogger("needle")


class Pending:
    """What an async tool returned, still to be awaited."""

    def __init__(self, caller: Caller, value: Any) -> None:
        self._caller = caller
        self._value = value

    async def finish(self) -> ToolResult:
        value = self._value
        try:
            while inspect.isawaitable(value):
                value = await value
            if isinstance(value, AsyncIterator):
                value = await _drain_async(value)
            return self._caller.succeed(value)
        except _CAUGHT as error:
            return self._caller.fail(error)

    def abandon(self) -> None:
        if inspect.iscoroutine(self._value):
            self._value.close()


class Caller:
    """Keeps nothing from one call to the next, so threads can share it."""

    def __init__(self, record: ToolRecord, inject: Mapping[str, object], *, strict: bool) -> None:
        reading = record.reading
        self._name = record.name
        self._strict = strict
        try:
            self._schema = record.accepted_schema
            self._validator = validator(self._schema, offsets_optional=not strict)
        except ValueError as error:
            reason = shorten(str(error).partition("\n")[0], 300)
            raise DefinitionError(f"the tool {quote(self._name)} has an invalid schema: {reason}") from None
        self._is_valid = self._validator.is_valid
        self._repairer = Repairer(self._schema)
        self._convert = reading.parameters.convert
        self._invoke = _invoker(record, {name: inject[name] for name in record.injectable if name in inject})
        self._build_model = reading.build_model
        self._results = ResultCheck(record.output_schema)
        self._free_results = self._results.free_types
        self._refusals = (ToolError, *record.raises)
        self.is_async = _is_async(record.function)

        self._fills = frozenset(reading.parameters.fills)
        self._ready = {} if reading.build_model else dict(_ready_types(record))

    def call(self, arguments: Any) -> ToolResult | Pending:
        try:
            # Most calls are a few plain scalars. They need no copy and no conversion.
            is_ready = type(arguments) is dict and bool(self._ready)
            if is_ready:
                ready = self._ready
                for name, value in arguments.items():
                    kind = type(value)
                    if ready.get(name) is not kind or (kind is str and not value.isascii()):
                        is_ready = False
                        break
                    if kind is int and value.bit_length() > 64:
                        is_ready = False
                        break
            if not (
                is_ready
                and self._is_valid(arguments)
                and (not self._fills or self._fills <= arguments.keys())
            ):
                arguments = self._prepare(arguments)
                if type(arguments) is ToolResult:
                    return arguments
                if self._build_model is not None:
                    return self.succeed(arguments)
            value = self._invoke(**arguments)

            kind = type(value)
            if kind in self._free_results and (
                value.isascii() if kind is str else kind is not int or value.bit_length() <= 64
            ):
                return ToolResult(True, value, value)
            if kind not in _COMMON_RESULTS and (
                inspect.isawaitable(value) or isinstance(value, AsyncIterator)
            ):
                return Pending(self, value)
            return self.succeed(value)
        except _CAUGHT as error:
            return self.fail(error)

    def _prepare(self, arguments: Any) -> Any:
        """Return the converted arguments, or the refusal."""
        try:
            data = self._read(arguments)
            if not self._is_valid(data):
                if not self._strict:
                    data = self._repairer.repair(data)
                if not self._is_valid(data):
                    return self._refuse(lambda: explain(self._validator.iter_errors(data), self._schema))
            if type(data) is not dict:
                raise Unfit(f"the arguments must be an object, got {quote(data)}")
            converted = self._convert(data)
            return converted if self._build_model is None else self._build_model(converted)
        except Unfit as unfit:
            problems = unfit.problems
            return self._refuse(lambda: problems)

    def _read(self, arguments: Any) -> Any:
        if type(arguments) is not dict and isinstance(arguments, str | bytes | bytearray):
            is_blank = not arguments or arguments.isspace()
            data = None if is_blank and not self._strict else parse(arguments)
        else:
            data = copy_data(arguments)
        return {} if data is None and not self._strict else data

    def _refuse(self, problems: Callable[[], Iterable[tuple[Path, str]]]) -> ToolResult:
        # Worded on demand: a fuzzer makes many refusals and reads few.
        return ToolResult(False, content=lambda: refusal(self._name, problems()))

    def succeed(self, value: Any) -> ToolResult:
        # A generator's body is the tool's code, so it has to run within the call.
        if (
            type(value) not in _COMMON_RESULTS
            and isinstance(value, Iterator)
            and not isinstance(value, io.IOBase)
        ):
            value = _within_limit(list(islice(value, MAX_STREAMED + 1)))
        try:
            return ToolResult(True, value, self._results.data(value))
        except ResultError as error:
            return self.fail(error, value)

    def fail(self, error: BaseException, value: Any = None) -> ToolResult:
        if isinstance(error, self._refusals) and not isinstance(error, ResultError):
            return ToolResult(False, None, None, error, lambda: _text_of(error))
        _log.error("the tool %s failed", self._name, exc_info=error)
        return ToolResult(False, value, None, error, lambda: f"The tool {quote(self._name)} failed.")


def _text_of(error: BaseException) -> str:
    return (str(error) or type(error).__name__).encode(errors="backslashreplace").decode()


def _ready_types(record: ToolRecord) -> Iterator[tuple[str, type]]:
    """Yield, for each parameter that has one, the scalar type whose values need no conversion."""
    parameters = record.reading.parameters
    for name, schema in parameters.schema["properties"].items():
        convert, kind = parameters.converters.get(name), schema.get("type")
        if convert is int or convert is to_float:
            yield name, int if convert is int else float
        elif convert is None and kind in ("string", "boolean"):
            yield name, str if kind == "string" else bool


def _invoker(record: ToolRecord, injected: dict[str, object]) -> Callable[..., Any]:
    """Return what calls the tool with the model's arguments as keywords."""
    function = record.function
    positional = record.reading.outline.positional if record.reading.outline else {}
    if not injected and not positional:
        return function

    def invoke(**arguments: Any) -> Any:
        arguments |= injected
        leading = [arguments.pop(name, default) for name, default in positional.items()]
        return function(*leading, **arguments)

    return invoke


def _is_async(function: Any) -> bool:
    candidates = (function, type(function).__call__)
    return any(inspect.iscoroutinefunction(f) or inspect.isasyncgenfunction(f) for f in candidates)


async def _drain_async(stream: AsyncIterator[Any]) -> list[Any]:
    items = []
    async for item in stream:
        items.append(item)
        _within_limit(items)
    return items


def _within_limit(items: list[Any]) -> list[Any]:
    if len(items) > MAX_STREAMED:
        raise ResultError(f"the tool yields more than {MAX_STREAMED:,} items, which is the limit")
    return items
