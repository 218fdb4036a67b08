"""Other replies that a real service or program gives, as edits of those that a call got."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from http import HTTPStatus
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias

from pytest_needle.execution.stand_ins.replies import names
from pytest_needle.execution.stand_ins.replies.forms import Reply, is_failure
from pytest_needle.execution.stand_ins.replies.gaps import (
    Places,
    is_gap_in_series,
    is_often_absent,
    is_often_empty,
    is_often_null,
    may_be_many,
)
from pytest_needle.execution.stand_ins.replies.knowledge import (
    DECLARED,
    NUMERIC,
    Endpoint,
    Exchange,
    Key,
    Knowledge,
    Report,
    Shape,
)
from pytest_needle.execution.stand_ins.replies.making import (
    ORDINARY_LENGTH,
    Place,
    inside,
    kind_at,
    role_at,
    usual_constant,
    with_lengths,
)

Tag: TypeAlias = Literal[
    "empty",
    "blank",
    "garbled",
    "long",
    "fuller",
    "null",
    "absent",
    "constant",
    "error-body",
    "next-page",
    "last-page",
    "no-content",
    "status",
    "timeout",
    "refused",
    "exit",
    "not-installed",
]
Edit: TypeAlias = tuple[Tag, str, Reply]

_STATUSES = (500, 404, 429, 401, 400, 403, 409, 503)
_FAILURES = ("error-body", "status", "timeout", "refused", "exit", "not-installed")
_LONG_LIST = 200
_MOST_TESTED_ITEMS = 60
_LONG_TEXT = 60_000
_OTHER_TEXT, _OTHER_NUMBER = "other", 77
# What an offset, a number of pages or a total is when there is more to fetch.
_COUNTS_WITH_MORE = {"zero": 2, "one": 2, "total": _OTHER_NUMBER}
_PROSE = re.compile(r"description|abstract|text|content|body|summary|extract|message", re.IGNORECASE)
_LONG_PROSE = 1200
_FAR_YEAR = "2096"
_SMALL_STEP = 0.125
_MOST_EDITS = 150
_MOST_CONSTANTS = 12
_MOST_ENDPOINTS = 6


class Variant(NamedTuple):
    label: str
    tag: Tag
    replies: list[Reply]
    path: str = ""
    """The field that it changes."""

    @property
    def kind(self) -> Literal["ordinary", "failure"]:
        return "failure" if self.tag in _FAILURES else "ordinary"

    @property
    def is_lasting(self) -> bool:
        return any(reply.get("lasting") for reply in self.replies)


def variants(knowledge: Knowledge, report: Report, is_mentioned: Callable[[str], bool]) -> list[Variant]:
    """`is_mentioned` says whether the user's source has a name. An SDK reads many fields that it has not."""
    exchanges = [each for each in report.exchanges if not is_failure(each.reply)]
    firsts: dict[str, Exchange] = {}
    found: list[Variant] = []
    keys: set[Key] = set()
    for number, exchange in enumerate(exchanges):
        key, to = exchange.key, exchange.key.to
        firsts.setdefault(to, exchange)
        if key in keys or len(keys) == _MOST_ENDPOINTS:
            continue
        keys.add(key)
        # One address may serve several purposes, as with GraphQL.
        earlier = [{"to": to} for each in exchanges[:number] if each.key.to == to]
        name = f"{to} (request {len(earlier) + 1})" if earlier else to
        edits = _ordinary(exchange, knowledge.endpoint_like(key), is_mentioned)
        for tag, label, edit in islice(edits, _MOST_EDITS):
            replies = [*earlier, {"to": to, "variant": label, **edit}]
            found.append(Variant(f"{name} {label}", tag, replies, path_of(edit)))
    for to, exchange in islice(firsts.items(), _MOST_ENDPOINTS):
        for tag, label, edit in _failures(exchange):
            found.append(Variant(f"{to} {label}", tag, [{"to": to, **edit, "lasting": True}]))
        tag, label, edit = next(_failures(exchange))
        found.append(Variant(f"{to} {label} once", tag, [{"to": to, **edit}]))
        if sum(each.key.to == to for each in exchanges) > 1:
            found.append(Variant(f"{to} {label} the second time", tag, [{"to": to}, {"to": to, **edit}]))
    if len(firsts) > 1:
        everything = {"to": "*", "status": 500, "exit": 1, "lasting": True}
        found.append(Variant("everything fails", "status", [everything]))
    return found


def path_of(edit: Reply) -> str:
    return next(
        (path for key in ("with", "without", "including", "lengths") for path in edit.get(key, ())), ""
    )


def _failures(exchange: Exchange) -> Iterator[Edit]:
    if exchange.is_program:
        yield "exit", "exits with 1", {"exit": 1}
        yield "not-installed", "is not installed", {"failure": "not installed"}
    else:
        for status in _STATUSES:
            yield "status", f"answers {status}", {"status": status}
        for status in _STATUSES:
            page = f"<html><body><h1>{status} {HTTPStatus(status).phrase}</h1></body></html>"
            html = {"status": status, "headers": {"Content-Type": "text/html"}, "text": page}
            yield "status", f"answers {status} with HTML", html
        yield "refused", "refuses the connection", {"failure": "refused"}
    if exchange.has_timeout:  # Without one, no exception would ever come.
        yield "timeout", "times out", {"failure": "timeout"}


