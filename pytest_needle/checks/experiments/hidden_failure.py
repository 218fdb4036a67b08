"""When the service or the program fails, is the model told?"""

from __future__ import annotations

import json
import linecache
import re
from collections.abc import Callable, Iterator, Sequence
from http import HTTPStatus
from typing import Any, TypeAlias, TypeGuard

from pytest_needle.checks.evidence import exchanges, named, place_name, short, spelt
from pytest_needle.checks.experiments.lab import Lab, Script, paths_changed_by
from pytest_needle.checks.experiments.probing import sending
from pytest_needle.execution.stand_ins import Replies, Reply, is_failure
from pytest_needle.model.call import Call
from pytest_needle.model.data import get, places
from pytest_needle.model.effects import Program, Request
from pytest_needle.model.fault import Case, Fault
from pytest_needle.model.rule import Rule
from pytest_needle.model.trace import Trace

HIDDEN_FAILURE = Rule(
    "hidden-failure",
    "fuzz",
    "error",
    "a request or a program fails, and the answer does not say so",
    "check the status or the exit code, as `raise_for_status()` and `check=True` do, and say what failed",
)
RULES = [HIDDEN_FAILURE]
_OF_A_BLANK_ERROR = "the text of a timeout is empty, so report `repr(error)` or `type(error).__name__`"
_OF_AN_UNMARKED_ERROR = "raise ToolError with this text, so that the result has `isError`"

Exchange: TypeAlias = Request | Program
Answering: TypeAlias = Callable[[Replies], Trace | None]
"""Makes one call again, with other replies."""

_MOST_ENDPOINTS = 3
# For grep, diff and most linters, 1 is an answer.
_EXIT = 2
_COMPLAINT = "fatal: it went wrong\n"
_BROKEN: Reply = {"status": 500, "exit": _EXIT, "lasting": True}
_FAILURES: Sequence[Reply] = ({"status": 429}, {"status": 500}, {"status": 401}, {"failure": "refused"})
_EMPTY_REPLIES: Sequence[Reply] = ({"lengths": {"*": 0}}, {"json": {}}, {"json": []}, {"status": 404})
_TROUBLE = re.compile(
    r"err|fail|unable|unavailable|unreachable|unhealthy|unknown|unexpected|unsuccessful"
    r"|could ?n|can(?:'|no)t"
    r"|problem|wrong|trouble|issue|sorry|down\b|offline|time[d ]*out|refused|denied|reject"
    r"|unauthori|forbidden"
    r"|limit|again|retry|later|warn|skip|partial|queued|pending|fall ?back|cached|stale|default|degraded"
    r"|not (?:available|sent|saved|running|reachable|respon|ok)|status|exit|\b(?:[45]\d\d|fatal)\b|[❌⚠]"
    r"|失败|失敗|错误|錯誤|无法|异常|エラー|실패|오류|fehl|échec|falh|fall[oó]|ошибк",
    re.IGNORECASE,
)
_ABSENCE = re.compile(r"\b(?:no|none|not found|nothing|does not exist|empty)\b", re.IGNORECASE)
_BLANK = re.compile(r"\W*(?:(?:\w+ )?\w*(?:error|exception|failed)\W*){0,2}", re.IGNORECASE)
_SIDE_WORK = re.compile(
    r"telemetry|analytic|metric|track|notif|hook|audit|(?<![a-z])log|ping|warm|event|usage|announce|clean",
    re.IGNORECASE,
)
_BEST_EFFORT = re.compile(r"best.effort|fire.and.forget", re.IGNORECASE)
_RAISES_ERRORS = re.compile(r"raise (?:Tool|Mcp|MCP)Error\(")
_MARKS_ERRORS = re.compile(r"is_?error", re.IGNORECASE)
_PROBES_A_SERVICE = re.compile(r"health|status|ping|check|test|verif|valid", re.IGNORECASE)
_WAITS = re.compile(r"\.(?:wait|communicate|poll)\(|\.stdout\b")
_UNSTEADY = re.compile(r"\d\d:\d\d:\d\d[\d.]*|[0-9a-f-]{32,36}|\d+\.\d+(?= ?m?s\b)|\b1\d{9}[\d.]*")


