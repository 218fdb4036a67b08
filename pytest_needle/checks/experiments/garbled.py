"""Python's own spelling of a value, or an unfilled placeholder, in what a tool sends or answers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import parse_qsl, unquote, unquote_plus, urlsplit

from pytest_needle.checks.calls import crash
from pytest_needle.checks.evidence import named, short, spelt
from pytest_needle.checks.experiments.comparing import data_of, text_of
from pytest_needle.checks.experiments.ground import (
    WORDS,
    calls_of,
    guesses,
    oddness,
    sends,
    successes_of,
    varied,
)
from pytest_needle.checks.experiments.lab import Lab, Script
from pytest_needle.checks.experiments.purposes import Parameter, description_of, only_reads, parameters_of
from pytest_needle.model.call import Call, with_defaults
from pytest_needle.model.data import ABSENT, JSON_TEXT, get
from pytest_needle.model.effects import Program, Request
from pytest_needle.model.fault import Case, Fault
from pytest_needle.model.rule import Rule
from pytest_needle.model.trace import Trace
from pytest_needle.model.values import words_of

GARBLED = Rule(
    "garbled",
    "fuzz",
    "warning",
    "a request or an answer holds Python's spelling of an object; or a URL has an unfilled placeholder or "
    "text that was encoded twice, or has lost its base's path",
)
RULES = [GARBLED]

_MOST_SCRIPTS, _MOST_TEXTS = 2, 3
_OBJECT = re.compile(
    r"<(?:coroutine object|generator object|bound method|[\w.]+ object at 0x)[^<>]*>"
    r"|annotation=\w+ required=\w+"
)
_PYTHON_DATA = re.compile(r"\[?\{'\w+': .*\}\]?", re.DOTALL)
_PROMISES_JSON = re.compile(r"(?i)\b(?:as|returns?:?)\s+(?:an? )?(?:str: )?json")
_ADDRESS = re.compile(r" at 0x\w+")  # It differs from run to run.
_PROBE = f"{WORDS[0]} {WORDS[1]} Łódź"
_ENCODED = re.compile(f"{WORDS[0]}(?:%20|\\+){WORDS[1]}")
_FIXES = {
    "object": "await, call or list it first, or give the fields that are wanted",
    "placeholder": "put `f` before the string",
    "none": "leave it out when it is not given",
    "enum": "send its `.value`",
    "list": "join the members as the service expects, or pass them in `params=`",
    "record": "write it with `json.dumps`, or pass it in `json=`",
    "json": "give `json=` the data itself, and let it write the text",
    "not json": "its description promises JSON, so write it with `json.dumps`",
    "path": "open the file, and send what it holds",
    "bytes": "decode it first",
    "line break": "write the line break with one backslash",
    "twice": "give the client the plain text: it encodes `params=` itself",
}


def check(lab: Lab) -> Iterator[Case]:
    found: dict[object, Case] = {}
    leads = successes_of(lab, _MOST_SCRIPTS) if sends(lab.subject) else lab.leads[:_MOST_SCRIPTS]
    scripts = [[call._replace(replies=()) for call in each] for each in leads]
    scripts += ([call] for call in _probes(lab))
    # The calls of a set-up are judged in their own tools' items.
    traces = iter(lab.run([call for script in scripts for call in script]) if scripts else ())
    for script in scripts:
        for trace in list(islice(traces, len(script)))[len(script) - 1 :]:
            if any(fault.key not in found for fault in _faults(lab, script, trace)):
                again = lab.replay(script)
                for fault in _faults(lab, script, again[-1]):
                    found.setdefault(fault.key, Case(fault, calls_of(again)))
    return iter(found.values())


def _faults(lab: Lab, script: Script, trace: Trace) -> Iterator[Fault]:
    yield from recheck(lab, script, trace)
    # The search makes few calls to a wrapper, and may have sent no such text.
    if _PROBE in text_of(trace.call.arguments):
        yield from (fault for fault in crash.check(trace) if fault.exception == "UnicodeEncodeError")


def check_group(lab: Lab) -> Iterator[Case]:
    return iter(()) if sends(lab.subject) else check(lab)


def _probes(lab: Lab) -> Iterator[Call]:
    """Yield a call with only what is required, one with everything, and those with an awkward text."""
    subject = lab.subject
    if not sends(subject) or lab.needs_other_tools:
        return
    full = Call(lab.tool, subject.fullest())
    bases = [*guesses(subject)[:1], *filter(lambda call: lab.prepared.accepts(call.arguments), [full])]
    yield from bases
    for arguments in sorted(subject.successes, key=lambda each: (-len(each), oddness(each)))[:1]:
        for each in [each for each in parameters_of(subject) if each.is_free_text][:_MOST_TEXTS]:
            if call := varied(subject, Call(lab.tool, arguments), each.path, _PROBE):
                yield call


def recheck(lab: Lab, script: Script, trace: Trace) -> Iterator[Fault]:
    given = _ADDRESS.sub("", text_of([[call.arguments for call in script], [*trace.call.replies]]))
    requests = [each for each in trace.details.effects if type(each) is Request]
    for request in requests:
        for kind, text in _in_request(lab, trace.call, request):
            if text not in given:
                message = f"{spelt(trace.call)} sends `{short(text)}` in `{request.reply['to']}`"
                yield _fault(kind, message)._replace(frames=request.stack, effects=[request])
    for program in (each for each in trace.details.effects if type(each) is Program):
        for kind, text in _in_command(lab, trace.call, program):
            if text not in given:
                message = f"{spelt(trace.call)} gives `{short(text)}` to {named(program)}"
                yield _fault(kind, message)._replace(frames=program.stack, effects=[program])
    for kind, text in _in_answer(lab, trace) if trace.ending.kind in ("ok", "returned_error") else ():
        if text not in given:
            yield _fault(kind, f"{spelt(trace.call)} answers with `{short(text)}` in place of a value")


def _fault(kind: str, message: str) -> Fault:
    return Fault(GARBLED, message, variant=kind, fix=_FIXES[kind])


def _objects_in(text: str) -> Iterator[tuple[str, str]]:
    return (("object", _ADDRESS.sub("", each)) for each in _OBJECT.findall(text))


def _omitted(lab: Lab, call: Call) -> list[Parameter]:
    arguments = with_defaults(call.arguments, call.tool)
    return [each for each in parameters_of(lab.subject) if get(arguments, each.path) in (ABSENT, None)]


def _in_answer(lab: Lab, trace: Trace) -> Iterator[tuple[str, str]]:
    result = trace.details.result if trace.ending.kind == "ok" else trace.ending.text
    yield from _objects_in(text_of(result))
    if type(text := data_of(result)) is not str or not trace.ending.did_work:
        return
    is_one_line = text.count(r"\n") > 1 and not re.search(r"""[\n"']""", text)
    given = text_of([trace.call.arguments, [*trace.call.replies]])
    if is_one_line and "\\" not in given and r"\\n" in lab.subject.source:
        yield "line break", r"\n"
    if _PYTHON_DATA.fullmatch(text) and _PROMISES_JSON.search(description_of(lab.tool)):
        yield "not json", text
    if re.fullmatch(r"b'.*'", text, re.DOTALL):
        yield "bytes", text
    for each in _omitted(lab, trace.call) if " None" in text else ():
        sentence = re.search(rf"\b([a-z]+ )\{{{re.escape(each.name)}\}}", lab.subject.source)
        if sentence and f"{sentence[1]}None" in text and not only_reads(lab.tool):
            yield "none", f"{sentence[1]}None"