def _ordinary(
    exchange: Exchange, endpoint: Endpoint | None, is_mentioned: Callable[[str], bool]
) -> Iterator[Edit]:
    reply = exchange.reply
    if exchange.is_program:
        yield "no-content", "prints nothing", {"text": ""}
    elif _may_have_no_content(exchange, endpoint):
        edit: Edit = ("no-content", "answers 204 with no body", {"status": 204, "text": ""})
        # Most services answer anything else with what they hold, and an SDK knows what its own does.
        is_likely = exchange.key.to.startswith("DELETE") and not (endpoint and endpoint.is_behind_sdk)
        yield edit if is_likely else _rare(edit)
    if reply.get("mock"):
        if with_lengths(reply.get("json"), 0) != reply.get("json"):
            yield "empty", "answers with empty lists", {"lengths": {"*": 0}}
            yield "long", "answers with long lists", {"lengths": {"*": _LONG_LIST}}
    elif endpoint and endpoint.body.kind == "html":
        yield "empty", "answers with an empty page", {"text": "<html><body></body></html>"}
    elif endpoint and endpoint.is_parsed:
        for edit in edits_of(endpoint, is_mentioned):
            if edit[0] != "long" or exchange.is_program or may_be_many(exchange.key.to):
                yield edit
        yield _rare(
            ("garbled", "answers with a proxy's page", {"text": "<html><body>Sign in<br></body></html>"})
        )
    elif endpoint:
        yield "long", "gives a long text", {"size": _LONG_TEXT}
        yield from edits_of(endpoint, is_mentioned)


def _may_have_no_content(exchange: Exchange, endpoint: Endpoint | None) -> bool:
    """Code that reads fields knows that its service sends them. Code that passes a body on may not."""
    method = exchange.key.to.partition(" ")[0]
    root = endpoint.body.item if endpoint else None
    if root is None or method == "DELETE":
        return method not in ("GET", "HEAD")
    if method == "GET":  # Some services answer so in place of an empty list.
        return root.kind == "list" and not (root.item and root.item.fields)
    return method != "POST" and not root.fields


def edits_of(endpoint: Endpoint, is_mentioned: Callable[[str], bool] = lambda _: True) -> Iterator[Edit]:
    for status in endpoint.statuses[1:]:
        yield "constant", f"answers {status}", {"status": status}
    places = list(_places(endpoint.body, Place()))
    lists = [
        place
        for shape, place in places
        if (kind_at(shape, place) in ("list", "csv") and shape.least <= 1) or shape.is_iterated
        if shape.kind != "split"
    ]
    # Lists side by side are often columns of one table, so they change together.
    for owner, place in {place.owner: place for place in reversed(lists)}.items():
        empty: Edit = ("empty", f"answers with an empty {place.path or 'list'}", {"lengths": {owner: 0}})
        yield empty if is_often_empty(place, places) else _rare(empty)
    if lists or (endpoint.body.kind == "split" and endpoint.body.is_iterated):
        yield "long", "answers with long lists", {"lengths": {"*": _LONG_LIST}}
    if fuller := _fuller(places):
        yield _rare(("fuller", "answers with longer lists and texts", fuller))
    if recent := _recent(places):
        yield _rare(("fuller", "answers with dates to come", {"with": recent}))
    if any(shape.kind == "object" and shape.fields and not place.path for shape, place in places):
        yield _rare(("blank", "answers with an empty object", {"json": {}}))
    if any(shape.is_questioned and not place.path for shape, place in places):
        yield _rare(("blank", "answers with a bare number", {"json": _OTHER_NUMBER}))
    # The code may catch what a model raises for a record that is not valid.
    for path in [place.path for shape, place in places if shape.is_required and place.is_listed][:1]:
        yield _rare(("blank", f"answers without {path}", {"without": [path]}))
    paging = [(role_at(shape, place), place.path) for shape, place in places]
    cursors = [path for role, path in paging if role == "cursor"]
    flags = {path: True for role, path in paging if role == "more"}
    if cursors or flags:
        yield "next-page", "has a further page", {"including": cursors, "with": flags}
    # A record of the type "note" has its `note`.
    types = {constant for shape, _ in places for constant in shape.constants if isinstance(constant, str)}
    for shape, place in places:
        if place.path and (shape.is_read_by_user or place.is_item or is_mentioned(place.name)):
            yield from _gaps(shape, place, places, is_sure=place.name in types)
            yield from _other_values(shape, place)


