"""Evaluating postponed annotations where they were written. An unknown name spoils only its own part."""

from __future__ import annotations

import builtins
import functools
import inspect
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType
from typing import Any, ForwardRef, Union

from needle._wording import quote, shorten


class Unresolved:
    """Stands in for a name that is not defined, and for whatever an annotation makes of it."""

    def __init__(self, name: str, reason: str | None = None) -> None:
        self._name = name
        self._reason = reason or f"the name {quote(name)} is not defined where the annotation is"

    def __getattr__(self, attribute: str) -> Unresolved:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return self

    def __getitem__(self, _: object) -> Unresolved:
        return self

    def __call__(self, *_: object, **__: object) -> Unresolved:
        return self

    def __or__(self, other: object) -> Any:
        return Union[self, other]  # noqa: UP007

    def __ror__(self, other: object) -> Any:
        return Union[other, self]  # noqa: UP007

    # Without this, `__getitem__` would make an endless sequence.
    __iter__ = None

    def __str__(self) -> str:
        return self._reason


class Scope:
    """The names that the annotations of one function or class can see."""

    def __init__(
        self,
        module: Mapping[str, Any],
        *,
        own: Mapping[str, Any] | None = None,
        classes: tuple[Mapping[str, Any], ...] = (),
        frames: tuple[FrameType, ...] = (),
        variables: Mapping[Any, Any] | None = None,
    ) -> None:
        self.module = module
        self.own = own or {}
        self.classes = classes
        self.frames = frames
        # What the type variables of a generic class or alias stand for.
        self.variables = variables or {}
        self._extra: Mapping[str, Any] = {}

    def enter(self, owner: Any, variables: Mapping[Any, Any], module: str | None = None) -> Scope:
        """Return the scope of a class or an alias that an annotation here refers to."""
        names = vars(sys.modules.get(module or owner.__module__, builtins))
        if self.module.get("__name__") == (module or owner.__module__):
            names = self.module  # type: ignore[assignment]  # Not every module is in sys.modules.
        is_local = "<locals>" in getattr(owner, "__qualname__", "<locals>")
        own = {owner.__name__: owner} | {p.__name__: p for p in getattr(owner, "__type_params__", ())}
        classes = (vars(owner),) if isinstance(owner, type) else ()
        frames = self.frames if is_local else ()
        return Scope(names, own=own, classes=classes, frames=frames, variables=variables)

    def evaluate(self, annotation: str | ForwardRef) -> Any:
        text = annotation if isinstance(annotation, str) else annotation.__forward_arg__
        # Python 3.14 puts made-up names into the text for the parts that it could evaluate.
        self._extra = getattr(annotation, "__extra_names__", None) or {}
        try:
            return eval(_compile(text), {}, self)  # type: ignore[arg-type]
        except Exception as error:
            reason = f"the annotation {quote(text)} cannot be evaluated: {shorten(repr(error), 200)}"
            return Unresolved(text, reason)

    def __getitem__(self, name: str) -> Any:
        for names in self._search_order(name):
            if name in names:
                return names[name]
        return Unresolved(name)

    def _search_order(self, name: str) -> Iterator[Mapping[str, Any]]:
        yield self._extra
        yield self.own
        bodies = [*self.classes, *(frame.f_locals for frame in self.frames if _is_class_body(frame))]
        # A method `list` or a field `date` must not hide the type, so only nested classes come first.
        yield from (body for body in bodies if isinstance(body.get(name), type))
        yield from (frame.f_locals for frame in self.frames if not _is_class_body(frame))
        yield self.module
        yield vars(builtins)
        yield from bodies


def scope_of(function: Any, owner: type | None) -> Scope:
    """Return the scope of a function, with the running frames in which it was defined."""
    module = getattr(function, "__globals__", None)
    if module is None:
        module = vars(sys.modules.get(getattr(function, "__module__", None) or "", builtins))
    name = getattr(function, "__qualname__", "")
    frames = []
    frame: FrameType | None = sys._getframe() if "." in name else None
    while frame is not None:
        if frame.f_globals is module and name.startswith(frame.f_code.co_qualname + "."):
            frames.append(frame)
        frame = frame.f_back
    own = {parameter.__name__: parameter for parameter in getattr(function, "__type_params__", ())}
    classes: tuple[Mapping[str, Any], ...] = ()
    if owner is not None:
        classes = ({owner.__name__: owner}, *map(vars, owner.__mro__))
        own = {parameter.__name__: parameter for parameter in getattr(owner, "__type_params__", ())} | own
    return Scope(module, own=own, classes=classes, frames=tuple(frames))


def own_annotations(owner: type) -> Mapping[str, Any]:
    if sys.version_info >= (3, 14):
        import annotationlib

        return annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF)
    annotations: Mapping[str, Any] = vars(owner).get("__annotations__", {})
    return annotations


def signature_of(function: Any) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        import annotationlib

        return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    return inspect.signature(function)


def _is_class_body(frame: FrameType) -> bool:
    return not frame.f_code.co_flags & inspect.CO_OPTIMIZED


@functools.lru_cache(maxsize=4096)
def _compile(text: str) -> CodeType:
    return compile(f"({text}\n)", "<annotation>", "eval")
