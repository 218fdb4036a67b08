"""Runs in which parsers return spies. They are never judged, and their worker makes no other calls."""

from __future__ import annotations

import csv
import json
import sys
from collections.abc import Callable, Sequence
from functools import partial, wraps
from io import StringIO
from traceback import walk_stack
from typing import Any, NamedTuple

from pytest_needle.execution.stand_ins.learning import consumers, peeking, profiling
from pytest_needle.execution.stand_ins.learning.aws import declare_json, declare_xml
from pytest_needle.execution.stand_ins.learning.classes import answer_isinstance
from pytest_needle.execution.stand_ins.learning.complaints import (
    is_own_fault,
    lacks_own_keys,
    mend,
    rejects_own_object,
)
from pytest_needle.execution.stand_ins.learning.envelope import read_headers_missed
from pytest_needle.execution.stand_ins.learning.markup import ElementSpy, declare_feed
from pytest_needle.execution.stand_ins.learning.soup import Soups
from pytest_needle.execution.stand_ins.learning.spies import (
    BytesSpy,
    SpiedSource,
)
from pytest_needle.execution.stand_ins.learning.validation import validated
from pytest_needle.execution.stand_ins.learning.watching import Notes, Source, is_spy, plain
from pytest_needle.execution.stand_ins.patching import Function, Patcher
from pytest_needle.execution.stand_ins.replies.forms import is_standard
from pytest_needle.execution.stand_ins.replies.knowledge import (
    DECLARED,
    USED,
    Endpoint,
    Key,
    Kind,
)
from pytest_needle.execution.stand_ins.replies.making import Maker, inside
from pytest_needle.execution.stand_ins.replies.names import FILE_STYLES, base64_style

_isinstance = isinstance


class _Body(NamedTuple):
    text: str
    source: Source
    endpoint: Endpoint