def _fuller(places: Places) -> Reply:
    """Return the edit that passes each length that the code tests for."""
    edit: Reply = {}
    for shape, place in places:
        if kind_at(shape, place) == "list" and ORDINARY_LENGTH < shape.longest <= _MOST_TESTED_ITEMS:
            lengths = edit.setdefault("lengths", {})
            lengths[place.owner] = max(shape.longest, lengths.get(place.owner, 0))
        elif kind_at(shape, place) == "string" and not (shape.constants or shape.style or shape.pattern):
            # Prose is often measured only after it has been cleaned, where no spy follows.
            length = shape.longest or (_LONG_PROSE if _PROSE.search(place.name) else 0)
            if 0 < length <= _LONG_TEXT:
                edit.setdefault("with", {})[place.path] = "word " * (length // len("word") + 1)
    return edit


def _recent(places: Places) -> dict[str, str]:
    """Made-up dates are the same on every day, so code that keeps only recent records would keep none."""
    dates = {}
    for shape, place in places:
        style = shape.style or names.guess(place.name).style
        if kind_at(shape, place) == "string" and (style.startswith("date") or "%Y" in style):
            dates[place.path] = names.text(place.name, style, 0).replace(str(names.moment(0).year), _FAR_YEAR)
    return dates


def _set(tag: Tag, path: str, value: Any, words: str) -> Edit:
    return tag, f"answers with {path} {words}", {"with": {path: value}}


def _gaps(shape: Shape, place: Place, places: Places, *, is_sure: bool) -> Iterator[Edit]:
    path, role = place.path, role_at(shape, place)
    if role == "trouble":
        yield _rare(("error-body", f"answers with {path}", {"including": [path]}))
        return
    if role == "cursor":
        yield _set("last-page", path, None, "null")
        if kind_at(shape, place) == "string" and shape.style != "uri":  # A model has declared a URL.
            yield _set("last-page", path, "", "empty")
        return
    # A generated client reads even a required field with `get`, and then validates it.
    may_lack = shape.is_nullable and not is_sure
    if shape.is_optional:
        absent: Edit = ("absent", f"answers without {path}", {"without": [path]})
        yield absent if may_lack and is_often_absent(shape, place, places) else _rare(absent)
    may_be_null = may_lack and (shape.is_null_foreseen or is_often_null(shape, place, places))
    if may_be_null or is_gap_in_series(shape, place):
        yield _set("null", path, None, "null")
    elif shape.is_nullable and not shape.is_optional:
        yield _rare(_set("null", path, None, "null"))


def _other_values(shape: Shape, place: Place) -> Iterator[Edit]:
    path, role, kind = place.path, role_at(shape, place), kind_at(shape, place)
    if role in ("trouble", "cursor"):
        return
    if kind == "boolean" and role != "more":
        flip = _set("constant", path, role == "zero", "true" if role == "zero" else "false")
        # Only its name says that it is a flag. Once it holds something, the code may read it as a record.
        yield _rare(flip) if role == "zero" and shape.certainty < DECLARED else flip
    if shape.may_be_text and kind != "string":
        yield _set("constant", path, _OTHER_TEXT, "as a text")
    usual = usual_constant(shape)
    for constant in shape.constants[:_MOST_CONSTANTS]:
        if constant != usual:
            edit = _set("constant", path, constant, f"= {constant!r}")
            yield edit if shape.is_read_by_user else _rare(edit)
    invented: list[Any] = []
    if usual is not None and not shape.is_closed:
        invented.append(_OTHER_TEXT if isinstance(usual, str) else _OTHER_NUMBER)
    if kind in NUMERIC and role in _COUNTS_WITH_MORE:
        invented.append(_COUNTS_WITH_MORE[role])
    for threshold in shape.thresholds[:_MOST_CONSTANTS]:
        step = 1 if isinstance(threshold, int) else _SMALL_STEP
        invented += [each for each in (threshold + step, threshold - step) if each >= min(threshold, 0)]
    for value in dict.fromkeys(invented):
        if value not in shape.constants:
            yield _rare(_set("constant", path, value, f"= {value!r}"))


def _rare(edit: Edit) -> Edit:
    tag, label, reply = edit
    return tag, label, reply | {"rare": True}


def _places(shape: Shape, place: Place) -> Iterator[tuple[Shape, Place]]:
    """Yield every place, the outermost first."""
    queue = [(shape, place)]
    for shape, place in queue:
        if shape.kind in ("json", "xml"):
            if shape.item:
                queue.append((shape.item, inside(place) if shape.kind == "json" else place))
            continue
        if shape.kind == "html":
            continue
        yield shape, place
        if shape.kind == "split":
            place = place._replace(name=place.name or "text")
        if shape.kind in ("list", "split"):
            queue += [
                (child, place.at_index(int(key), is_positional=True))
                for key, child in shape.fields.items()
                if key.isdecimal() and not shape.is_iterated
            ]
        else:
            holder = place.at_index(0) if shape.is_iterated and not shape.item else place
            queue += [
                (child, holder.at_key(key))
                for key, child in sorted(shape.fields.items())
                if not child.is_left_out
            ]
        if shape.item:
            queue.append((shape.item, place.at_index(0)))