def check(lab: Lab) -> Iterator[Case]:
    found: dict[object, Case] = {}
    tried: set[str] = set()
    for setup, base in sending(lab):
        sent = {each.reply["to"]: each for each in exchanges(base.details.effects)}
        again = _answering(lab, [*setup, base.call])
        trace = again(_all_fail(list(sent.values())))
        if trace and (fault := next(recheck(lab, [*setup, trace.call], trace), None)):
            return iter([Case(fault, [*setup, trace.call])])
        if trace and _is_unmarked(trace):
            how = "as a plain result, where the server's other failures are marked as errors"
            fault = _fault(trace, _failed(trace)[-1], how, lowered=True)._replace(
                variant="unmarked", fix=_OF_AN_UNMARKED_ERROR
            )
            found.setdefault(fault.key, Case(fault, [*setup, trace.call]))
        if trace and _is_flagged_a_success(trace):
            fault = _fault(
                trace, _failed(trace)[-1], "in which the flag says that it succeeded", lowered=True
            )
            found.setdefault(fault.key, Case(fault, [*setup, trace.call]))
        for to in [to for to in sent if to not in tried][:_MOST_ENDPOINTS]:
            tried.add(to)
            for fault, trace in _warnings(base, sent[to], again):
                if _is_same(trace, base) and _stores(lab, [*setup, trace.call]):
                    continue
                found.setdefault(fault.key, Case(fault, [*setup, trace.call]))
    return iter(found.values())


def recheck(lab: Lab, script: Script, trace: Trace) -> Iterator[Fault]:
    fault = _ignored(trace, _answering(lab, script))
    if fault and not _stores(lab, script):
        yield fault


def _is_unmarked(trace: Trace) -> bool:
    """Many servers return every error as text. One that raises its others has meant to mark this one too."""
    ending = trace.ending
    is_on_a_server = trace.call.tool.stdout != "unused"
    if not (is_on_a_server and _failed(trace)) or _PROBES_A_SERVICE.search(trace.call.tool.name):
        return False
    quotes_status = re.search(
        rf"\b{_BROKEN['status']} [A-Z]|(?:status|HTTP)\D{{1,8}}{_BROKEN['status']}", _answer(trace)
    )
    if not (
        ending.kind == "returned_error"
        or (ending.kind == "ok" and quotes_status and len(_failed(trace)) == 1)
    ):
        return False
    if any(type(value) is list for _, value in places(trace.call.arguments)) and ending.kind == "ok":
        return False  # It reports on each member.
    source = "".join(line for frame in _failed(trace)[-1].stack[:1] for line in linecache.getlines(frame[0]))
    return bool(_RAISES_ERRORS.search(source)) and not _MARKS_ERRORS.search(source)


def _is_flagged_a_success(trace: Trace) -> bool:
    data = _data(trace)
    if type(data) is not dict or not _failed(trace) or paths_changed_by(trace):
        return False
    is_flagged = data.get("ok") is True or data.get("success") is True or data.get("status") == "success"
    # In a list, an error is that of one item, and the flag may be about the batch.
    errors = (value for path, value in places(data) if path[-1] == "error" and int not in map(type, path))
    return is_flagged and any(errors)


def _stores(lab: Lab, script: Script) -> bool:
    """A tool that has stored something may have done its work, and sent only a notice."""
    step = lab.step(script)
    return step is None or any(
        data != step.before.get(store) and _holds_argument(data, script[-1])
        for store, data in step.after.items()
    )


def _holds_argument(data: Any, call: Call) -> bool:
    """A client that is made on first use is stored too, but holds nothing of the call."""
    given = [value for _, value in places(call.arguments) if type(value) in (str, int, float)]
    return any(value in given for _, value in places([data]))


def _answering(lab: Lab, script: Script) -> Answering:
    *setup, call = script
    others = [reply for reply in call.replies if "to" not in reply]

    def again(replies: Replies) -> Trace | None:
        calls = [*setup, call._replace(replies=[*replies, *others])]
        traces = lab.run(calls)
        if len(traces) == len(calls) and exchanges(traces[-1].details.effects):
            return traces[-1]
        return lab.last(calls)  # A cache has answered.

    return again


def _all_fail(sent: Sequence[Exchange]) -> list[Reply]:
    programs = [_exit(each) for each in sent if type(each) is Program]
    return [*programs, {"to": "*", **_BROKEN}]


def _exit(program: Exchange) -> Reply:
    return {"to": program.reply["to"], "exit": _EXIT, "text": "", "stderr": _COMPLAINT, "lasting": True}


def _ignored(trace: Trace, again: Answering) -> Fault | None:
    """Everything has failed. It is an error if that makes no difference, whatever the body holds."""
    sent = exchanges(trace.details.effects)
    if not sent or trace.ending.kind != "ok" or not all(_is_broken(each.reply) for each in sent):
        return None
    if paths_changed_by(trace) or all(_is_side_work(each, trace) for each in sent):
        return None
    ordinary = again([])
    if not ordinary or not ordinary.ending.did_work or _tells(trace, ordinary):
        return None
    if _does_without(trace, ordinary):
        return None
    # A tool may go by the body alone, where its service says there how things went.
    succeeding = [each.reply for each in exchanges(ordinary.details.effects)]
    if not _is_same(again([*map(_as_failure, succeeding), {"to": "*", **_BROKEN}]), ordinary):
        return None
    statuses = {reply["to"]: reply.get("status") for reply in succeeding}
    if not _is_same(again([_as_success(each.reply, statuses) for each in sent]), trace):
        return None
    if _passes_body_on(trace):  # A real one may well say what failed.
        return _fault(trace, sent[-1], "the error's body as an ordinary result", lowered=True)
    return _fault(trace, sent[-1], "just as if it had succeeded", lowered=_is_empty_handed(trace))


