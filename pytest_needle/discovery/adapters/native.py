"""needle's own tools: whatever carries `_needle_tool`, and whatever a Toolbox holds."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, MethodType
from typing import Any

from needle import Toolbox, ToolError
from needle.inspection import ResultError, ToolRecord, record_of
from pytest_needle.discovery.adapters.frameworks import keep_quiet
from pytest_needle.discovery.adapters.injection import not_injected, receiver
from pytest_needle.discovery.adapters.protocol import Adapter, Found, class_of, members_of, takes_no_arguments
from pytest_needle.model.runtime import Runtime
from pytest_needle.model.tool import Arguments, Caller, CannotCall, Reply, ToolUnderTest
from pytest_needle.source.callables import attributes, unwrap

# How much of what a call needs comes with the tool.
_BARE, _OF_CLASS, _OF_INSTANCE, _BOUND, _IN_TOOLBOX = range(5)


def read(obj: Any) -> Iterable[object] | None:
    if issubclass(type(obj), Toolbox):
        return [_found(record, _IN_TOOLBOX, box=obj) for record in obj.records]
    if _is_marked(obj):
        return read_plain(obj)
    cls: Any = class_of(obj)
    if names := _tool_methods(cls):
        held = [value for name, value in attributes(obj).items() if name not in names]
        return [*_methods(obj, names), *held]
    return None


def read_plain(function: Any) -> list[Found]:
    """Return the tool that a callable or a model is, marked or not."""
    record = record_of(function)
    if record.needs_receiver:
        return [_found(record, _BARE, owner=_class_of(function))]
    return [_found(record, _BOUND if type(function) is MethodType else _BARE)]


def _is_marked(obj: object) -> bool:
    if type(obj) in (MethodType, staticmethod, classmethod):
        obj = obj.__func__  # type: ignore[attr-defined]
    return type(attributes(obj).get("_needle_tool")) is dict


@functools.lru_cache(maxsize=1024)
def _tool_methods(cls: type) -> tuple[str, ...]:
    return tuple(name for name, member in members_of(cls).items() if _is_marked(member))


def _methods(obj: Any, names: Iterable[str]) -> Iterator[Found]:
    cls: Any = class_of(obj)
    # A base class that sets itself up is tested as it is. A mixin or an abstract class needs its subclass.
    is_complete = (
        cls.__init__ is not object.__init__ and not inspect.isabstract(cls) and takes_no_arguments(cls)
    )
    rank = (_OF_CLASS if cls is obj else _OF_INSTANCE, is_complete, len(cls.__mro__))
    for name in names:
        member = inspect.getattr_static(cls, name)
        record = record_of(
            member.__get__(None, cls) if type(member) in (staticmethod, classmethod) else member
        )
        yield _found(record, *rank, owner=obj if record.needs_receiver else None)


def _class_of(method: Any) -> object:
    """Return the class that a function was defined in, where its module has it."""
    code = unwrap(method)
    first, *rest = getattr(code, "__qualname__", "").split(".")[:-1] or [""]
    owner = getattr(code, "__globals__", {}).get(first)
    return functools.reduce(lambda outer, name: attributes(outer).get(name), rest, owner)


def _found(record: ToolRecord, *rank: int, owner: object = None, box: Toolbox | None = None) -> Found:
    if not isinstance(record.definition.get("name"), str) or "parameters" not in record.definition:
        raise ValueError('a `_needle_tool` that is written by hand needs a "name" and "parameters"')
    function = record.function
    if type(function) is MethodType:
        owner = function.__self__
    code = unwrap(function)
    if not inspect.isroutine(code) and not inspect.isclass(code):  # A callable object.
        owner, code = code, unwrap(type(code).__call__)
    tool = ToolUnderTest(
        definition=record.definition,
        framework="needle",
        output_schema=record.output_schema,
        connect=functools.partial(_connect, record, owner, box),
        refusals=(ToolError, *record.raises),
        runs_alone=not record.is_async,
        takes_local_times=not (box and box.strict),
        function=code,
        parameter_names=record.parameter_names,
        owner=owner,
        record=record,
    )
    # Two partials of one function are two tools, and a function with its cached wrapper is one.
    source = function if issubclass(type(function), functools.partial) else unwrap(function)
    return Found(
        tool, ("needle", record.name, id(source)), rank, None if owner is None else _overrider(code, owner)
    )


def _overrider(method: Any, owner: object) -> type | None:
    """Return the subclass that makes an inherited method act differently, by replacing something it uses."""
    classes = inspect.getmro(class_of(owner))
    definers = (n for n, cls in enumerate(classes) if unwrap(vars(cls).get(method.__name__)) is method)
    if not (home := next(definers, 0)):
        return None
    members = {name: member for cls in reversed(classes[home:]) for name, member in vars(cls).items()}
    used = list(_names_in(method))
    for name in used:  # The list grows while it is read.
        used += [other for other in _names_in(unwrap(members.get(name))) if other not in used]
    return next((cls for cls in classes[:home] if not vars(cls).keys().isdisjoint(used)), None)


def _names_in(function: object) -> tuple[str, ...]:
    names = function.__code__.co_names if type(function) is FunctionType else ()
    return tuple(name for name in names if not name.startswith("__"))


def _connect(record: ToolRecord, owner: object, box: Toolbox | None, runtime: Runtime) -> Caller:
    keep_quiet(runtime)
    name = record.name
    inject = dict(box.inject) if box else {}
    runtime.objects.update({id(each): each for each in inject.values()})  # They are part of the state.
    if missing := record.injected - inject.keys() - runtime.inject.keys():
        raise not_injected(name, missing)
    inject |= {key: runtime.injected(key) for key in sorted(record.injectable) if key in runtime.inject}
    record = _bound(record, owner, runtime)
    alone = Toolbox([record], inject=inject, strict=bool(box and box.strict))
    refusals: tuple[type[BaseException], ...] = (ToolError, *record.raises)

    def call_async(name: str, arguments: Arguments) -> Any:
        return runtime.run(alone.acall(name, arguments))

    invoke: Callable[[str, Arguments], Any] = call_async if record.is_async else alone.call

    def call(arguments: Arguments) -> Reply:
        result = invoke(name, arguments)
        if result.ok:
            return Reply(result.data)
        error = result.exception
        if error is None:
            return Reply(rejected=result.content)
        if isinstance(error, ResultError):
            return Reply(bad_result=str(error))
        return Reply(exception=error, hidden=not isinstance(error, refusals))

    return call


def _bound(record: ToolRecord, owner: object, runtime: Runtime) -> ToolRecord:
    function: Any = record.function
    if type(function) is MethodType and runtime.instance and not isinstance(owner, type):
        function = function.__func__
    elif not record.needs_receiver:
        return record
    elif owner is None and not runtime.instance:
        raise CannotCall(
            f"is a method, and its class was not found. Pass it bound, as in instance.{record.name}"
        )
    return record_of(MethodType(function, receiver(runtime, record.name, owner, unwrap(function))))


Toolbox(())  # Imports what calls need, so that each worker does not have to.

ADAPTER = Adapter(packages=("needle",), read=read, makers="tool|Toolbox|from_module")
