"""Replies in the form that a call stores: plain JSON that a person can read and write.

    to          "GET api.example.com/notes/*", "git log", or "*" for anything
    lasting     it answers every such request, not just the next one
    failure     "timeout", "refused" or "not installed"
    status, headers, exit, stderr
    json, text  the body, or a program's output

What is left out is made up. These keys edit a made-up body, at paths such as `items[].owner.name`:

    with        {path: value}
    without     [path]
    including   [path], for a field that is ordinarily left out, such as an error or a cursor
    lengths     {path of an object: how long its lists are}; the path "*" is for all outermost lists
    size        the least number of characters in a text
    padding     the length of a further field, which no code reads, in each record of a list

`variant` says how a reply differs from the ordinary one, and `rare` that it is given only to reach more code:
the real service may never answer so. `mock` marks what the user's own mock answered, which is asked again.
`{"made_up": [NAME]}` sets variables.
"""

from __future__ import annotations

import dis
import json
import re
import sys
from collections.abc import Sequence
from types import FrameType
from typing import Any, TypeAlias

from pytest_needle.source.sdks import package_of

Reply: TypeAlias = dict[str, Any]
Replies: TypeAlias = Sequence[Reply]

EDITS = ("with", "without", "including", "lengths", "size", "padding")
FIRST_ERROR_STATUS = 400
_FAILURES = ("timeout", "refused", "not installed")
_PARSERS_ERRORS = frozenset(
    ("JSONDecodeError", "ParseError", "ExpatError", "XMLSyntaxError", "ValidationError", "ContentTypeError")
)
_SLIPS = (LookupError, TypeError, AttributeError, NameError, ArithmeticError, ValueError, RecursionError)


class GoingInCircles(BaseException):
    """Ends a call that seems to wait for a reply which it is never given."""


def is_failure(reply: Reply) -> bool:
    return "failure" in reply or reply.get("status", 0) >= FIRST_ERROR_STATUS or bool(reply.get("exit"))


def is_varied(reply: Reply) -> bool:
    """Whether the reply is other than the ordinary one, and not by the doing of the user's mock."""
    return "variant" in reply or (is_failure(reply) and not reply.get("mock"))


def check(replies: Any) -> None:
    """Raise ValueError for replies that a person has written wrongly."""
    example = 'as in [{"to": "GET api.example.com/notes/*", "status": 404}]'
    if not isinstance(replies, list | tuple) or not all(isinstance(reply, dict) for reply in replies):
        raise ValueError(f"replies must be a list of dicts, {example}")
    for reply in replies:
        if reply.keys() & {"status", "exit", "failure", "json", "text"} and not isinstance(
            reply.get("to"), str
        ):
            raise ValueError(f'the reply {reply!r} needs "to", to say what it answers, {example}')
        if reply.get("failure", _FAILURES[0]) not in _FAILURES:
            raise ValueError(f"the failure in {reply!r} must be one of {', '.join(map(repr, _FAILURES))}")
        if not all(isinstance(reply.get(key, 0), int) for key in ("status", "exit")):
            raise ValueError(f"the status or exit code in {reply!r} must be a whole number")


def has_body(reply: Reply) -> bool:
    return "json" in reply or "text" in reply


def body_of(reply: Reply) -> bytes:
    text: str = json.dumps(reply["json"]) if "json" in reply else reply.get("text", "")
    return text.encode(errors="replace")


def merged(first: Reply, second: Reply) -> Reply:
    """Return a reply with the edits of both. The second wins."""
    both = first | second
    if not (first and second):
        return both
    for key in first.keys() & second.keys() & set(EDITS):
        if isinstance(first[key], dict):
            both[key] = first[key] | second[key]
        elif isinstance(first[key], list):
            both[key] = first[key] + second[key]
    return both


def passes_on(exception: BaseException, replies: Replies) -> bool:
    """Whether the exception reports a failure that we gave, as opposed to tripping over it."""
    if not any(map(is_failure, replies)):
        return False
    if isinstance(exception, BaseExceptionGroup):
        return all(passes_on(each, replies) for each in exception.exceptions)
    if any(kind.__name__ in _PARSERS_ERRORS for kind in type(exception).__mro__):
        return False
    return not isinstance(exception, _SLIPS) or raising_frame(exception) is not None


def raising_frame(exception: BaseException) -> FrameType | None:
    """Return the frame whose `raise` made the exception, unless it is the standard library's."""
    traceback = exception.__traceback__
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    if traceback is None:
        return None
    frame = traceback.tb_frame
    is_raise = dis.opname[frame.f_code.co_code[traceback.tb_lasti]] == "RAISE_VARARGS"
    return frame if is_raise and not is_standard(frame) else None


def is_standard(frame: FrameType) -> bool:
    return package_of(frame.f_globals.get("__name__")) in sys.stdlib_module_names


class Script:
    """The replies that one call lists. Each answers the first request that it fits."""

    def __init__(self, replies: Replies) -> None:
        self.left = [reply for reply in replies if "to" in reply]

    def take(self, to: str, spelt: str, mark: str) -> Reply:
        """`to` is the request's pattern, `spelt` the same without wildcards, and `mark` a digest of it."""
        if not self.left:
            return {}
        fitting = [reply for reply in self.left if reply["to"] == to]
        fitting = fitting or [reply for reply in self.left if _fits(reply, spelt)]
        if not fitting:
            return {}
        reply = next((each for each in fitting if each.get("request") == mark), fitting[0])
        if not reply.get("lasting"):
            self.left.remove(reply)
        return reply


def _fits(reply: Reply, spelt: str) -> bool:
    if reply["to"] == "*":
        return True
    if any(key in reply for key in EDITS):  # Their paths mean nothing in another endpoint's reply.
        return bool(reply["to"] == spelt)
    pattern = "[^/]*".join(map(re.escape, reply["to"].split("*")))
    return re.fullmatch(pattern + "( .*)?", spelt, re.DOTALL) is not None
