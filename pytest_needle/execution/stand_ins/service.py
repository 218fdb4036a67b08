"""The one service behind every client: it picks each request's reply, and keeps the log."""

from __future__ import annotations

import asyncio
import json
import os
import re
import threading
from collections.abc import Hashable, Sequence
from copy import deepcopy
from functools import lru_cache
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit
from zlib import crc32

from pytest_needle.execution.stand_ins import addresses
from pytest_needle.execution.stand_ins.learning.envelope import read_envelope
from pytest_needle.execution.stand_ins.learning.study import Study
from pytest_needle.execution.stand_ins.origins import Origins
from pytest_needle.execution.stand_ins.replies.forms import (
    FIRST_ERROR_STATUS,
    GoingInCircles,
    Replies,
    Reply,
    Script,
    body_of,
    has_body,
    is_failure,
    merged,
)
from pytest_needle.execution.stand_ins.replies.knowledge import (
    DECLARED,
    Endpoint,
    Exchange,
    Key,
    Kind,
    Knowledge,
    Shape,
)
from pytest_needle.execution.stand_ins.replies.making import Maker, with_lengths
from pytest_needle.execution.stand_ins.turns import Answer, Call, Headers, Started, Turn
from pytest_needle.isolation import Policy
from pytest_needle.isolation.policy import host_and_port
from pytest_needle.model.effects import Effect, Program, Request, Stack
from pytest_needle.source.ownership import UserCode

_CONTENT_TYPES = {"xml": "application/xml", "html": "text/html", "csv": "text/csv"}
_OK = HTTPStatus.OK.value
_BODILESS = (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED)
_RETRIED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
# A loop that retries for ever must be stopped as a hang, and not run out of memory first.
_MOST_LOGGED = 1000
_OF_ERRORS = re.compile(r"err|message|msg|detail|code|status|reason|^ok$|success", re.IGNORECASE)
_MOST_REQUESTS = 450
_MOST_PAGES = 20
_MOST_RECURSIONS = 2