def _in_command(lab: Lab, call: Call, program: Program) -> Iterator[tuple[str, str]]:
    yield from _objects_in(" ".join(program.command))
    for word in program.command[1:]:
        if re.fullmatch(r"(?:--?[\w-]+=)?None", word) and _omitted(lab, call):
            yield "none", word
        elif re.fullmatch(r"(?:--?[\w-]+=)?\['.*'\]", word):
            yield "list", word


def _in_body(request: Request) -> Iterator[tuple[str, str]]:
    body = request.body.decode(errors="replace")
    data = get(body, (JSON_TEXT,))
    if body.startswith(("{'", "[{'")):
        yield "record", body
    if type(data) is str and type(get(data, (JSON_TEXT,))) is dict:
        yield "json", body
    for name, content in re.findall(r'filename="([^"]+)"\r\n(?:.+\r\n)*\r\n([^\r\n]+)\r\n--', body):
        if content.endswith(f"/{name}"):
            yield "path", f".../{name}"


def _in_request(lab: Lab, call: Call, request: Request) -> Iterator[tuple[str, str]]:
    try:
        url = urlsplit(request.url)
    except ValueError:
        return
    path, query = unquote(url.path), parse_qsl(url.query)
    address = f"{path}?{unquote_plus(url.query)}"
    whole = f"{address} {request.body.decode(errors='replace')}"
    yield from _objects_in(whole)
    yield from _in_body(request)
    yield from (("placeholder", each) for each in re.findall(r"\{[a-z_][\w.]*\}", path))
    for name, value in query:
        if "://" not in value and (twice := _ENCODED.search(value)):
            yield "twice", twice[0]
        if value.startswith("['"):
            yield "list", f"{name}={value}"
        if value.startswith(("{'", "[{'")):
            yield "record", f"{name}={value}"
    if f"{WORDS[0]}%20" in path:
        yield "twice", f"{WORDS[0]}%2520"
    arguments = with_defaults(call.arguments, call.tool)
    for each in parameters_of(lab.subject):
        value = get(arguments, each.path)
        if value is ABSENT or value is None:
            keys = (name for name, sent in query if sent == "None" and words_of(name) == words_of(each.name))
            yield from (("none", f"{name}=None") for name in keys)
            if f'"{each.name}": "None"' in whole.replace('":"', '": "'):
                yield "none", f'"{each.name}": "None"'
            if "None" in path.split("/"):
                yield "none", path
        elif type(value) is str and each.choices:
            members = re.findall(rf"\b[A-Z][a-z]\w+\.(?i:{re.escape(value)})\b", whole)
            yield from (("enum", member) for member in members)
