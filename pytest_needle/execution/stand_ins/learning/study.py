"""Runs in which parsers return spies. They are never judged, and their worker makes no other calls."""

from __future__ import annotations

import ast
import csv
import enum
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial, wraps
from io import StringIO
from traceback import walk_stack
from types import FrameType
from typing import Any, NamedTuple, get_args

from pytest_needle.execution.stand_ins.learning import peeking
from pytest_needle.execution.stand_ins.learning.aws import declare_json, declare_xml
from pytest_needle.execution.stand_ins.learning.classes import answer_isinstance, answer_type
from pytest_needle.execution.stand_ins.learning.complaints import (
    is_own_fault,
    lacks_own_keys,
    mend,
    rejects_own_object,
)
from pytest_needle.execution.stand_ins.learning.copies import fill_copy, note_default, note_probe
from pytest_needle.execution.stand_ins.learning.declarations import (
    admits,
    declare,
    field_of,
    foresee_nulls,
    resolved,
    schema_of,
    schema_of_annotation,
)
from pytest_needle.execution.stand_ins.learning.envelope import read_headers_missed
from pytest_needle.execution.stand_ins.learning.markup import ElementSpy, declare_feed
from pytest_needle.execution.stand_ins.learning.soup import Soups
from pytest_needle.execution.stand_ins.learning.spies import (
    BytesSpy,
    SpiedSource,
)
from pytest_needle.execution.stand_ins.learning.watching import Notes, Source, is_spy, plain
from pytest_needle.execution.stand_ins.patching import Function, Patcher
from pytest_needle.execution.stand_ins.replies.forms import is_standard
from pytest_needle.execution.stand_ins.replies.knowledge import (
    DECLARED,
    HINTED,
    USED,
    Endpoint,
    Key,
    Kind,
)
from pytest_needle.execution.stand_ins.replies.making import Maker, inside
from pytest_needle.execution.stand_ins.replies.names import FILE_STYLES, base64_style, is_unhappy

