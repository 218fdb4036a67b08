"""An argument that does nothing, or a value of it that is silently taken for something else."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pytest_needle.checks.experiments import purposes
from pytest_needle.checks.experiments.comparing import (
    answer_of,
    changes,
    data_of,
    is_empty,
    sent_by,
    shown,
    steady,
)
from pytest_needle.checks.experiments.ground import (
    NO_MATCH,
    WORDS,
    may_write,
    sends,
    values_of,
    varied,
)
from pytest_needle.checks.experiments.inquiries import (
    IGNORED_ARGUMENT,
    MOST_VALUES,
    Inquiry,
    are_alike,
)
from pytest_needle.checks.experiments.lab import Bench, Lab, Step
from pytest_needle.checks.experiments.lost_values import LostValues
from pytest_needle.checks.experiments.purposes import Parameter, influence, parameters_of, says
from pytest_needle.model.call import Call
from pytest_needle.model.data import ABSENT, get, places
from pytest_needle.model.effects import Request
from pytest_needle.model.fault import Case
from pytest_needle.model.values import words_of

RULES = [IGNORED_ARGUMENT]

_SAYS_UNUSED = (
    r"ignor|unused|no effect|not (?:yet |currently )?(?:used|implemented|supported|applied)|deprecat"
    r"|reserved|compat|future|placeholder|no-?op|informational|echo|\blabel\b|for display"
    r"|logg|\blogs?\b|audit|tracing"
)
_SAYS_BOUNDARY = {
    int: r"\b0\b(?![.-]\d| ?(?:to|-|and) )|zero|positive|\b1(?: \(\w+\))? ?(?:-|to) ?\d",
    bool: r"false",
    str: r"empty|blank|\"\"|''",
}
_SAYS_LENIENT = r"ignor|fall(?:s|ing)? ?back|invalid|unknown|unrecogni|otherwise|anything else|best.effort"
# A model is asked for these so that it thinks, or so that a person can read why.
_FOR_THE_RECORD = frozenset(
    words_of(
        "reason reasoning thought thinking rationale explanation justification intent dummy random unused"
    )
)
# For these, 0 or false asks for just what leaving them out gives.
_NEUTRAL_AT_ZERO = frozenset(
    words_of(
        "offset skip start from min minimum least since after page id year month timeout delay wait port "
        "include with show force only verbose recursive dry indent discount radius font width height scale "
        "cutoff timestamp until before number"
    )
)
_NEVER_CLEARED = frozenset(
    words_of("id status state type kind priority role email password mode format branch")
    + words_of("start end datetime zone timezone url host")
)
_EDITING = purposes.UPDATING | purposes.REMOVING | {"replace", "substitute", "redact", "mark", "move"}
_INSERTED = WORDS[-1]


def check(lab: Lab) -> Iterator[Case]:
    # The data that an argument needs in order to matter may have to come from the group.
    return _cases(lab, has_data=not lab.shares_state or sends(lab.subject))


def check_group(lab: Lab) -> Iterator[Case]:
    return iter(()) if sends(lab.subject) else _cases(lab, has_data=True)


def _cases(lab: Lab, *, has_data: bool) -> Iterator[Case]:
    parameters = parameters_of(lab.subject) if lab.subject.has_answered else []
    influences = [influence(lab.subject, each) for each in parameters]
    is_a_stub = not any(each.matters for each in influences)
    if is_a_stub and not _shows_work(lab):
        return
    for parameter, found in zip(parameters, influences, strict=True):
        inquiry = _Inquiry(lab, parameter, found)
        if found.matters:
            case = inquiry.empty_search() or inquiry.boundary() or inquiry.swallowed_refusal()
            if case is None and has_data and not _is_excused(parameter):
                case = LostValues(lab, parameter, found).case()
        else:
            case = inquiry.no_effect(may_be_a_stub=is_a_stub) if has_data else None
        if case:
            yield case


def _is_excused(parameter: Parameter) -> bool:
    return (
        parameter.mentions(_SAYS_UNUSED)
        or bool(parameter.words & _FOR_THE_RECORD)
        or parameter.name[0] == "_"
    )


def _shows_work(lab: Lab) -> bool:
    """Whether the search has seen an effect, or more than a single value in an answer. It costs no call."""
    traces = lab.subject.traces
    has_routes = any(value.route for trace in traces for value in trace.details.values)
    return lab.shares_state or has_routes or any(trace.details.effects for trace in traces)


class _Inquiry(Inquiry):
    """The experiments on one parameter. Each starts with what the source says, which costs no call."""

    def no_effect(self, *, may_be_a_stub: bool) -> Case | None:
        parameter, found = self._parameter, self._found
        if _is_excused(parameter):
            return None
        if len(parameter.path) > 1 and len(self._lab.subject.parameters["properties"]) > 1:
            return None  # Of a record, such as a client, a tool may need only a part.
        if found.is_logged and says(self._lab.tool, frozenset({"log", "print", "say", "notify", "report"})):
            return None
        if (pair := self._alike_pair(may_be_a_stub=may_be_a_stub)) is None:
            return None
        values = (get(step.trace.call.arguments, parameter.path) for step in pair[1:])
        first, second = ("no value" if each is ABSENT else shown(each) for each in values)
        but = ", beyond being repeated in the answer" if found.is_echoed else ""
        message = (
            f"{self._name} changes nothing{but}: with {first} and with {second} the tool sends, stores and "
            "returns the same, so a model that sets it is misled"
        )
        return self._case("unused", message, None, *pair)

    def _alike_pair(self, *, may_be_a_stub: bool) -> tuple[Bench, Step, Step] | None:
        """The source says that it does not matter, so one pair of calls that do some work is proof enough."""
        for bench, base in self._modes():
            if not self._has_work_to_steer(base, may_be_a_stub=may_be_a_stub):
                continue
            own = get(base.trace.call.arguments, self._parameter.path)  # Its step costs nothing more.
            usual = self._parameter.default if own is ABSENT else own
            others = [each for each in values_of(self._lab.subject, self._parameter) if each != usual]
            values = [own, *others[:MOST_VALUES]]
            tried = (self._try(bench, base.trace.call, value) for value in values)
            match list(islice(filter(None, tried), 2)):
                case [one, other]:
                    return (bench, one, other) if are_alike(one, other, self._parameter) else None
        return None

    def _has_work_to_steer(self, step: Step, *, may_be_a_stub: bool) -> bool:
        """A placeholder ignores everything, and a formatter's work is to repeat what it is given."""
        if step.trace.details.effects or changes(step.before, step.after):
            return not (self._found.is_echoed and self._is_a_label())
        result = data_of(step.trace.details.result)
        arguments = [value for _, value in places(step.trace.call.arguments)]
        lists = [v for _, v in places([result]) if type(v) is list and len(v) > 1 and v not in arguments]
        if self._found.is_echoed:
            return bool(lists) and not self._is_a_label() and not self._parameter.is_required
        return bool(lists) or not may_be_a_stub

    def _is_a_label(self) -> bool:
        return bool(self._parameter.words & {"label", "title", "heading", "caption", "currency", "prefix"})

    def boundary(self) -> Case | None:
        parameter = self._parameter
        edge = {"integer": 0, "number": 0, "boolean": False, "string": "", "array": []}.get(parameter.type)
        if parameter.is_required or edge is None or parameter.default == edge or not self._may_mean(edge):
            return None
        if parameter.mentions(_SAYS_BOUNDARY.get(type(edge), _SAYS_BOUNDARY[str])):
            return None
        others = [
            each for each in values_of(self._lab.subject, parameter) if each and each != parameter.default
        ]
        for bench, base in self._modes():
            call = base.trace.call
            at_edge, absent = self._try(bench, call, edge), self._try(bench, call, ABSENT)
            if not (at_edge and absent):
                continue
            if not are_alike(at_edge, absent, parameter):
                return None
            is_edit = says(self._lab.tool, purposes.UPDATING) or _sends_an_edit(at_edge)
            if type(edge) is not int and not is_edit and not purposes.only_reads(self._lab.tool):
                return None  # What is left out of a new thing is false or empty anyway.
            other = self._try(bench, call, 1 if type(edge) is int else next(iter(others), edge))
            if other and not are_alike(other, absent, parameter):
                message = (
                    f"{self._name}={edge!r} is silently taken for no {self._name} at all: the calls send, "
                    f"store and return the same, so a model cannot ask for {edge!r}"
                )
                fix = "test it with `is None` and not by its truth, or let the schema refuse that value"
                return self._case("boundary", message, fix, bench, at_edge, absent)
        return None

    def _may_mean(self, edge: Any) -> bool:
        """Whether the source tests the value by its truth, where this one would mean something."""
        parameter, roles, tool = self._parameter, self._found.roles, self._lab.tool
        is_update = says(tool, purposes.UPDATING | {"set"}) and not purposes.only_reads(tool)
        if type(edge) is int:
            is_tested = not roles.isdisjoint(("or default", "if used", "if compared"))
        elif type(edge) is bool:
            is_tested = not roles.isdisjoint(("if used", "if compared")) or (
                is_update and "or default" in roles
            )
        else:
            is_kept_filled = parameter.is_key or parameter.words & _NEVER_CLEARED or parameter.default
            return is_update and not is_kept_filled and not roles.isdisjoint(("or default", "if used"))
        return is_tested and parameter.words.isdisjoint(_NEUTRAL_AT_ZERO)

    def empty_search(self) -> Case | None:
        parameter, roles, lab = self._parameter, self._found.roles, self._lab
        is_searched = "searched" in roles and not parameter.is_key and not purposes.only_reads(lab.tool)
        # A library or a database may do the searching.
        is_named_so = bool(parameter.words & purposes.SEARCHING) and says(lab.tool, _EDITING)
        is_edit = "replaced" in roles or (
            (is_searched or is_named_so) and lab.shares_state and may_write(lab.subject)
        )
        if not is_edit or not parameter.is_free_text or parameter.default == "":
            return None
        if parameter.mentions(_SAYS_BOUNDARY[str]):
            return None
        for bench, base in self._modes():
            call = self._with_replacement(base.trace.call)
            if (everywhere := self._try(bench, call, "")) is None:
                return None
            nowhere = (unmatched := self._call(call, NO_MATCH)) and bench.trial(unmatched)
            if nowhere and (harm := _harm_of_matching(everywhere, nowhere)):
                message = f"an empty {self._name} matches everywhere: the call {harm}, and reports success"
                fix = "refuse an empty text, for instance with `min_length=1`"
                return self._case("empty", message, fix, bench, everywhere, nowhere)
        return None

    def _with_replacement(self, call: Call) -> Call:
        subject = self._lab.subject
        for each in parameters_of(subject):
            if each.words & {"new", "replace", "replacement", "with", "to"} and each.is_free_text:
                return varied(subject, call, each.path, _INSERTED) or call
        return call

    def swallowed_refusal(self) -> Case | None:
        parameter, subject = self._parameter, self._lab.subject
        if not self._found.swallowers or parameter.mentions(_SAYS_LENIENT):
            return None
        raises = {(file, n) for file, node in self._found.swallowers for n in _raising_lines(node)}
        for trace in subject.traces:
            ran = {place[:2] for place in trace.details.new_places}
            value = get(trace.call.arguments, parameter.path)
            is_suspect = trace.ending.kind == "ok" and ran & raises and not is_empty(value)
            if is_suspect and (case := self._is_dropped(value, is_own_check=True)):
                return case
        if parameter.is_free_text and not parameter.is_required:
            return self._is_dropped("not valid", is_own_check=False)
        return None

    def _is_dropped(self, value: Any, *, is_own_check: bool) -> Case | None:
        parameter = self._parameter
        for bench, base in self._modes():
            call = base.trace.call
            if (refused := self._try(bench, call, value)) is None:
                return None
            other = self._try(bench, call, ABSENT)
            if other is None and is_own_check and _is_silent_success(refused):
                steps = [refused]
            elif other and are_alike(refused, other, parameter) and self._can_matter(bench, call, other):
                steps = [refused, other]
            else:
                continue
            message = (
                f"the tool's own check refuses {self._name}={shown(value)}, but its handler swallows that: "
                "the call succeeds as if the value had not been given, and the model is not told"
            )
            fix = "let the refusal reach the model, and say what is accepted"
            return self._case("swallowed", message, fix, bench, *steps)
        return None

    def _can_matter(self, bench: Bench, call: Call, absent: Step) -> bool:
        parameter = self._parameter
        values = (*values_of(self._lab.subject, parameter)[:MOST_VALUES], "2999-01-01", "1999-01-01")
        steps = (self._try(bench, call, value) for value in values)
        return any(step and not are_alike(step, absent, parameter) for step in steps)


