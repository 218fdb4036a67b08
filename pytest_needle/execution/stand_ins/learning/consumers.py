"""Library functions that are handed a value from a reply, and need it as plain data."""

from __future__ import annotations

import enum
from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_needle.execution.stand_ins.learning.declarations import (
    declare,
)
from pytest_needle.execution.stand_ins.learning.watching import is_spy, plain
from pytest_needle.execution.stand_ins.patching import Function
from pytest_needle.execution.stand_ins.replies.knowledge import (
    USED,
)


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


HOOKS: dict[str, Callable[[Function], Function]] = {
    "pandas:DataFrame.__init__": _data_frame,
    "json:dumps": _on_plain_data,
    "httpx._client:BaseClient.build_request": _following_links,
    "httpx2._client:BaseClient.build_request": _following_links,
    "requests.sessions:Session.request": _following_links,
    "aiohttp.client:ClientSession._request": _following_links,
    "urllib.request:OpenerDirector.open": partial(_following_links, position=0),
    "urllib.request:Request.__init__": partial(_following_links, position=0),
    "enum:EnumType.__call__": partial(_enum, "value"),
    "enum:EnumType.__getitem__": partial(_enum, "name"),
}
