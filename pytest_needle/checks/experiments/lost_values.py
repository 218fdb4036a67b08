"""An argument that the source does use, and whose value is lost on the way even so."""

from __future__ import annotations

import re
from itertools import combinations, islice, takewhile

from pytest_needle.checks.evidence import exchanges
from pytest_needle.checks.experiments import purposes
from pytest_needle.checks.experiments.comparing import (
    answer_of,
    changes,
    data_of,
    leaves,
    sent_by,
    shown,
    touched_by,
)
from pytest_needle.checks.experiments.ground import (
    NO_MATCH,
    WORDS,
    Ground,
    extras_of,
    filled,
    holds,
    sends,
    values_of,
    varied,
)
from pytest_needle.checks.experiments.inquiries import (
    MOST_VALUES,
    Inquiry,
    are_alike,
    lengths_in,
)
from pytest_needle.checks.experiments.lab import Bench, Step
from pytest_needle.checks.experiments.purposes import (
    description_of,
    only_reads,
    parameters_of,
    says,
)
from pytest_needle.model.call import Call
from pytest_needle.model.data import ABSENT, get
from pytest_needle.model.fault import Case
from pytest_needle.model.values import words_of

_MOST_MEMBERS, _MOST_OTHERS = 12, 3
_STANDING_FOR_OTHERS = frozenset({"default", "auto", "all", "any", "none", "other", "latest"})
_OF_BOTH_TYPES = ((WORDS[0], WORDS[1]), ([WORDS[0]], [WORDS[1]]))
# These say how another value is to be read, and mean nothing without it.
_QUALIFIERS = frozenset({"zone", "timezone", "tz", "unit", "currency", "format", "type", "encoding", "order"})
_KEY_OF_A_TABLE = re.compile(r"""["']([\w -]+)["']: """)
_SAYS_ALIKE = r"alias|same as|synonym|equivalent"
_SAYS_LENIENT = r"fall(?:s|ing)? ?back|invalid|unknown|unrecogni|otherwise|anything else|other values"
_SAYS_WHEN = r"\b(?:if|when|unless|only|with|requires?|needs?)\b"
_SAYS_EITHER = re.compile(
    r"ignor|either|instead|preced|priorit|overrid|exclusive|unless|alternativ|otherwise|without|not both"
    r"|only (?:one|if|when|with|used|appl)|\bor (?:by|from|else)\b|if (?:given|provided|set|specified|not)",
    re.IGNORECASE,
)