def _sends_an_edit(step: Step) -> bool:
    return any(
        type(each) is Request and each.method in ("PUT", "PATCH") for each in step.trace.details.effects
    )


def _harm_of_matching(everywhere: Step, nowhere: Step) -> str | None:
    def insertions(step: Step) -> int:
        made = [change.new for change in changes(step.before, step.after)]
        return steady([made, sent_by(step.trace)]).count(_INSERTED)

    changed = changes(everywhere.before, everywhere.after)
    if insertions(everywhere) > insertions(nowhere):
        return "puts the new text into what is stored, where nothing was to be replaced"
    if changed and not changes(nowhere.before, nowhere.after):
        return "changes what is stored, which a text that is nowhere does not"
    if answer_of(everywhere.trace).count(_INSERTED) > answer_of(nowhere.trace).count(_INSERTED) + 1:
        return "puts the new text between all the characters"
    return None


def _is_silent_success(step: Step) -> bool:
    answer = answer_of(step.trace).lower()
    return step.trace.ending.did_work and not re.search(
        r"error|invalid|fail|skip|ignor|false|null|\bno", answer
    )


def _raising_lines(node: ast.Try) -> Iterator[int]:
    return (part.lineno for each in node.body for part in ast.walk(each) if isinstance(part, ast.Raise))
