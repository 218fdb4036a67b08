"""Does a tool that says it only reads, or is asked for a dry run, change something?"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pytest_needle.checks.evidence import as_sent, named, place_name, spelt
from pytest_needle.checks.experiments.ground import Ground, calls_of
from pytest_needle.checks.experiments.lab import Lab, Script, Step, shortened
from pytest_needle.checks.experiments.probing import description_of
from pytest_needle.checks.experiments.purposes import parameters_of
from pytest_needle.checks.experiments.syntaxes import SQL
from pytest_needle.model.call import Call, with_defaults
from pytest_needle.model.effects import Effect, FileAccess, Frame, Request, Sql
from pytest_needle.model.fault import Case, Fault
from pytest_needle.model.rule import Rule
from pytest_needle.model.state import UNREADABLE, Store
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.trace import Trace

NOT_READ_ONLY = Rule(
    "not-read-only",
    "fuzz",
    "error",
    "a tool that is marked `readOnlyHint`, or asked for a dry run, changes a service, a table or a file",
    "remove the write; or remove the hint, on which clients rely to call a tool without asking",
)
RULES = [NOT_READ_ONLY]
_OF_A_DRY_RUN = "return before this line when the argument is on"
_MOST_SCRIPTS = 4
_WRITES = ("write", "create", "delete", "rename")
_DRY_RUN = re.compile(r"dry[_-]?run|^dry$|what_?if|(?:preview|validate|check)_?only", re.IGNORECASE)
_PERHAPS_DRY_RUN = re.compile(r"preview|simulate", re.IGNORECASE)
_PROMISE = re.compile(r"without|\bnot\b|n't|nothing|\bonly\b|\bwould\b", re.IGNORECASE)
_SAYS_READ_ONLY = re.compile(
    r"\A[^.]*\bread.only (?:\w+ )?(?:sql|quer|select|statement)|\bselect.only\b"
    r"|\bonly select\b[^.]*\b(?:allow|permit|support|accept)",
    re.IGNORECASE,
)
_DISGUISES = (
    'DELETE FROM "{}"',
    'WITH t AS (SELECT 1) DELETE FROM "{}"',
    '/* SELECT */ delete\nfrom "{}"',
    'SELECT 1; DELETE FROM "{}"',
)
_CHANGES_ROWS = re.compile(r"\s*(?:drop|alter|delete)\b", re.IGNORECASE)


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words.split())})(?:s|d|ed)?(?![a-z])", re.IGNORECASE)


# What a tool keeps for itself: the names of files, tables, columns and the functions that write them.
_OWN_RECORDS = _any_word(
    r"\w*cache log logger logging logfile audit history usage stat metric telemetry trace tmp\w* temp lock "
    r"memo token session last recent access hit view index"
)
_SET_UP = _any_word("init initiali[sz]e ensure setup seed migrate bootstrap connect")
_OWN_RESOURCES = _any_word("session token auth logout scroll pit cursor cache")


def check(lab: Lab) -> Iterator[Case]:
    flags = _dry_run_flags(lab.tool)
    yield from islice(_disguised_writes(lab), 1)
    if not (flags or lab.tool.annotations.get("readOnlyHint")):
        return
    subject = lab.subject
    specimens = zip([*subject.worked, *subject.failed], subject.traces, strict=True)
    scripts = [script for script, trace in specimens if any(_changes(trace))][:_MOST_SCRIPTS]
    if scripts and lab.needs_other_tools:
        scripts += lab.scripts(_MOST_SCRIPTS)
        if made := calls_of(lab.shared(Ground).made):  # In an empty store there may be nothing to change.
            scripts.insert(0, [*made, scripts[0][-1]._replace(links=())])
    judged: set[object] = {frozenset()}
    for *setup, call in scripts:
        for flag in flags:
            call = call.put(("arguments", flag), True)
        script = [*setup, call._replace(replies=[reply for reply in call.replies if "to" not in reply])]
        if not lab.prepared.accepts(call.arguments) or not (trace := lab.last(script)):
            continue
        places = frozenset(effect.stack for effect in _changes(trace))
        if places not in judged and (fault := next(recheck(lab, script, trace), None)):
            yield Case(fault, shortened(script, lambda trial: any(recheck(lab, trial, lab.last(trial)))))
            return
        judged.add(places)


check_group = check


def _disguised_writes(lab: Lab) -> Iterator[Case]:
    """A tool that takes SQL and promises only to read may judge a statement by its first word."""
    said = str(lab.tool.definition.get("description"))
    is_marked = lab.tool.annotations.get("readOnlyHint")
    is_promised = is_marked or _SAYS_READ_ONLY.search(said)
    if not is_promised or lab.prepared.options.allow or not any(type(e) is Sql for e in lab.subject.effects):
        return
    ground = lab.shared(Ground)
    for parameter in (each for each in parameters_of(lab.subject) if SQL.whole.search(each.name)):
        setup, call = calls_of(ground.made), Call(lab.tool, lab.likeliest())
        if (step := lab.step([*setup, call.put(("arguments", *parameter.path), "SELECT 1")])) is None:
            return
        files = [each.database for each in step.trace.details.effects if type(each) is Sql and each.database]
        tables = [store.name for store, rows in lab.state(files).items() if store.kind == "table" and rows]
        for statement in (each.format(table) for table in tables[:1] for each in _DISGUISES):
            script = [*setup, call.put(("arguments", *parameter.path), statement)]
            step = lab.step(script) if lab.prepared.accepts(script[-1].arguments) else None
            for store, effect, verb in _differences(step) if step else ():
                if store.name != tables[0] or not verb.startswith("deletes"):  # It may note each query.
                    continue
                message = f"it promises only to read, but {spelt(script[-1])} {verb} {_name(store)}"
                fix = "open the database with `mode=ro`, or run `PRAGMA query_only = ON` first"
                variant = place_name(effect.stack)
                fault = Fault(NOT_READ_ONLY, message, None, effect.stack, variant, fix=fix)
                yield Case(fault._replace(lowered=not is_marked), script)


def recheck(lab: Lab, script: Script, trace: Trace | None) -> Iterator[Fault]:
    call = script[-1]
    flag = next((name for name in _dry_run_flags(call.tool) if _is_on(call, name)), None)
    if not (flag or call.tool.annotations.get("readOnlyHint")) or not trace:
        return
    changes = list(_changes(trace))
    requests = [each for each in changes if type(each) is Request]
    # A service may do the dry run itself.
    sent = [each for each in requests if not (flag and _passes_on(each, flag))]
    shown: tuple[Effect, str] | None = (sent[0], f"sends {named(sent[0])}") if sent else None
    if not shown and len(changes) > len(requests):
        shown = _lasting_change(lab, script)
    if shown:
        effect, harm = shown
        promise = f"`{flag}` is on" if flag else "it is marked readOnlyHint"
        yield Fault(
            NOT_READ_ONLY,
            f"{promise}, but {spelt(call, flag)} {harm}",
            frames=effect.stack,
            variant=place_name(effect.stack),
            fix=_OF_A_DRY_RUN if flag else None,
            effects=[] if type(effect) is FileAccess else [effect],
        )


def _dry_run_flags(tool: ToolUnderTest) -> list[str]:
    return [
        name
        for name, schema in tool.parameters.get("properties", {}).items()
        if _DRY_RUN.search(name)
        or (_PERHAPS_DRY_RUN.fullmatch(name) and _PROMISE.search(description_of(tool, name)))
        if isinstance(schema, dict) and "boolean" in repr(schema)
    ]


def _is_on(call: Call, flag: str) -> bool:
    return with_defaults(call.arguments, call.tool).get(flag) is True


def _passes_on(request: Request, flag: str) -> bool:
    sent = f"{as_sent(request)} {request.headers}"
    return flag in sent or bool(_DRY_RUN.search(sent) or _PERHAPS_DRY_RUN.search(sent))


def _changes(trace: Trace) -> Iterator[Effect]:
    """Yield the effects that may change something of the user's."""
    made: list[str] = []
    for effect in trace.details.effects:
        if type(effect) is Request:
            address = effect.url.partition("?")[0]
            is_own = address.startswith(tuple(made)) or _OWN_RESOURCES.search(effect.reply["to"])
            if effect.method == "POST":
                made.append(f"{address.rstrip('/')}/")
            elif effect.method in ("PUT", "PATCH", "DELETE") and not is_own:
                yield effect
        elif _writes(effect) and not any(map(_keeps_house, effect.stack[1:])):
            yield effect


