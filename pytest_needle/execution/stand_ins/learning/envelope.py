"""The statuses and headers that the code looks for, read from its source: no spy can stand in for them."""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterable
from http import HTTPStatus
from traceback import walk_tb

from pytest_needle.execution.stand_ins.learning import peeking
from pytest_needle.execution.stand_ins.replies import names
from pytest_needle.execution.stand_ins.replies.knowledge import Endpoint
from pytest_needle.model.effects import Frame
from pytest_needle.source.ownership import UserCode

_HEADER = re.compile(
    r"""(?<!self)(?<!request)(?<!session)\.(?:headers\.get\(|getheader\(|headers\[)\s*["']([\w-]+)["'](?!\]\s*=[^=])"""
    r"""|["']([\w-]+)["'] (?:not )?in \w+\.headers"""
)
_COMPARISON = re.compile(r"""[^()\[\]\n]*[)\]] [=!]= ["']([\w ./-]+)["']""")
_FRAMES_OF_A_CHECK = 2
_STATUS_TEST = re.compile(r"(?:\bstatus(?:_code)?|\.code|\.getcode\(\))\s*(==|!=|not in|in)\s*([^:\n]+)")
_EVENT_PREFIX = re.compile(r"""["']data: ?["']""")
_MEDIA_TYPE = r"""["']((?:text|image|audio|video|application)/[\w.+-]*)["']"""
_TYPE_TEST = re.compile(rf"{_MEDIA_TYPE} (?:not )?in |startswith\({_MEDIA_TYPE}")
_WHOLE_TYPES = {"text/": "text/plain", "image/": "image/png", "audio/": "audio/mpeg", "video/": "video/mp4"}
_SUCCESSES = (HTTPStatus.OK, HTTPStatus.CREATED, HTTPStatus.ACCEPTED, HTTPStatus.NO_CONTENT)
# These would change how a client reads the body, or promise a page or a wait that does not come.
_NOT_MADE_UP = re.compile(
    r"content-(type|length|encoding)|transfer-|connection|link$|next|retry-after|warning", re.I
)
_VALUES = {
    r"total|pages?$": "1",
    r"limit|remaining|count|used|reset|age$": "100",
    r"date|modified|expires": "Mon, 01 Jan 2024 09:30:00 GMT",
    r"location|url": "https://links.example/location/1",
    r"disposition": 'attachment; filename="file.txt"',
}


def read_envelope(endpoint: Endpoint, method: str, frames: Iterable[Frame], code: UserCode) -> None:
    tested: dict[int, bool] = {}
    for file, line, _ in frames:
        lines = linecache.getlines(file)
        _read_headers(endpoint, "".join(lines))
        if function := code.file(file).function_at(line):
            rest = "".join(lines[line - 1 : function.end_lineno])
            endpoint.is_events = endpoint.is_events or _EVENT_PREFIX.search(rest) is not None
            if "json" not in rest and (wanted := _TYPE_TEST.search(rest)):
                kind = wanted[1] or wanted[2]
                endpoint.headers["content-type"] = _WHOLE_TYPES.get(kind, kind)
            for test, operand in _STATUS_TEST.findall(rest):
                for status in _SUCCESSES:
                    if re.search(rf"\b({status.value}|{status.name})\b", operand, re.IGNORECASE):
                        is_creation = status == HTTPStatus.CREATED and method != "GET"
                        tested[status.value] = is_creation or test in ("!=", "not in")
    demanded = [status for status, is_demanded in tested.items() if is_demanded]
    ordinary = demanded[0] if demanded and HTTPStatus.OK not in tested else HTTPStatus.OK.value
    endpoint.statuses = list(dict.fromkeys([ordinary, *tested]))


def read_headers_missed(endpoint: Endpoint, exception: BaseException, code: UserCode) -> None:
    """An SDK that raises may have looked for a header. Others it is better not given."""
    for frame, _ in list(walk_tb(exception.__traceback__))[-_FRAMES_OF_A_CHECK:]:
        if not code.owns(frame.f_code.co_filename):
            _read_headers(endpoint, "".join(peeking.lines_of(frame.f_code)))


def _read_headers(endpoint: Endpoint, source: str) -> None:
    for found in _HEADER.finditer(source):
        if _NOT_MADE_UP.search(name := (found[1] or found[2]).lower()):
            continue
        if compared := _COMPARISON.match(source, found.end()):
            endpoint.headers[name] = compared[1]
        else:
            fitting = (value for pattern, value in _VALUES.items() if re.search(pattern, name))
            endpoint.headers.setdefault(name, next(fitting, names.text(name, "", len(name))))
