"""The recursive types of one tool, and the limits on how far its other types may unfold."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable

from needle._errors import DefinitionError
from needle._schema.walk import Schema
from needle._types.shapes import Shape

MAX_SUBSCHEMAS = 20_000
MAX_TYPE_DEPTH = 50


class Unfolding:
    """Writes named types out in place. One that turns out to contain itself goes to `$defs` instead."""

    def __init__(self) -> None:
        self.root: Schema = {}
        self._subschemas = 0
        self._depth = 0
        self._open: set[Hashable] = set()
        self._references: dict[Hashable, str] = {}
        self._recursive: dict[Hashable, Shape] = {}

    def count(self, subschemas: int = 1) -> None:
        self._subschemas += subschemas
        if self._subschemas > MAX_SUBSCHEMAS:
            raise DefinitionError(
                f"its types unfold to more than {MAX_SUBSCHEMAS:,} subschemas, which is the limit; "
                "take fewer or flatter types"
            )

    def __enter__(self) -> None:
        self.count()
        self._depth += 1
        if self._depth > MAX_TYPE_DEPTH:
            raise DefinitionError(
                f"its types are nested more than {MAX_TYPE_DEPTH} deep, which is the limit; flatten them"
            )

    def __exit__(self, *_: object) -> None:
        self._depth -= 1

    def named(self, key: Hashable, name: str, read: Callable[[], Shape]) -> Shape:
        """Return the shape that `read` gives, or a reference to it."""
        if key not in self._open and key not in self._recursive:
            self._open.add(key)
            try:
                shape = read()
            finally:
                self._open.remove(key)
            if key not in self._references:
                return shape
            if {"$ref": f"#/$defs/{self._references[key]}"} in (shape.schema, *shape.schema.get("anyOf", ())):
                raise DefinitionError(f"the type {name} is defined as itself; put it inside a list or a dict")
            self._recursive[key] = shape
            self.root.setdefault("$defs", {})[self._references[key]] = shape.schema
        if key not in self._references:
            self._references[key] = self._unused(re.sub(r"[^A-Za-z0-9_]+", "_", name))

        def convert(value: object) -> object:
            convert_named = self._recursive[key].convert
            return convert_named(value) if convert_named else value

        return Shape({"$ref": f"#/$defs/{self._references[key]}"}, convert)

    def _unused(self, name: str) -> str:
        taken = set(self._references.values())
        return next(n for n in (name, *(f"{name}{i + 2}" for i in range(len(taken)))) if n not in taken)