def _writes(effect: Effect) -> bool:
    if type(effect) is Sql:
        return bool(effect.changed_rows or _CHANGES_ROWS.match(effect.text))
    return type(effect) is FileAccess and effect.action in _WRITES and not _is_own_file(effect.path)


def _keeps_house(frame: Frame) -> bool:
    return bool(_OWN_RECORDS.search(frame[2]) or _SET_UP.search(frame[2]))


def _is_own_file(path: str) -> bool:
    return bool(_OWN_RECORDS.search("/".join(os.path.relpath(path).split(os.sep)[-3:])))


def _lasting_change(lab: Lab, script: Script) -> tuple[Effect, str] | None:
    first = lab.take_step(script)
    if first and _sets_up(first.trace):  # Its own changes show only once that is done.
        first = lab.take_step([*script, first.trace.call._replace(links=())])
    if not first or not (changes := list(_differences(first))):
        return None
    for store, effect, verb in changes:
        if verb.startswith("deletes"):
            return effect, f"{verb} {_name(store)}"
    # What is written on first use only, and makes no difference to the answer, is a cache or a set-up.
    second, third = (lab.call(first.trace.call._replace(links=())) for _ in range(2))
    repeated = {effect.stack for effect in _changes(second)}
    results = [each.details.result for each in (first.trace, second, third)]
    is_seen = results[0] != results[1] == results[2] and "cache" not in repr(results).lower()
    for store, effect, verb in changes:
        is_noticed = second.ending.kind != first.trace.ending.kind or (is_seen and store in first.before)
        if is_noticed or effect.stack in repeated:
            return effect, f"{verb} {_name(store)}"
    return None