class Service:
    def __init__(
        self,
        knowledge: Knowledge,
        code: UserCode,
        vocabulary: addresses.Vocabulary,
        policy: Policy,
        seed: str,
    ) -> None:
        self._knowledge = knowledge
        self._code = code
        self.origins = Origins(code, self._keep_watching)
        self._vocabulary = vocabulary
        self._seed = seed
        self.hosts = [host_and_port(name) for name in policy.allowed("host")]
        self.allows_sockets = bool(policy.allowed("socket"))
        self._programs = {os.path.basename(name) for name in policy.allowed("program")}
        self.effects: list[Effect] = []
        self.new_lines: Sequence[Hashable] = ()
        self.replies: Replies = ()
        self.study: Study | None = None
        self.current: Call | None = None
        self.deadlines: list[asyncio.TimerHandle] = []
        """The timers of the timeout scopes that this call has entered."""

    @property
    def call(self) -> Call:
        if self.current is None:  # Made late, so that a call which sends nothing pays nothing.
            self.current = Call(Script(self.replies), len(self.new_lines))
        return self.current

    def _keep_watching(self) -> None:
        """A study watches the thread that makes a request, and this one will read the reply."""
        if self.study:
            self.study.start()

    def is_real_host(self, host: str, port: int | None) -> bool:
        if not self.hosts:
            return False
        name = host.strip("[]").lower().rstrip(".")
        return any(name == allowed and only in (None, port) for allowed, only in self.hosts)

    def is_real_program(self, name: str) -> bool:
        return os.path.basename(name) in self._programs

    def has_deadline(self) -> bool:
        return any(not timer.cancelled() for timer in self.deadlines)

    def request_turn(self, method: str, url: str) -> Turn:
        stack, callers, sdk = self.origins.current()
        parts = urlsplit(url)
        to = self._vocabulary.address(method, parts, callers, stack)
        turn = self._turn(method, url, to, f"{method} {addresses.host_of(parts)}{parts.path}", stack)
        turn.sdk = sdk
        return turn

    def program_turn(self, words: Sequence[str]) -> Turn:
        line = " ".join([os.path.basename(words[0]), *words[1:]]) if words else ""
        return self._turn("", line, self._vocabulary.command(words), line, self.origins.current().stack)

    def _turn(self, method: str, url: str, to: str, spelt: str, stack: Stack) -> Turn:
        mark = f"{crc32(url.encode(errors='replace')):08x}"
        listed = self.call.script.take(to, spelt, mark)
        is_on_loop = asyncio._get_running_loop() is not None
        return Turn(method, url, to, _site(stack), stack, mark, listed, is_on_loop)

    def answer(
        self, turn: Turn, headers: Headers, body: bytes, *, has_timeout: bool, is_blocking: bool
    ) -> Answer:
        listed = turn.listed
        key = Key(turn.site, turn.to, listed.get("status", 0) >= FIRST_ERROR_STATUS)
        if turn.to in self.call.lasting and listed.get("lasting"):
            reply = self.call.lasting[turn.to]
        elif "failure" in listed:
            reply = {"to": turn.to, "failure": listed["failure"]}
        else:
            reply = self._response(turn, key, headers, body)
        self._log_request(turn, key, headers, body, reply, has_timeout, is_blocking)
        if "failure" in reply:
            return Answer(reply["failure"], 0, [], b"")
        content = body_of(reply)
        given = {"content-type": "application/json" if "json" in reply else "text/plain; charset=utf-8"}
        for name, value in reply.get("headers", {}).items():
            given[name.lower()] = str(value)
        given["content-length"] = str(len(content))
        return Answer("", reply["status"], list(given.items()), b"" if turn.method == "HEAD" else content)

    def relay(
        self,
        turn: Turn,
        headers: Headers,
        body: bytes,
        mocked: Answer,
        *,
        has_timeout: bool,
        is_blocking: bool,
    ) -> bytes | None:
        """Log what the user's mock answered. Return another body if the call lists an edit."""
        reply: Reply = {"to": turn.to, "status": mocked.status, "mock": True}
        try:
            reply["json"] = json.loads(mocked.body)
        except ValueError:
            reply["text"] = mocked.body.decode(errors="replace")
        if mocked.failure:
            reply = {"to": turn.to, "failure": mocked.failure, "mock": True}
        length = turn.listed.get("lengths", {}).get("*")
        is_edited = length is not None and "json" in reply
        if is_edited:
            reply = {"to": turn.to, "status": mocked.status, "json": with_lengths(reply["json"], length)}
        self._log_request(turn, Key(0, turn.to, False), headers, body, reply, has_timeout, is_blocking)
        return body_of(reply) if is_edited else None

    def _log_request(
        self, turn: Turn, key: Key, headers: Headers, body: bytes, reply: Reply, timed: bool, blocking: bool
    ) -> None:
        blocks_loop = blocking and turn.is_on_loop
        timed = timed or (not blocks_loop and self.has_deadline())  # A blocked loop runs no timer.
        if self._log(turn, Exchange(key, reply, False, timed)):
            self.effects.append(
                Request(turn.method, turn.url, headers, body, reply, timed, blocks_loop, turn.stack, turn.sdk)
            )

    def _log(self, turn: Turn, exchange: Exchange) -> bool:
        call = self.call
        for note in ("variant", "rare"):
            if note in turn.listed:
                exchange.reply[note] = turn.listed[note]
        if turn.listed.get("lasting"):
            exchange.reply["lasting"] = True
            call.lasting[turn.to] = exchange.reply
        if len(call.exchanges) >= _MOST_LOGGED:
            return False
        call.exchanges.append(exchange)
        call.marks.append((threading.get_ident(), turn.mark))
        return True

    def _response(self, turn: Turn, key: Key, headers: Headers, body: bytes) -> Reply:
        listed = turn.listed
        if has_body(listed):
            given: Reply = {name: listed[name] for name in ("headers", "json", "text") if name in listed}
            return {"to": turn.to, "status": listed.get("status", _OK), **given}
        endpoint = self._endpoint(turn, key, "json")
        edits = merged(endpoint.habit, listed)
        status = edits.get("status") or next(iter(endpoint.statuses), _OK)
        reply: Reply = {"to": turn.to, "status": status}
        is_unlearnt = not (key.is_error or self.study or self._knowledge.endpoint_like(key))
        if is_unlearnt and "variant" not in listed and any("variant" in each for each in self.replies):
            reply["rare"] = True  # If the tool trips, this guess is the likelier cause.
        extra = dict(endpoint.headers)
        if status in _RETRIED:
            extra["retry-after"] = "1"
        content: Reply = {"text": ""}
        if status not in _BODILESS:
            url = urlsplit(turn.url)
            sent = addresses.values_sent(url, turn.to, body)
            content = self._body(turn, key, endpoint, edits, sent, url.path)
            if self.study and not endpoint.is_parsed:
                accepts = next((value for name, value in headers if name.lower() == "accept"), "")
                # Lines of JSON are tried first, and events if the code did not parse those.
                endpoint.is_events = endpoint.is_events or (
                    endpoint.may_stream and key in self._knowledge.studied
                )
                endpoint.may_stream = accepts == "text/event-stream" or sent.get("stream") is True
        if endpoint.is_events and "json" in content:
            content = {"text": f"data: {json.dumps(content['json'])}\n\ndata: [DONE]\n\n"}
            extra["content-type"] = "text/event-stream"
        elif endpoint.body.kind in _CONTENT_TYPES:
            extra["content-type"] = _CONTENT_TYPES[endpoint.body.kind]
        if extra := extra | listed.get("headers", {}):
            reply["headers"] = extra
        return reply | content

    def _endpoint(self, turn: Turn, key: Key, kind: Kind) -> Endpoint:
        endpoints = self._knowledge.endpoints
        if key in endpoints:
            return endpoints[key]
        if self.study and (alias := self._knowledge.alias_of(key)):
            endpoints[key] = self.study.endpoints[key] = deepcopy(endpoints[alias])
            return endpoints[key]
        if self.study:
            endpoint = endpoints[key] = self.study.endpoints[key] = Endpoint(Shape(kind))
            if turn.method:
                read_envelope(endpoint, turn.method, turn.stack, self._code)
            if key.is_error:
                _set_apart(endpoint, self._knowledge.endpoint_like(key._replace(is_error=False)))
            return endpoint
        # Until it is studied, what other lines read at the same address is the best guess.
        same_address = (each for known, each in endpoints.items() if known._replace(site=key.site) == key)
        return self._knowledge.endpoint_like(key) or next(same_address, None) or Endpoint(Shape(kind))

    def _body(
        self, turn: Turn, key: Key, endpoint: Endpoint, edits: Reply, sent: dict[str, Any], path: str
    ) -> Reply:
        call = self.call
        repeats = call.repeats[key, path] = call.repeats.get((key, path), 0) + 1
        is_lost = repeats > 2 * _MOST_PAGES and (self.study or not self._knowledge.knows(key))
        if is_lost or sum(call.repeats.values()) > _MOST_REQUESTS:
            raise GoingInCircles(f"it asked for {turn.to} again and again")
        first = call.first_sent.setdefault(key, sent)
        is_past_end = (
            (first is not sent and addresses.is_later_page(first, sent))
            or repeats > _MOST_PAGES
            or len(turn.stack) - len(set(turn.stack)) >= _MOST_RECURSIONS
        )
        url = turn.url.partition("#")[0]
        maker = Maker(
            f"{self._seed} {turn.method} {url} {sent}",
            url,
            sent,
            edits,
            is_error=key.is_error,
            is_past_end=is_past_end,
        )
        content = maker.body(endpoint.body)
        if "size" in edits and "json" in content:
            content = maker.body(Shape("string"))
        if self.study:
            self.study.offer(key, endpoint, maker, body_of(content).decode(), turn.sdk)
        return content

    def run(self, turn: Turn, command: Sequence[str], *, is_shell: bool) -> Started:
        listed = turn.listed
        key = Key(turn.site, turn.to, False)
        reply: Reply = {"to": turn.to}
        if "failure" in listed:
            reply["failure"] = listed["failure"]
        elif has_body(listed) or is_failure(listed):
            given: Reply = {name: listed[name] for name in ("json", "text", "stderr") if name in listed}
            reply |= {"exit": listed.get("exit", 0), **given}
            if reply["exit"] and not given:
                reply |= {"text": "", "stderr": f"{turn.to}: failed\n"}
        else:
            endpoint = self._endpoint(turn, key, "string")
            sent = {f"/{number}": word for number, word in enumerate(command)}
            reply |= {"exit": 0, **self._body(turn, key, endpoint, merged(endpoint.habit, listed), sent, "")}
            if reply.get("text"):
                reply["text"] += "\n"
        effect = Program(tuple(command), is_shell, b"", reply, False, False, turn.stack)
        if self._log(turn, Exchange(key, reply, True, False)):
            self.effects.append(effect)
        return Started(self.effects, self.call, effect)

    def is_missing(self, program: str) -> bool:
        """Whether the call lists this program as not installed. It notes that, for the replay."""
        for reply in self.call.script.left:
            if reply.get("failure") == "not installed" and reply["to"].split()[0] in (program, "*"):
                missing = {**reply, "lasting": True}
                self.call.exchanges.append(Exchange(Key(0, reply["to"], False), missing, True, False))
                self.call.marks.append((threading.get_ident(), ""))
                return True
        return False

    def replies_given(self) -> list[Reply]:
        call = self.call
        if len(call.exchanges) == 1:
            return [call.exchanges[0].reply]
        replies: list[Reply] = []
        is_threaded = len({thread for thread, _ in call.marks}) > 1
        for (_, reply, _, _), (_, mark) in zip(call.exchanges, call.marks, strict=False):
            if not reply.get("lasting"):
                # Threads may make their requests in another order next time.
                replies.append(reply | {"request": mark} if is_threaded else reply)
            elif reply not in replies:
                replies.append(reply)
        return replies


@lru_cache(maxsize=1024)
def _site(stack: Stack) -> int:
    lines = sorted({(os.path.basename(file), line) for file, line, _ in stack})
    return crc32(repr(lines).encode())


def _set_apart(error: Endpoint, ordinary: Endpoint | None) -> None:
    """Keep an error's body from learning to look like a success to code that does not check the status."""
    error.body.item = Shape("object", DECLARED, {"message": Shape()})
    if ordinary and ordinary.body.item:
        error.habit = {"without": [key for key in ordinary.body.item.fields if not _OF_ERRORS.search(key)]}