class Study:
    def __init__(self, notes: Notes, patcher: Patcher) -> None:
        self.notes = notes
        self.endpoints: dict[Key, Endpoint] = {}
        self._bodies: list[_Body] = []
        self._patcher = patcher
        self._hook_parsers()

    def begin(self) -> None:
        self.notes = Notes(self.notes.code, self.notes.is_literal, self.notes.is_mentioned)
        self.endpoints, self._bodies = {}, []

    def offer(self, key: Key, endpoint: Endpoint, maker: Maker, text: str, sdk: str) -> None:
        """Have this body spied on, wherever it is parsed."""
        if sdk:
            endpoint.is_behind_sdk = True
            self.notes.sdks.add(sdk)
        self.endpoints[key] = endpoint
        self._bodies.append(_Body(text.strip(), SpiedSource(key, maker, self.notes), endpoint))
        for frame, _ in walk_stack(None):
            profiling.prepare(self.notes, frame)
        self.start()

    def start(self) -> None:
        answer_isinstance(is_on=True)
        sys.setprofile(partial(profiling.watch, self.notes, self.endpoints))

    def stop(self) -> None:
        sys.setprofile(None)
        answer_isinstance(is_on=False)

    def spied(self, data: Any) -> Any:
        """Return a spy for a whole body, as text or bytes. Anything else comes back as it is."""
        if (spy := self._spy_for(data)) is None or is_spy(data):
            return data
        return BytesSpy.of(spy, data) if _isinstance(data, bytes) else spy

    def _spy_for(self, data: Any) -> Any:
        if type(data) is BytesSpy:
            return data.text
        if is_spy(data):
            return data
        if _isinstance(data, bytes | bytearray):
            data = data.decode(errors="replace")
        if _isinstance(data, str):
            for body in reversed(self._bodies):
                if body.text and body.text == data.strip():
                    return body.source.spy(body.endpoint.body, body.source.maker.root)
        return None

    def _parsed_as(self, kind: Kind, data: Any) -> Any:
        spy = self._spy_for(data)
        if not is_spy(spy):
            return None
        shape = spy._shape
        if shape.kind != kind:
            if (
                not spy._place.path
                and shape.certainty >= USED
                and shape.kind in ("json", "xml", "html", "csv")
            ):
                return None  # The code tries one parser after another.
            shape.kind, shape.item, shape.style = kind, None, ""
        shape.certainty = max(shape.certainty, USED)
        self.endpoints[spy._source.key].is_parsed = True
        return spy

    def _hook_parsers(self) -> None:
        hooks: dict[str, Callable[[Function], Function]] = {
            "json:JSONDecoder.decode": partial(self._json, position=1),
            "json:JSONDecoder.raw_decode": self._json_prefix,
            "json:loads": self._json,
            "simplejson:loads": self._json,
            "orjson:loads": self._json,
            "ujson:loads": self._json,
            "xmltodict:parse": self._xml_as_dict,
            "xml.etree.ElementTree:fromstring": self._xml,
            "xml.etree.ElementTree:XML": self._xml,
            "defusedxml.ElementTree:fromstring": self._xml,
            "lxml.etree:fromstring": self._xml,
            "botocore.parsers:ResponseParser.parse": self._aws,
            "feedparser:parse": self._feed,
            "csv:DictReader.__next__": self._csv,
            "csv:reader": self._csv_rows,
            "base64:b64decode": self._base64,
            "base64:urlsafe_b64decode": self._base64,
            "pydantic.main:BaseModel.__init__": self._constructor,
            "pydantic.main:BaseModel.model_validate": self._validator,
            "pydantic.main:BaseModel.model_validate_json": self._json_validator,
            "pydantic.type_adapter:TypeAdapter.validate_python": self._validator,
            "pydantic.type_adapter:TypeAdapter.validate_json": self._json_validator,
            "httpx:Response.text": self._reader,
            "httpx2:Response.text": self._reader,
            "requests.models:Response.text": self._reader,
            "curl_cffi.requests.models:Response.text": self._reader,
            "curl_cffi.requests.models:loads": self._json,
            "http.client:HTTPResponse.read": self._reader,
            "aiohttp.client_reqrep:ClientResponse.text": self._async_reader,
        }
        for target, hook in (hooks | consumers.HOOKS).items():
            self._patcher.wrap(target, hook)
        Soups(self.notes.code, partial(self._parsed_as, "html")).hook(self._patcher)

    def _json(self, real: Function, position: int = 0) -> Function:
        def parse(*args: Any, **kwargs: Any) -> Any:
            text: Any = args[position] if len(args) > position else None
            if is_spy(text) and text._is_vetted:  # The code has made sure that it is no text.
                try:
                    return real(*map(plain, args), **kwargs)
                except TypeError as error:
                    self.notes.own_errors.append(error)
                    raise
            spy = self._parsed_as("json", text)
            if spy is None:
                return real(*map(plain, args), **kwargs)
            return spy._source.spy(spy._shape.inner(), inside(spy._place))

        return parse

    def _json_prefix(self, real: Function) -> Function:
        """A library may have bound `decode` before it was hooked, but that still calls this."""

        def parse(decoder: Any, s: Any, idx: int = 0) -> Any:
            if (spy := self._parsed_as("json", s)) is None:
                return real(decoder, s, idx)
            return spy._source.spy(spy._shape.inner(), inside(spy._place)), len(s)

        return parse

    def _xml(self, real: Function) -> Function:
        def parse(text: Any, *args: Any, **kwargs: Any) -> Any:
            if (spy := self._parsed_as("xml", text)) is None:
                return real(text, *args, **kwargs)
            return ElementSpy(spy._source, spy._shape.inner(), spy._place)

        return parse

    def _xml_as_dict(self, real: Function) -> Function:
        def parse(text: Any, *args: Any, **kwargs: Any) -> Any:
            if (spy := self._parsed_as("xml", text)) is None:
                return real(text, *args, **kwargs)
            spy._shape.style = "dict"
            return spy._source.spy(spy._shape.inner(), spy._place)

        return parse

    def _feed(self, real: Function) -> Function:
        def parse(text: Any, *args: Any, **kwargs: Any) -> Any:
            if (spy := self._parsed_as("xml", text)) is not None:
                declare_feed(spy._shape)
                text = plain(spy)
            return real(text, *args, **kwargs)

        return parse

    def _aws(self, real: Function) -> Function:
        def parse(parser: Any, response: Any, shape: Any) -> Any:
            if not self._bodies:  # The reply had none, or was spelt out.
                return real(parser, response, shape)
            body = self._bodies[-1]
            if hasattr(parser, "_parse_xml_string_to_dom"):
                declare_xml(body.endpoint.body, None if body.source.key.is_error else shape)
            elif shape is not None and not (body.source.key.is_error or body.endpoint.is_parsed):
                declare_json(body.endpoint.body.inner(), shape)
            return real(parser, response, shape)

        return parse

    def _csv(self, real: Function) -> Function:
        rows: dict[Any, Any] = {}

        def next_row(reader: csv.DictReader[str]) -> Any:
            if reader not in rows:
                rows[reader] = self._rows(reader)
            return real(reader) if rows[reader] is None else next(rows[reader])

        return next_row

    def _csv_rows(self, real: Function) -> Function:
        def reader(lines: Any, *args: Any, **kwargs: Any) -> Any:
            text = self._spy_for(lines.getvalue() if type(lines) is StringIO else lines)
            if text is None or is_standard(peeking.reader()):  # A DictReader has a hook of its own.
                return real(lines, *args, **kwargs)
            if not text._place.path and not self.endpoints[text._source.key].is_parsed:
                text._shape.kind = "split" if text._shape.kind == "split" else "string"
            delimiter = real((), *args, **kwargs).dialect.delimiter
            return iter([line.split(delimiter) for line in text.splitlines()])

        return reader

    def _rows(self, reader: csv.DictReader[str]) -> Any:
        dialect = reader.reader.dialect
        header = [str(plain(name)) for name in reader.fieldnames or ()]
        for body in reversed(self._bodies):
            shape, maker = body.endpoint.body, body.source.maker
            texts = (body.text, str(maker.value(shape, maker.root)))
            if any(next(csv.reader(text.splitlines(), dialect), None) == header for text in texts):
                if shape.kind != "csv":
                    shape.kind, shape.certainty, shape.item = "csv", DECLARED, None
                shape.style, shape.is_iterated, body.endpoint.is_parsed = dialect.delimiter, True, True
                places = map(maker.root.at_index, range(maker.length(shape, maker.root)))
                return iter([body.source.spy(shape.inner(), place) for place in places])
        return None

    def _base64(self, real: Function) -> Function:
        def decode(text: Any, *args: Any, **kwargs: Any) -> Any:
            if is_spy(spy := text.text if type(text) is BytesSpy else text):
                frame = peeking.reader()
                code = peeking.lines_to_come(frame) if self.notes.is_read_by_user() else [""]
                if spy._text()._shape.style not in FILE_STYLES:
                    spy._shape.style = base64_style(spy._place.name, code)
                text = plain(spy)
            return real(text, *args, **kwargs)

        return decode

    def _reader(self, real: Function) -> Function:
        return lambda *args, **kwargs: self.spied(real(*args, **kwargs))

    def _async_reader(self, real: Function) -> Function:
        async def read(*args: Any, **kwargs: Any) -> Any:
            return self.spied(await real(*args, **kwargs))

        return read

    def _constructor(self, real: Function) -> Function:
        @wraps(real)
        def construct(model: Any, /, **data: Any) -> None:
            try:
                real(model, **validated(data, type(model), self.notes))
            except ValueError as error:
                if self.notes.code.owns_class(type(model)) and lacks_own_keys(self.notes, error, data):
                    self.notes.own_errors.append(error)
                raise

        return construct

    def _validator(self, real: Function) -> Function:
        return lambda model, obj, *args, **kwargs: real(
            model, validated(obj, model, self.notes), *args, **kwargs
        )

    def _json_validator(self, real: Function) -> Function:
        def validate(model: Any, json_data: Any, *args: Any, **kwargs: Any) -> Any:
            if (spy := self._parsed_as("json", json_data)) is not None:
                data = spy._source.spy(spy._shape.inner(), inside(spy._place))
                json_data = json.dumps(validated(data, model, self.notes))
            return real(model, json_data, *args, **kwargs)

        return validate

    def finish(self, exceptions: Sequence[BaseException]) -> list[BaseException]:
        """Learn from the call's exceptions, and return those that no reply would have avoided."""
        self.stop()
        for exception in exceptions if self.notes.sdks else ():
            read_headers_missed(self._bodies[-1].endpoint, exception, self.notes.code)
        is_spied_on = any(endpoint.is_parsed for endpoint in self.endpoints.values())
        is_spied_on = is_spied_on and not self.notes.refused
        return [
            each
            for each in exceptions
            if each in self.notes.own_errors
            or rejects_own_object(self.notes, each)
            or (not mend(self.notes, each) and is_own_fault(self.notes, each, is_spied_on))
        ]