_isinstance = isinstance
_PROBES = (hasattr, getattr)
_SEARCHES = frozenset(("match", "search", "fullmatch", "findall", "finditer"))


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
            self._prepare(frame)
        self.start()

    def _prepare(self, frame: FrameType) -> None:
        if "type" in frame.f_code.co_names and self.notes.is_reader(frame):
            answer_type(frame)

    def start(self) -> None:
        answer_isinstance(is_on=True)
        sys.setprofile(self._watch)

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
            "pandas:DataFrame.__init__": _data_frame,
            "base64:b64decode": self._base64,
            "base64:urlsafe_b64decode": self._base64,
            "json:dumps": _on_plain_data,
            "httpx._client:BaseClient.build_request": _following_links,
            "httpx2._client:BaseClient.build_request": _following_links,
            "requests.sessions:Session.request": _following_links,
            "aiohttp.client:ClientSession._request": _following_links,
            "urllib.request:OpenerDirector.open": partial(_following_links, position=0),
            "urllib.request:Request.__init__": partial(_following_links, position=0),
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
        for target, hook in hooks.items():
            self._patcher.wrap(target, hook)
        Soups(self.notes.code, partial(self._parsed_as, "html")).hook(self._patcher)
        self._patcher.wrap("enum:EnumType.__call__", partial(_enum, "value"))
        self._patcher.wrap("enum:EnumType.__getitem__", partial(_enum, "name"))

    def _json(self, real: Function, position: int = 0) -> Function:
        def parse(*args: Any, **kwargs: Any) -> Any:
            text: Any = args[position] if len(args) > position else None
            if is_spy(text) and text._is_vetted:  # The code has made sure that it is no text.
                with self._as_own_fault():
                    return real(*map(plain, args), **kwargs)
            spy = self._parsed_as("json", text)
            if spy is None:
                return real(*map(plain, args), **kwargs)
            return spy._source.spy(spy._shape.inner(), inside(spy._place))

        return parse

    @contextmanager
    def _as_own_fault(self) -> Iterator[None]:
        try:
            yield
        except TypeError as error:
            self.notes.own_errors.append(error)
            raise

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
                real(model, **_validated(data, type(model), self.notes))
            except ValueError as error:
                if self.notes.code.owns_class(type(model)) and lacks_own_keys(self.notes, error, data):
                    self.notes.own_errors.append(error)
                raise

        return construct

    def _validator(self, real: Function) -> Function:
        return lambda model, obj, *args, **kwargs: real(
            model, _validated(obj, model, self.notes), *args, **kwargs
        )

    def _json_validator(self, real: Function) -> Function:
        def validate(model: Any, json_data: Any, *args: Any, **kwargs: Any) -> Any:
            if (spy := self._parsed_as("json", json_data)) is not None:
                data = spy._source.spy(spy._shape.inner(), inside(spy._place))
                json_data = json.dumps(_validated(data, model, self.notes))
            return real(model, json_data, *args, **kwargs)

        return validate

    def _watch(self, frame: FrameType, event: str, value: Any) -> None:
        if event == "return":
            if is_spy(value) and self.notes.code.owns(frame.f_code.co_filename):
                self._note_annotation(frame, value)
            elif value is None and frame.f_code.co_name == "__getattr__" and self.notes.copied:
                note_default(self.notes, frame)
        elif event == "call":
            self._prepare(frame)
        elif event == "c_call" and value.__name__ in _SEARCHES and type(value.__self__) is re.Pattern:
            self._note_pattern(frame, value.__self__)
        elif event == "c_call" and value.__name__ == "get" and type(value.__self__) is dict:
            if self.notes.copied and self.notes.is_reader(frame):
                fill_copy(self.notes, frame, value.__self__)
        elif event == "c_call" and value in _PROBES and self.notes.code.owns(frame.f_code.co_filename):
            note_probe(self.notes, frame)

    def _note_pattern(self, frame: FrameType, pattern: re.Pattern[Any]) -> None:
        user = frame.f_back if frame.f_globals.get("__name__") == "re" else frame
        if not user or not self.notes.code.owns(user.f_code.co_filename):
            return
        call = peeking.expression(frame)
        spy: Any = peeking.value_of(call.args[0], frame) if type(call) is ast.Call and call.args else None
        if is_spy(spy) and type(pattern.pattern) is str and not is_unhappy(pattern.pattern):
            if not spy._place.path and not self.endpoints[spy._source.key].is_parsed:
                spy._shape.kind = "string"
            spy._use_as("string")
            if not pattern.search(str(spy)) and not pattern.flags & re.VERBOSE:
                spy._shape.pattern = spy._shape.pattern or pattern.pattern

    def _note_annotation(self, frame: FrameType, value: Any) -> None:
        """Take a function's annotation for a hint about a value that it returns unread."""
        function = self.notes.code.file(frame.f_code.co_filename).function_at(frame.f_lineno)
        # A lambda or a generator expression has a frame of its own, and no annotation.
        if function and function.returns and function.name == frame.f_code.co_name:
            with suppress(Exception):
                annotation = eval(ast.unparse(function.returns).strip("'"), frame.f_globals)
                schema = schema_of_annotation(annotation)
                if value._is_vetted and not admits(schema, schema, value._kind):
                    return
                # Of a whole JSON body, `-> str | None` names the text that a failure is told with.
                is_body = not value._place.path and self.endpoints[value._source.key].is_parsed
                if (
                    is_body
                    and str in get_args(annotation)
                    and resolved(schema, schema)[0].get("type") == "string"
                ):
                    return
                # A shared helper often says `-> dict` of every reply, so its caller's word counts for more.
                if value._shape.certainty <= HINTED and not value._shape.fields:
                    value._shape.certainty = 0
                declare(value._shape, schema, schema, HINTED)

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