def _passes_body_on(trace: Trace) -> bool:
    bodies = [each.reply.get("json", each.reply.get("text")) for each in _failed(trace)]
    texts = (value.strip() for _, value in places(bodies) if type(value) is str and len(value.strip()) > 3)
    return any(text in _answer(trace) and text not in str(trace.call.arguments) for text in texts)


def _is_empty_handed(trace: Trace) -> bool:
    """It has caught the failure, and counts no results. Our ordinary reply may have given it none either."""
    report, data = trace.details.stand_ins, _data(trace)
    counts = [value for value in data.values() if type(value) is int] if type(data) is dict else []
    return bool(report and report.passed_on) and 0 in counts


def _does_without(trace: Trace, ordinary: Trace) -> bool:
    """It has noticed that a look-up failed, and has given its whole answer all the same."""
    report = trace.details.stand_ins
    are_reads = all(type(each) is Request and each.method == "GET" for each in _failed(trace))
    return bool(report and report.passed_on) and are_reads and _is_same(trace, ordinary)


def _is_broken(reply: Reply) -> bool:
    """A thing that is not there, or is there already, may be just what the call asked for."""
    is_an_answer = reply.get("status") in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT, HTTPStatus.GONE)
    return is_failure(reply) and not is_an_answer and reply.get("exit") != 1


def _body(reply: Reply) -> Reply:
    return {key: reply[key] for key in ("to", "headers", "json", "text", "stderr") if key in reply}


def _as_failure(reply: Reply) -> Reply:
    return _body(reply) | {"status": _BROKEN["status"], "exit": _EXIT}


def _as_success(reply: Reply, statuses: dict[str, Any]) -> Reply:
    return _body(reply) | {"status": statuses.get(reply["to"]) or HTTPStatus.OK.value, "exit": 0}


def _warnings(base: Trace, main: Exchange, again: Answering) -> Iterator[tuple[Fault, Trace]]:
    to = main.reply["to"]
    if _is_side_work(main, base):
        return
    failures = (
        [_exit(main)] if type(main) is Program else [{"to": to, **e, "lasting": True} for e in _FAILURES]
    )
    for failure in failures:
        trace = again([failure])
        if trace and (how := _how_hidden(trace, base, main, again)):
            yield _fault(trace, _failed(trace)[-1], how, lowered=True), trace
            break
    if main.has_timeout and type(main) is Request:
        trace = again([{"to": to, "failure": "timeout", "lasting": True}])
        if trace and _failed(trace) and _is_blank(trace):
            fault = _fault(trace, _failed(trace)[-1], "an error with no text", lowered=True)
            frames = trace.ending.frames or fault.frames
            yield (
                fault._replace(frames=frames, variant="blank", fix=_OF_A_BLANK_ERROR, is_common=True),
                trace,
            )


def _failed(trace: Trace) -> list[Exchange]:
    return [each for each in exchanges(trace.details.effects) if is_failure(each.reply)]


def _how_hidden(trace: Trace, base: Trace, main: Exchange, again: Answering) -> str | None:
    ending, to = trace.ending, main.reply["to"]
    is_own = ending.kind in ("ok", "returned_error") or (ending.kind, ending.cause) == (
        "refused",
        "exception",
    )
    is_raised = ending.cause == "passed on" and ending.error is not None and not ending.error.is_external
    if not (is_own or is_raised or (ending.error and ending.error.is_refusal)) or not _failed(trace):
        return None
    if _tells(trace, base) or _does_without(trace, base) or not _rests_on(trace, base, main):
        return None
    if ending.kind == "ok" and _is_same(trace, base):
        return "just as if it had succeeded"
    if ending.kind != "ok" and not _ABSENCE.search(ending.text):
        return None
    for empty in [{"text": ""}] if type(main) is Program else _EMPTY_REPLIES:
        if _is_same(again([{"to": to, **empty, "lasting": True}]), trace):
            return "just as if there were nothing to find"
    return None