class LostValues(Inquiry):
    def case(self) -> Case | None:
        relations = (
            self._never_sent,
            self._stored_as_a_constant,
            self._twins,
            self._taken_for_the_default,
            self._one_member_only,
            self._one_type_only,
            self._lost_from_a_write,
            self._lost_beside_another,
        )
        return next(filter(None, (relation() for relation in relations)), None)

    def _pair(self, bench: Bench, call: Call) -> list[Step]:
        values = values_of(self._lab.subject, self._parameter)[: MOST_VALUES + 1]
        steps = (self._try(bench, call, value) for value in values if value)
        return list(islice((step for step in steps if step and step.trace.ending.did_work), 2))

    def _unused(self, harm: str, bench: Bench, one: Step, other: Step) -> Case:
        first, second = (shown(get(step.trace.call.arguments, self._parameter.path)) for step in (one, other))
        message = (
            f"{self._name} {harm}: with {first} and with {second} the tool sends, stores and returns the same"
        )
        return self._case("unused", message, None, bench, one, other)

    def _never_sent(self) -> Case | None:
        lab, parameter = self._lab, self._parameter
        subject = lab.subject
        methods = {getattr(each, "method", "") for each in exchanges(subject.effects)}
        is_a_read = only_reads(lab.tool) or methods == {"GET"}
        if not (sends(subject) and parameter.is_free_text) or lab.needs_other_tools or self._found.decides:
            return None
        if (is_a_read and not parameter.is_required) or any(map(touched_by, subject.traces)):
            return None
        if parameter.mentions(r"\b(?:if|when|unless|only)\b"):
            return None
        given = [(get(trace.call.arguments, parameter.path), sent_by(trace)) for trace in subject.traces]
        if any(
            type(value) is str and value[2:] and value in "".join(sent) and value not in subject.source
            for value, sent in given
        ):
            return None
        for other in parameters_of(subject):  # A mode that has not worked may be the one that uses it.
            worked = [
                get(trace.call.arguments, other.path) for trace in subject.traces if trace.ending.did_work
            ]
            modes = other.listed if other.type != "boolean" and not other.choices else other.choices
            if any(
                each not in (*worked, other.default, *(get(s, other.path) for s in lab.successes))
                for each in modes
            ):
                return None
        bench, pair = Bench(lab, []), list[Step]()
        for script in lab.leads[:_MOST_MEMBERS]:
            steps = self._pair(bench, script[-1])
            if len(steps) < 2 or not are_alike(steps[0], steps[1], parameter):
                return None
            if sent_by(steps[0].trace) and (not is_a_read or max(lengths_in(steps[0]), default=0) > 1):
                pair = pair or steps
        return self._unused("never reaches the service", bench, *pair) if pair else None

    def _stored_as_a_constant(self) -> Case | None:
        """What is stored has a field of its name, which stays the same."""
        lab, parameter = self._lab, self._parameter
        if parameter.is_key or not lab.siblings or not says(lab.tool, purposes.CREATING):
            return None
        if (writing := lab.shared(Ground).writing) is None:
            return None
        (*setup, call), step = writing
        new = [
            pair
            for change in changes(step.before, step.after)
            for pair in leaves(change.new, "".join(change.path[-1:]))
        ]
        fields = [value for name, value in new if words_of(name) == words_of(parameter.name)]
        given = get(step.trace.call.arguments, parameter.path)
        if not fields or (given in fields and given != parameter.default):
            return None
        bench = Bench(lab, setup)
        match self._pair(bench, call):
            case [one, other] if are_alike(one, other, parameter) and not self._found.decides:
                return self._unused(f"is always stored as {shown(fields[0])}", bench, one, other)
        return None

    def _twins(self) -> Case | None:
        """Nearly every choice makes a request of its own, but two make the same."""
        parameter, choices = self._parameter, self._parameter.choices
        if not (sends(self._lab.subject) and 2 < len(choices) <= _MOST_MEMBERS) or self._found.decides:
            return None
        for bench, base in islice(self._modes(), 1) if not parameter.mentions(_SAYS_ALIKE) else ():
            steps = {
                str(each).lower(): step
                for each in choices
                if (step := self._try(bench, base.trace.call, each))
            }
            if len({tuple(sent_by(step.trace)) for step in steps.values()}) != len(choices) - 1:
                return None
            for one, other in combinations(steps.keys() - _STANDING_FOR_OTHERS, 2):
                one, other = sorted((one, other))
                if one[0] != other[0] and are_alike(steps[one], steps[other], parameter):
                    return self._unused("has two choices that do one thing", bench, steps[one], steps[other])
        return None

    def _taken_for_the_default(self) -> Case | None:
        """Its description or a table lists the choices, and a misspelt one is not refused."""
        parameter = self._parameter
        if not parameter.is_free_text or parameter.mentions(_SAYS_LENIENT):
            return None
        # With two choices, `if` and `else` are how it is usually written, and the answer shows which it was.
        if len(parameter.listed) > 2 and parameter.default in parameter.listed:
            choices, usual_ones = parameter.listed[:MOST_VALUES], [parameter.default]
        elif "table key" in self._found.roles and sends(self._lab.subject):
            choices = usual_ones = self._keys_that_worked()
        else:
            return None
        for bench, base in islice(self._modes(), 1):
            unknown = self._try(bench, base.trace.call, NO_MATCH)
            if unknown is None or holds(answer_of(unknown.trace), NO_MATCH):
                return None
            values = dict.fromkeys((*usual_ones, *choices))
            steps = {each: self._try(bench, base.trace.call, each) for each in values}
            alike = [each for each, step in steps.items() if step and are_alike(unknown, step, parameter)]
            differs = any(step and each not in alike for each, step in steps.items())
            if differs and alike and alike[0] in usual_ones and (usual := steps[alike[0]]):
                message = f"a misspelt {self._name} is silently taken for {alike[0]!r}"
                fix = "make it a `Literal`, or refuse other values"
                return self._case("unknown", message, fix, bench, unknown, usual)
        return None

    def _keys_that_worked(self) -> list[str]:
        subject, parameter = self._lab.subject, self._parameter
        keys = set(_KEY_OF_A_TABLE.findall(subject.source))
        values = (parameter.default, *values_of(subject, parameter))
        return list(dict.fromkeys(each for each in values if type(each) is str and each in keys))[
            :_MOST_MEMBERS
        ]

    def _one_member_only(self) -> Case | None:
        parameter = self._parameter
        if parameter.type != "array" or parameter.mentions(r"first|last|order of|prefer|fallback|priorit"):
            return None
        lists = (each for each in values_of(self._lab.subject, parameter) if type(each) is list)
        members = list({repr(m): m for each in lists for m in each if type(m) in (str, int) and m}.values())
        for bench, base in islice(self._modes(), 1) if members[1:] else ():
            a, b = members[:2]
            tried = (self._try(bench, base.trace.call, each) for each in ([a], [b], [a, b], [b, a]))
            match list(takewhile(bool, tried)):
                case [Step() as one, Step() as other, Step() as both, Step() as turned]:
                    if not _does_the_same(one, other) and _has_work(one):
                        for kept, pair in (("first", (one, other)), ("last", (other, one))):
                            if all(map(_does_the_same, (both, turned), pair)):
                                message = f"only the {kept} member of {self._name} counts"
                                return self._case(
                                    "members", message, "go on through all of them", bench, both, pair[0]
                                )
        return None

    def _one_type_only(self) -> Case | None:
        """It takes a text or a list of texts, and one of the two is dropped."""
        node = get(self._lab.subject.parameters, ("properties", self._parameter.name, "anyOf"))
        if node is ABSENT or not {"string", "array"} <= {str(get(arm, ("type",))) for arm in node}:
            return None
        for bench, base in islice(self._modes(), 1):
            pairs = [[self._try(bench, base.trace.call, each) for each in pair] for pair in _OF_BOTH_TYPES]
            steps = [(one, other) for one, other in pairs if one and other]
            dropped = [pair for pair in steps if _does_the_same(*pair)]
            if (
                len(steps) == 2
                and len(dropped) == 1
                and _has_work(dropped[0][0])
                and not only_reads(self._lab.tool)
            ):
                return self._unused("is dropped in one of its two forms", bench, *dropped[0])
        return None

    def _lost_from_a_write(self) -> Case | None:
        """An optional value counts when it comes alone and not among the others, or the reverse."""
        lab, parameter, subject = self._lab, self._parameter, self._lab.subject
        extras = [each for each in extras_of(subject) if not (each.default or each.members or each.listed)]
        has_modes = any(each.is_required and (each.members or each.listed) for each in parameters_of(subject))
        if parameter not in extras or not extras[1:] or has_modes or only_reads(lab.tool):
            return None
        said = f"{description_of(lab.tool)} {parameter.text}"
        if (
            _SAYS_EITHER.search(said)
            or re.search(_SAYS_WHEN, parameter.own_text)
            or parameter.words & _QUALIFIERS
        ):
            return None
        if parameter.is_key or not (sends(subject) or lab.siblings):
            return None
        for bench, base in islice(self._modes(), 1):
            bare = base.trace.call
            for each in extras:
                bare = varied(subject, bare, each.path, ABSENT) or bare
            others = [each for each in extras if each is not parameter and not each.is_key]
            alone, beside = (self._pair(bench, call) for call in (bare, filled(subject, bare, others)))
            if len(alone) == len(beside) == 2 and _has_work(alone[0]):
                lost = [pair for pair in (alone, beside) if are_alike(pair[0], pair[1], parameter)]
                if len(lost) == 1:
                    how = "it comes alone" if lost[0] is alone else "the other values are given too"
                    return self._unused(f"is silently dropped when {how}", bench, *lost[0])
        return None

    def _lost_beside_another(self) -> Case | None:
        """Of two filters that each work alone, one is dropped when both are given."""
        lab, parameter = self._lab, self._parameter
        filters = [
            e
            for e in parameters_of(lab.subject)
            if not e.is_required and e.type == "string" and not e.default
        ]
        said = " ".join([description_of(lab.tool), *(each.text for each in filters)])
        if (
            parameter not in filters
            or not filters[1:]
            or not only_reads(lab.tool)
            or _SAYS_EITHER.search(said)
        ):
            return None
        if parameter.is_key or not parameter.is_free_text:
            return None
        for bench, base in islice(self._modes(), 1):
            bare = base.trace.call
            for each in filters:
                bare = varied(lab.subject, bare, each.path, ABSENT) or bare
            without, alone = (self._try(bench, bare, each) for each in (ABSENT, NO_MATCH))
            if not (without and alone) or are_alike(without, alone, parameter):
                return None
            for other in [each for each in filters if each is not parameter and not each.is_key][
                :_MOST_OTHERS
            ]:
                shown_before = [
                    v for name, v in leaves(data_of(without.trace.details.result)) if name == other.name
                ]
                for value in [*shown_before[:1], *values_of(lab.subject, other)[:2]]:
                    call = varied(lab.subject, bare, other.path, value) or bare
                    single, both = (self._try(bench, call, each) for each in (ABSENT, NO_MATCH))
                    has_items = single and (sent_by(single.trace) or any(lengths_in(single)))
                    if single and both and has_items and are_alike(single, both, parameter):
                        message = f"{self._name} works alone, but is dropped beside `{other.name}`"
                        fix = "apply both, or say in the description that only one counts"
                        return self._case("beside", message, fix, bench, both, single)
        return None


def _does_the_same(one: Step, other: Step) -> bool:
    outcomes = [(answer_of(step.trace), sent_by(step.trace)) for step in (one, other)]
    return outcomes[0] == outcomes[1] and not changes(one.after, other.after)


def _has_work(step: Step) -> bool:
    """A function of its arguments alone may be there to pick one."""
    return bool(step.trace.details.effects or changes(step.before, step.after))