def _on_plain_data(real: Function) -> Function:
    return lambda obj, *args, **kwargs: real(plain(obj), *args, **kwargs)


def _following_links(real: Function, position: int = 1) -> Function:
    """What a client is given for an address is a URL, whatever the field's name suggests."""

    def send(client: Any, /, *args: Any, **kwargs: Any) -> Any:
        url: Any = args[position] if len(args) > position else kwargs.get("url")
        if not is_spy(url):
            return real(client, *args, **kwargs)
        shape = url._shape
        shape.settle("string", USED)
        if not (shape.style or any(shape.affixes) or getattr(client, "_base_url", None) not in (None, "")):
            shape.style = "uri"
        if len(args) > position:
            return real(client, *args[:position], plain(url), *args[position + 1 :], **kwargs)
        return real(client, *args, **kwargs | {"url": plain(url)})

    return send


def _data_frame(real: Function) -> Function:
    """Take the data for rows. The columns that they lack are learnt as those of any copy are."""

    def construct(frame: Any, data: Any = None, *args: Any, **kwargs: Any) -> None:
        if is_spy(data) and data._shape.kind != "object":
            columns = plain(kwargs.get("columns"))
            for row in data:
                if type(columns) is list:
                    row._item(len(columns) - 1, is_positional=True)
                else:
                    row._use_as("object")
                    row._source.notes.copied.append(row)
        real(frame, plain(data), *map(plain, args), **plain(kwargs))

    return construct


def _enum(by: str, real: Function) -> Function:
    def look_up(members: type[enum.Enum], *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and is_spy(args[0]):
            declare(args[0]._shape, {"enum": [getattr(member, by) for member in members]}, {})
            args = (plain(args[0]),)
        return real(members, *args, **kwargs)

    return look_up


def _validated(data: Any, model: Any, notes: Notes) -> Any:
    if not _holds_spy(data):
        return data
    if type(data) is dict and hasattr(model, "model_fields") and not notes.code.owns_class(model):
        for key, value in data.items():
            if _holds_spy(value):
                schema, is_required = field_of(model, key)
                _expect(value, schema, schema)
                if is_required and is_spy(value):
                    value._shape.is_required = True
        return plain(data)
    schema = schema_of(model)
    _expect(data, schema, schema)
    cls = getattr(model, "_type", model)  # A TypeAdapter's.
    if is_spy(data) and _isinstance(cls, type) and notes.code.owns_class(cls):
        foresee_nulls(data._shape, schema, schema)
    return plain(data)


def _holds_spy(data: Any) -> bool:
    if type(data) in (dict, list, tuple):
        return any(map(_holds_spy, data.values() if type(data) is dict else data))
    return is_spy(data)


def _expect(data: Any, schema: Any, root: Mapping[str, Any]) -> None:
    """Declare the type of each spy in some data that a schema describes."""
    if is_spy(data):
        # If fields have been read of it, no other kind would have got this far.
        is_sure = data._is_vetted or any(not each.is_optional for each in data._shape.fields.values())
        if not is_sure or admits(schema, root, data._kind):
            declare(data._shape, schema, root)
        return
    schema, _ = resolved(schema, root)
    if type(data) is dict:
        spies = [value for value in data.values() if is_spy(value)]
        for whole in spies[0]._source.notes.copied[-1:] if spies else ():
            if any(child is spies[0] for child in whole._children.values()):  # As in `{**reply, "extra": 1}`.
                fields = schema.get("properties", {}).items()
                rest = {key: part for key, part in fields if key not in data or is_spy(data[key])}
                declare(whole._shape, {**schema, "properties": rest}, root)
        for key, value in data.items():
            _expect(value, schema.get("properties", {}).get(key, schema.get("additionalProperties")), root)
    elif type(data) in (list, tuple):
        for value in data:
            _expect(value, schema.get("items"), root)