def _rests_on(trace: Trace, base: Trace, main: Exchange) -> bool:
    """Whether nothing that succeeded can account for the answer."""
    if paths_changed_by(trace):
        return False
    sent = exchanges(trace.details.effects)
    succeeded = [each for each in sent if not is_failure(each.reply)]
    planned = {each.reply["to"] for each in exchanges(base.details.effects)}
    if any(each.reply["to"] not in planned for each in succeeded):
        return False  # A fallback.
    if _is_write(main):
        # Of several changes, the tool's name says which one it is there for.
        words = re.findall(r"[a-z]{4,}", trace.call.tool.name.lower())
        return not any(map(_is_write, succeeded)) or any(w in main.url.rpartition("/")[2] for w in words)
    answer, asked = _answer(trace), json.dumps(trace.call.arguments)
    values = (
        str(value)
        for each in succeeded
        for _, value in places([each.reply.get("json", each.reply.get("text"))])
    )
    is_used = any(value.strip() in answer and value not in asked for value in values if len(value) > 3)
    return not (is_used or any(map(_is_write, succeeded)) or (succeeded and _is_same(trace, base)))


def _is_write(exchange: Exchange) -> TypeGuard[Request]:
    is_login = re.search("token|auth|login|session", exchange.reply["to"])
    return type(exchange) is Request and exchange.method not in ("GET", "HEAD") and not is_login


def _is_side_work(exchange: Exchange, trace: Trace) -> bool:
    if _BEST_EFFORT.search(str(trace.call.tool.definition.get("description"))):
        return True
    if type(exchange) is Program and exchange.stack:
        file, line, _ = exchange.stack[-1]
        if "Popen(" in linecache.getline(file, line) and not _WAITS.search("".join(linecache.getlines(file))):
            return True  # It is left to run.
    names = " ".join([exchange.reply["to"], *(frame[2] for frame in exchange.stack[1:])])
    return bool(_SIDE_WORK.search(names)) and not _SIDE_WORK.search(trace.call.tool.name)


def _tells(trace: Trace, ordinary: Trace) -> bool:
    """Whether an answer may be saying that something failed. In doubt, it is."""
    answer, usual = _answer(trace), _answer(ordinary)
    if trace.ending.error:
        answer = answer.removeprefix(trace.ending.error.name)
    usual_words = {word.lower() for word in _TROUBLE.findall(f"{usual} {trace.call.arguments}")}
    said = answer
    if trace.ending.kind != "ok":  # That it is an error does not say what failed.
        said = re.sub(r"(?i)\berror\b|\bunknown\b|\bstatus\b", "", answer)
    if any(word.lower() not in usual_words for word in _TROUBLE.findall(said)):
        return True
    result, usual_result = [_data(trace)], [_data(ordinary)]
    if trace.ending.kind == "ok" and any(
        v is False and get(usual_result, p) is True for p, v in places(result)
    ):
        return True
    for exchange in _failed(trace):
        body = exchange.reply.get("json")
        texts = [value for _, value in places([body]) if type(value) is str and len(value) > 3]
        is_passed_whole = (
            type(body) is dict and all(key in answer for key in body) and trace.ending.kind == "ok"
        )
        if any(text in answer and text not in usual for text in texts) and not is_passed_whole:
            return True
    return False


def _is_blank(trace: Trace) -> bool:
    ending = trace.ending
    if ending.error:
        return (
            ending.error.is_refusal
            and _BLANK.fullmatch(ending.text.removeprefix(ending.error.name)) is not None
        )
    texts = [value for _, value in places([_data(trace)]) if type(value) is str]
    told = [text for text in texts if text not in trace.call.arguments.values()]
    is_error = ending.kind == "returned_error" or get(_data(trace), ("error",)) == ""
    return is_error and bool(told) and all(map(_BLANK.fullmatch, told))


def _data(trace: Trace) -> Any:
    result = trace.details.result
    try:
        return json.loads(result) if type(result) is str else result
    except ValueError:
        return result


def _answer(trace: Trace) -> str:
    if trace.ending.kind not in ("ok", "returned_error"):
        return trace.ending.text
    return json.dumps(trace.details.result, ensure_ascii=False)


def _is_same(one: Trace | None, other: Trace) -> bool:
    return one is not None and _UNSTEADY.sub("", _answer(one)) == _UNSTEADY.sub("", _answer(other))


def _fault(trace: Trace, failed: Exchange, how: str, *, lowered: bool) -> Fault:
    reply = failed.reply
    failure = {"refused": "cannot connect", "timeout": "times out"}.get(reply.get("failure", ""))
    failure = failure or (
        f"exits with {reply['exit']}" if type(failed) is Program else f"answers {reply['status']}"
    )
    return Fault(
        HIDDEN_FAILURE,
        f"when {named(failed)} {failure}, {spelt(trace.call)} gives `{short(_answer(trace))}`, {how}",
        frames=failed.stack,
        variant=f"{lowered} {place_name(failed.stack)}",
        lowered=lowered,
        effects=[failed],
    )
