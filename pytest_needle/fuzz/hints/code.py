"""All that one tool's code and earlier calls say about its parameters."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from needle.inspection import Schema
from pytest_needle.execution.stand_ins.learning.declarations import resolved, schema_of
from pytest_needle.fuzz.hints.prose import dates_in_layout, quoted_examples
from pytest_needle.fuzz.hints.structure import PARSERS, Content, Structure, contents_in
from pytest_needle.model.credentials import odds_of
from pytest_needle.model.patterns import matching
from pytest_needle.model.secrets import mask_data, remember
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.trace import Line
from pytest_needle.model.values import Scalar, SeenValue, words_of
from pytest_needle.schemas.inlining import inlined
from pytest_needle.source.ownership import UserCode
from pytest_needle.source.reach import reach
from pytest_needle.source.statements import LineMap
from pytest_needle.source.syntax import Function
from pytest_needle.source.usage import Usage, Use
from pytest_needle.source.variables import in_object

_MOST_PER_NAME = 150
_MOST_NAMES = 2000
_MANY_FUNCTIONS = 25
_LONGEST_TEXT, _LONGEST_ARRAY = 50_000, 2000
_LONGEST_LOOSE, _LONGEST_MARK = 30, 4
# How many of each kind are taken, where there may be any number.
_MOST_VALUES, _MOST_KEYS, _MOST_SIZES, _MOST_MARKS, _MOST_SHAPES, _MOST_REGEXES = 30, 12, 9, 5, 4, 4
_MOST_SEARCHED, _MOST_MEMBERS = 60, 20
# How a constant of each role goes into a text that passes the test.
_TEXT_SHAPES = {
    "prefix": ("{}1", "{}1234", "{}abc", "{}", "{}ABC123", "{}0"),
    "suffix": ("1{}", "abc{}", "{}", "0{}"),
    "part": ("1{}2", "a{}b", "a{}1", "{}", "1{0}2{0}3", "a{0}b{0}c"),
}
_RUNS = re.compile(r"(\d+)|([A-Z]+)|([^\W\dA-Z_]+)")
_WORDS = re.compile(r"[A-Za-z_ /.:-]+")
_MODEL_PARSERS = frozenset({"model_validate_json", "parse_raw"})
_LOOKED_UP = ("value", "key", "part")


class CodeHints:
    def __init__(self, tool: ToolUnderTest, code: UserCode) -> None:
        self.lines = LineMap(code)
        self.usage = Usage()
        self._named: defaultdict[str, dict[Scalar, None]] = defaultdict(dict)
        self._like: defaultdict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
        self._regexes: defaultdict[str, list[re.Pattern[str]]] = defaultdict(list)
        reached = reach(tool, code)
        self.names = reached.names
        for function in reached.functions:
            self.lines.add_function((function.__code__.co_filename, function.__code__.co_firstlineno))
        self._contents: dict[str, Content] | None = None
        self._classes = {name: value for name, value in reached.objects if issubclass(type(value), type)}
        self._read(self.lines.functions)
        for name, value in reached.objects:
            self.learn(
                seen._replace(value=remember(seen.name, seen.value)) for seen in in_object(name, value)
            )
            self._regexes[name] += _regexes_in(value)

    def _read(self, functions: Iterable[Function]) -> None:
        self.usage.read(functions)
        self._contents = None
        for label, use in self.usage.uses.items():
            if odds_of(label):  # What a token is compared with is a secret too.
                for constant in dict.fromkeys(c for role, c in use.constants if role == "value"):
                    # What a token has fetched bears its label too, and is compared with plain words.
                    if constant in use.compared or not _WORDS.fullmatch(str(constant)):
                        remember(label, constant)

    def learn(self, offers: Iterable[SeenValue]) -> bool:
        """Remember values by their names. Return whether any was new. Secrets must have been masked."""
        fresh = [offer for offer in offers if offer.value not in self._named.get(offer.name, ())]
        is_new = False
        for name, value, _ in fresh:
            if name not in self._named:
                if len(self._named) >= _MOST_NAMES:
                    continue
                self._like[words_of(name)[-1:]][name] = None
            known = self._named[name]
            if len(known) < _MOST_PER_NAME:
                known[value] = None
                is_new = True
        return is_new

    def reach(self, lines: Iterable[Line]) -> bool:
        """Note that these lines ran. Return whether they led into a function that was not known."""
        if functions := self.lines.record(lines):
            self._read(functions)
        return bool(functions)

    @property
    def are_vague(self) -> bool:
        """In a lot of code, most of what meets a name is about something else of that name."""
        return len(self.lines.functions) > _MANY_FUNCTIONS

    def use(self, name: str) -> Use:
        return self.usage.uses.get(name) or Use()

    def constants(self, name: str, *roles: str) -> list[Any]:
        """Return the constants that meet this parameter in one of these roles, named ones included."""
        use = self.use(name)
        found = [constant for role, constant in use.constants if role in roles]
        for role, label in use.related:
            if role in roles and label != name:
                found += self._named.get(label, ())
        return list(dict.fromkeys(mask_data(found, name)))

    def loose_texts(self) -> list[str]:
        """Return the short texts in the code, whatever they are used for."""
        texts = [text for text in self.usage.constants if type(text) is str and len(text) <= _LONGEST_LOOSE]
        masked: list[str] = mask_data(texts)
        return masked

    def content(self, name: str) -> Content | None:
        """Return what the code expects to find in a text that it parses."""
        calls = self.use(name).calls
        if PARSERS.isdisjoint(calls) and _MODEL_PARSERS.isdisjoint(calls):
            return None
        if self._contents is None:
            self._contents = contents_in(self.lines.functions)
        if (models := self.models(name)) and not (name in self._contents and self._contents[name].models):
            self._contents[name] = self._contents.get(name, Content(Structure()))._replace(models=models)
        if name not in self._contents and "loads" in calls:  # It got there by a way that is not followed.
            self._contents[name] = Content(Structure())
        return self._contents.get(name)

    def models(self, name: str) -> tuple[Schema, ...]:
        """Return the schemas of the classes that are built from this parameter, or from a part of it."""
        schemas = (schema_of(self._classes[cls]) for cls in self.use(name).classes if cls in self._classes)
        whole = (inlined(dict(schema), dict(schema)) for schema in schemas)
        return tuple(each for each in whole if each.get("properties") and "$ref" not in repr(each))

    @cached_property
    def _fields(self) -> dict[str, list[Schema]]:
        """The fields of the models that the code reaches. A tool may check its arguments with one."""
        fields = defaultdict(list)
        for cls in self._classes.values():
            schema = schema_of(cls) if hasattr(cls, "model_fields") else {}
            for name, field in schema.get("properties", {}).items():
                fields[name].append({**field, **resolved(field, schema)[0]})
        return dict(fields)

    def _declared(self, name: str) -> Iterator[Any]:
        for field in self._fields.get(name, ()):
            yield from field.get("enum", ())
            yield from quoted_examples(field.get("description", ""))
            if "pattern" in field:
                with suppress(re.error):
                    yield matching(field["pattern"], 0)

    def values(self, name: str) -> list[Any]:
        """Return what the parameter is compared with or looked up in, and what like names have held."""
        like = (value for other in self._like.get(words_of(name)[-1:], ()) for value in self._named[other])
        return [
            *self.constants(name, "value"),
            *mask_data([*self._declared(name)], name),
            *islice(like, _MOST_VALUES),
            *self.constants(name, *_LOOKED_UP)[:_MOST_VALUES],
        ]

    def siblings(self, text: str) -> list[str]:
        """Return the texts of the same form in each table that holds this one, such as its other ids."""
        form = _form(text)
        tables = (values for values in self._named.values() if text in values)
        texts = dict.fromkeys(each for values in tables for each in values if type(each) is str)
        return [each for each in texts if each != text and _form(each) == form][:_MOST_VALUES]

    def texts(self, name: str) -> Iterator[str]:
        """Yield texts that are built to pass the tests on this parameter."""
        for layout in self._texts(name, "date format"):
            yield from dates_in_layout(layout)
        for role, shapes in _TEXT_SHAPES.items():
            yield from (
                shape.format(text) for shape in shapes for text in self._texts(name, role)[:_MOST_MARKS]
            )
        for size in self.sizes(name, _LONGEST_TEXT)[:_MOST_SIZES]:
            yield from (
                (letters * (size // len(letters) + 1))[:size] for letters in ("1234567890", "ABCDEFGHIJ")
            )

    def marked_texts(self) -> Iterator[str]:
        """Yield texts with the prefixes, suffixes and parts that the code looks for, in whatever value."""
        for use in self.usage.uses.values():
            for role, mark in use.constants:
                if (
                    role in _TEXT_SHAPES
                    and type(mark) is str
                    and len(mark) <= _LONGEST_MARK
                    and not mark.isalnum()
                ):
                    yield from (shape.format(mark) for shape in _TEXT_SHAPES[role][:_MOST_SHAPES])

    def sizes(self, name: str, most: int = _LONGEST_ARRAY) -> list[int]:
        lengths = [n for n in self.constants(name, "length") if type(n) is int and 0 < n <= most]
        return list(dict.fromkeys(n + step for step in (0, 1, -1) for n in lengths))

    def keys(self, name: str) -> list[str]:
        """Return the keys that the code looks up in this parameter."""
        keys = (c for role, c in self.use(name).constants if role in ("key", "part") and type(c) is str)
        return [key for key in dict.fromkeys(keys) if key != name][:_MOST_KEYS]

    def regexes(self, name: str) -> list[re.Pattern[str]]:
        found = [regex for _, label in self.use(name).related for regex in self._regexes.get(label, ())]
        for pattern in self._texts(name, "regex"):
            try:
                found.append(re.compile(pattern))
            except re.error:
                continue
        return list(dict.fromkeys(found))[:_MOST_REGEXES]

    def _texts(self, name: str, role: str) -> list[str]:
        return [constant for constant in self.constants(name, role) if type(constant) is str and constant]


def _form(text: str) -> str:
    """`AB-12` and `X-3` have one form."""
    return _RUNS.sub(lambda run: str(run.lastindex), text)


def _regexes_in(value: Any) -> list[re.Pattern[str]]:
    pending, found = [value], []
    for member in islice(pending, _MOST_SEARCHED):  # The list grows while it is read.
        if type(member) is re.Pattern and isinstance(member.pattern, str):
            found.append(member)
        elif type(member) in (dict, list, tuple):
            pending += islice(member.values() if type(member) is dict else member, _MOST_MEMBERS)
    return found