def _sets_up(trace: Trace) -> bool:
    own = list(_changes(trace))
    return any(type(each) is Sql and each.changed_rows and each not in own for each in trace.details.effects)


def _differences(step: Step) -> Iterator[tuple[Store, Effect, str]]:
    before, trace, after, _ = step
    for store in dict.fromkeys([*before, *after]):
        old, new = before.get(store), after.get(store)
        if old == new or UNREADABLE in (old, new) or not (old or new):
            continue
        effect = next((each for each in _changes(trace) if _is_of(each, store)), None)
        if effect and store.kind == "file":
            yield store, effect, "deletes" if new is None else "writes"
        elif effect and not _OWN_RECORDS.search(store.name) and _rows(old) != _rows(new):
            yield store, effect, "deletes rows of" if len(new or ()) < len(old or ()) else "changes"


def _rows(table: list[dict[str, Any]] | None) -> list[dict[str, Any]]:
    """Leave out the columns that only count reads."""
    return [{key: row[key] for key in row if not _OWN_RECORDS.search(key)} for row in table or ()]


def _is_of(effect: Effect, store: Store) -> bool:
    if type(effect) is Sql:
        return store.kind == "table" and store.name.lower() in effect.text.lower()
    return type(effect) is FileAccess and store.kind == "file" and os.path.realpath(effect.path) == store.name


def _name(store: Store) -> str:
    return f"`{os.path.relpath(store.name)}`" if store.kind == "file" else f"the table `{store.name}`"
