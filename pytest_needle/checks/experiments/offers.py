"""Does the tool accept what its definition offers: each example, choice and default, and a range's ends?"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pytest_needle.checks.calls.crash import CRASH
from pytest_needle.checks.evidence import exchanges, spelt
from pytest_needle.checks.experiments.comparing import text_of
from pytest_needle.checks.experiments.ground import Ground, calls_of, varied
from pytest_needle.checks.experiments.lab import Bench, Lab, Step, shortened
from pytest_needle.checks.experiments.purposes import Parameter, description_of, parameters_of
from pytest_needle.model.call import Call
from pytest_needle.model.data import ABSENT, get, places, put
from pytest_needle.model.effects import FileAccess, Sql
from pytest_needle.model.fault import Case, Fault
from pytest_needle.model.rule import Rule
from pytest_needle.model.trace import Trace
from pytest_needle.model.values import words_of

REFUSED_EXAMPLE = Rule(
    "refused-example",
    "fuzz",
    "warning",
    "the tool always refuses an example, a choice, a default or the end of a range from its own definition",
    "correct the definition, or accept the value",
)
RULES = [REFUSED_EXAMPLE, CRASH]
_MOST_EXAMPLES, _MOST_OFFERS = 20, 12
_MOST_BASES, _MOST_MODES = 12, 4
_COMBINATIONS = 3
_TURNED_DOWN = ("refused", "returned_error")
# Whatever words a handler puts round one of these, it is no verdict on the call.
_SLIP = re.compile(
    r"(?:Attribute|Name|UnboundLocal|Type|NotImplemented|Programming)Error|(?:CHECK|NOT NULL) constraint"
    r"|^OperationalError: (?!no such table|unable to open|.*(?:locked|exists))"
)
_DISOWNS = re.compile(
    r"unknown|unsupported|invalid|unrecogni|not (?:a )?(?:supported|implemented|valid|recogni|allowed)"
    r"|not a (?:kind|type)|must be|one of|expected|choose",
    re.IGNORECASE,
)
_FOR_A_TEST = frozenset(words_of("fail failure error simulate"))
_GIVES_UP = re.compile(r"fail|could ?n|can(?:'|no)t|unable", re.IGNORECASE)
_SELECTORS = frozenset(("tool", "command", "action", "operation", "method", "function"))
_UNKNOWN_NAME = re.compile(rf"(?i)(?:unknown|unsupported) (?:{'|'.join(sorted(_SELECTORS))})\W+(\w[\w-]*)")
_ON_CONDITION = re.compile(
    r"\b(?:when|if|requires?|required|needs?|only|unless|without|together|before|after|first|already"
    r"|transition|(?:dis|en)abled|configured|installed)\b",
    re.IGNORECASE,
)
_RANGE = re.compile(r"(?<![\w.-])(\d[\d,]*) ?(?:to|-|\u2013|\.\.) ?(\d[\d,]*\d|\d)(?![\w-]|\.\d)")
_SPECIAL = re.compile(r"(?<![\w.-])(-1|0) (?:for|means|=|gives|disables|to (?!\d))", re.IGNORECASE)
_OF_A_SIZE = re.compile(r"range|positive|negative|at least|greater|between|from \d|>=?", re.IGNORECASE)
_GREATEST = re.compile(r"(?:up to|at most|max(?:imum)?(?: of| is|:)?) (\d[\d,]*\d|\d)\b", re.IGNORECASE)


def check(lab: Lab) -> Iterator[Case]:
    yield from _examples(lab)
    yield from _always_broken(lab)
    yield from _never_dispatched(lab)
    if lab.subject.successes and any(trace.ending.kind in _TURNED_DOWN for trace in lab.subject.traces):
        for parameter in parameters_of(lab.subject):
            yield from islice(_choices(lab, parameter), 1)
            yield from islice(_ends(lab, parameter), 1)
            yield from islice(_special_numbers(lab, parameter), 1)


def _examples(lab: Lab) -> Iterator[Case]:
    """Put each example into calls that succeeded. It counts as refused only if none of them takes it."""
    refused = [] if lab.needs_other_tools or not lab.examples else list(_refused(lab))
    # An example may name a thing that does not exist yet. Then its fellows are refused as well.
    counts = Counter(name for name, _ in refused)
    return (case for name, case in refused if not lab.shares_state or counts[name] < len(lab.examples[name]))


def _refused(lab: Lab) -> Iterator[tuple[str, Case]]:
    bases = list(lab.successes[:_MOST_BASES]) or [lab.likeliest()]
    # Examples for different parameters often belong together.
    bases += [
        {**bases[0], **{name: values[rank % len(values)] for name, values in lab.examples.items()}}
        for rank in range(_COMBINATIONS)
    ]
    pairs = [(name, example) for name, values in lab.examples.items() for example in values]
    for name, example in pairs[:_MOST_EXAMPLES]:
        changed = (put(base, (name,), example) for base in bases)
        calls = [Call(lab.tool, arguments) for arguments in changed if lab.prepared.accepts(arguments)]
        answers = []
        for call in calls:
            trace = lab.call(call)
            # After a request, it may be our reply that lacks the thing.
            if trace.ending.kind not in _TURNED_DOWN or any(exchanges(trace.details.effects)):
                break
            answers.append(trace.ending.text)
        if calls and len(answers) == len(calls) and (lab.successes or str(example) in answers[0]):
            message = (
                f"its description gives {example!r} as an example of `{name}`, "
                f"but the answer is: {answers[0]}"
            )
            yield name, Case(Fault(REFUSED_EXAMPLE, message, variant=f"{name} {example!r}"), calls[:1])


def _modes(lab: Lab) -> Iterator[tuple[Bench, Step]]:
    ground = lab.shared(Ground)
    return islice(ground.working(ground.made), _MOST_MODES)


def _choices(lab: Lab, parameter: Parameter) -> Iterator[Case]:
    """Yield for a value that no success has had, and that fails in place of one that works."""
    subject = lab.subject
    arguments = [*subject.successes, *(t.call.arguments for t in subject.traces if t.ending.kind == "ok")]
    worked = [get(each, parameter.path) for each in arguments]
    worked += [member for each in worked if type(each) is list for member in each]
    listed = [each for each in parameter.listed if each not in lab.examples.get(parameter.name, ())]
    respelt = [each for each in listed if each.upper() in worked or each.lower() in worked]
    offers = [*parameter.members, *(listed if respelt or any(each in worked for each in listed) else ())]
    if not parameter.is_required:
        offers += [ABSENT, parameter.default] if parameter.default else [ABSENT]
    for offer in [each for each in offers if each not in worked][:_MOST_OFFERS]:
        value = (
            [offer]
            if parameter.type == "array" and offer is not ABSENT and type(offer) is not list
            else offer
        )
        failures = []
        for bench, base in _modes(lab):
            step = (call := varied(subject, base.trace.call, parameter.path, value)) and bench.trial(call)
            if not (step and _is_disowned(step.trace, parameter, offer)):
                break
            failures.append((bench, step))
        else:
            how = f"leaving `{parameter.name}` out" if offer is ABSENT else f"`{parameter.name}`={value!r}"
            yield from (_case(lab, parameter, f"offers {how}", *each) for each in failures[:1])


def _is_disowned(trace: Trace, parameter: Parameter, offer: Any) -> bool:
    ending = trace.ending
    if ending.kind not in _TURNED_DOWN or ending.cause == "rejection" or exchanges(trace.details.effects):
        return False
    if trace.details.handled and _SLIP.search(trace.details.handled.text):
        # A switch, or a value that is left out, may call for other arguments, and that may be how it checks.
        return type(offer) is str or trace.details.handled.name != "TypeError"
    value = parameter.default if offer is ABSENT else offer
    if not value or _ON_CONDITION.search(ending.text):
        return False
    if value is True:  # A refusal that is meant says something of the switch, or of what it needs.
        is_meant = parameter.words & _FOR_A_TEST or _names_of(trace.call) & {*words_of(ending.text)}
        return bool(_GIVES_UP.search(ending.text)) and not is_meant
    others = (
        each for path, each in places(trace.call.arguments) if path[: len(parameter.path)] != parameter.path
    )
    if any(
        type(each) is str and re.search(rf"\b{re.escape(each)}\b", ending.text) for each in others if each
    ):
        return False  # It is the two together that are refused.
    names_it = re.search(rf"\b(?:{re.escape(parameter.name)}|{re.escape(str(value))})\b", ending.text, re.I)
    return bool(names_it and _DISOWNS.search(ending.text))


def _names_of(call: Call) -> set[str]:
    return {word for name in call.tool.parameters.get("properties", ()) for word in words_of(name)}


def _ends(lab: Lab, parameter: Parameter) -> Iterator[Case]:
    """The end of a range is refused, and the number next to it is not."""
    if parameter.type != "integer" or parameter.mentions(r"exclu|below|less than|not includ"):
        return
    ends = [(end, -1) for end in _GREATEST.findall(parameter.text)]
    ends += [pair for low, high in _RANGE.findall(parameter.text) for pair in ((low, 1), (high, -1))]
    for text, inwards in ends:
        end = int(text.replace(",", ""))
        if any(get(each, parameter.path) == end for each in lab.successes):
            continue
        for bench, base in islice(_modes(lab), 1):
            calls = (varied(lab.subject, base.trace.call, parameter.path, n) for n in (end, end + inwards))
            outer, inner = (call and bench.trial(call) for call in calls)
            if outer and inner and outer.trace.ending.kind in _TURNED_DOWN and inner.trace.ending.did_work:
                said = outer.trace.ending.text
                if parameter.name in said and text.replace(",", "") in said.replace(",", ""):
                    yield _case(lab, parameter, f"lets `{parameter.name}` be {end}", bench, outer)


def _special_numbers(lab: Lab, parameter: Parameter) -> Iterator[Case]:
    """The description gives 0 or -1 a meaning of its own, and the tool refuses it for its size."""
    is_alone = sum(each.type == "integer" for each in parameters_of(lab.subject)) == 1
    said = f"{parameter.text} {description_of(lab.tool) if is_alone else ''}"
    for number in map(int, dict.fromkeys(_SPECIAL.findall(said) if parameter.type == "integer" else ())):
        if any(get(each, parameter.path) == number for each in lab.successes):
            continue
        for bench, base in islice(_modes(lab), 1):
            step = (call := varied(lab.subject, base.trace.call, parameter.path, number)) and bench.trial(
                call
            )
            if step and step.trace.ending.kind in _TURNED_DOWN and _OF_A_SIZE.search(step.trace.ending.text):
                yield _case(lab, parameter, f"lets `{parameter.name}` be {number}", bench, step)


def _case(lab: Lab, parameter: Parameter, offer: str, bench: Bench, step: Step) -> Case:
    ending = step.trace.ending
    script = [*bench.setup, *calls_of([step.trace])]
    script = shortened(script, lambda trial: lab.replay(trial)[-1].ending.text == ending.text)
    message = f"its definition {offer}, but where other values work the answer is: {ending.text}"
    return Case(Fault(REFUSED_EXAMPLE, message, frames=ending.frames, variant=parameter.name), script)


def _always_broken(lab: Lab) -> Iterator[Case]:
    """A handler for a few kinds of exception can hide a bug as well as a catch-all does."""
    for script, trace in lab.subject.failures:
        if (reason := _why_broken(lab, trace)) and (again := lab.last(script)) and _why_broken(lab, again):
            assert again.details.handled
            name, text, frames, *_ = again.details.handled
            message = f"{spelt(again.call)} is turned down because of {text}: {reason}"
            fix = "mend the cause, which the handler passes off as a refusal"
            yield Case(Fault(CRASH, message, name, frames, lowered=True, fix=fix), script)
            return


def _never_dispatched(lab: Lab) -> Iterator[Case]:
    """A tool is on offer, and a dispatcher of its own does not know the name that the code passes."""
    if lab.subject.has_answered:
        return
    for script, trace in lab.subject.failures:
        unknown = _UNKNOWN_NAME.search(trace.ending.text) if trace.ending.kind in _TURNED_DOWN else None
        if (
            not unknown
            or trace.details.effects
            or unknown[1].lower() in text_of(script[-1].arguments).lower()
        ):
            continue
        is_own = unknown[1] == lab.tool.name or re.search(rf"""["']{unknown[1]}["']""", lab.subject.source)
        if is_own and not any(parameter.words & _SELECTORS for parameter in parameters_of(lab.subject)):
            message = f"every call is turned down, whatever its arguments: {trace.ending.text}"
            fix = "add the tool to the code that dispatches it, or take it off the list"
            yield Case(Fault(CRASH, message, frames=trace.ending.frames, lowered=True, fix=fix), script)
            return


def _why_broken(lab: Lab, trace: Trace) -> str | None:
    error, subject, effects = trace.details.handled, lab.subject, trace.details.effects
    if error is None or (trace.details.caught and error.name != "OperationalError"):
        return None
    if exchanges(effects):
        return (
            "no reply gets past that"
            if not subject.successes and lab.executor.is_unavoidable(error)
            else None
        )
    given = [value for _, value in places(trace.call.arguments) if type(value) is str]
    if table := re.search(r"no such table: (?:main\.)?(\w+)", error.text):
        is_own = re.search(rf"create (?:\w+ )?table (?:if not exists )?\W?{table[1]}\b", subject.source, re.I)
        is_given = any(table[1].lower() in each.lower() for each in given)
        return "the code makes that table, but not before this call" if is_own and not is_given else None
    if subject.successes:
        return None
    if _SLIP.search(error.text) and not (error.name == "TypeError" and "NoneType" in error.text):
        is_of_input = any(type(e) is Sql and any(g in e.text for g in given) for e in effects)
        is_unset = "'NoneType' object" in error.text  # The application may supply it.
        return None if is_of_input or is_unset or "no such" in error.text else "no call gets past that"
    for access in [each for each in effects if type(each) is FileAccess][-1:]:
        folder = os.path.dirname(access.path)
        is_missing = error.name == "FileNotFoundError" or "unable to open database" in error.text
        is_ours = folder.startswith((os.path.expanduser("~"), os.getcwd())) and not any(
            "/" in g for g in given
        )
        if is_missing and is_ours and access.action in ("write", "create") and not lab.shares_state:
            return "nothing makes the folder that it writes in"
    return None
