"""Proposing one tool's next arguments, from the inputs that reached something new."""

from __future__ import annotations

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice
from random import Random
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from needle.inspection import Schema
from pytest_needle.fuzz.calls.outcome import PLAIN_SUCCESS, Outcome
from pytest_needle.fuzz.code.source import Line, UserCode
from pytest_needle.fuzz.hints.clues import Clues
from pytest_needle.fuzz.hints.offers import WORD
from pytest_needle.fuzz.hints.prose import values_in
from pytest_needle.fuzz.inputs.data import ABSENT, DataPath, get, is_absurd, name_at, places, put
from pytest_needle.fuzz.inputs.numbers import NumberSlot
from pytest_needle.fuzz.inputs.relations import Tie, related, retied, ties_in
from pytest_needle.fuzz.inputs.slot import Position, interleaved, pick
from pytest_needle.fuzz.inputs.strings import StringSlot
from pytest_needle.fuzz.inputs.tree import Pools, Tree
from pytest_needle.fuzz.search.caution import Caution
from pytest_needle.isolation import mask
from pytest_needle.records import Arguments, ToolUnderTest

_MOST_LEADS = 200
_MOST_SUCCESSES = 48
_HEARINGS = 4
_SLOW = 0.2
_TAKEN = re.compile(r"\b(?:already|exists|duplicate|taken|in use|unique)\b", re.IGNORECASE)
# How often the named, usual and awkward candidates of a slot get their turn.
_TIER_SHARES = (3, 1, 3)


@dataclass(eq=False)
class _Lane:
    """The candidates of one slot, tried in order in one input."""

    path: DataPath
    values: list[Any]
    share: int
    tried: int = 0


@dataclass(eq=False)
class _Lead:
    """An input worth varying."""

    arguments: Arguments
    kind: str = "ok"
    lines: tuple[Line, ...] = ()
    blamed: frozenset[str] = frozenset()
    """The parameters that its refusal speaks of."""
    tries: int = 0
    positions: list[Position] = field(default_factory=list)
    """A position that matters more stands here several times."""
    ties: list[Tie] = field(default_factory=list)
    lanes: list[_Lane] = field(default_factory=list)
    open_lanes: list[_Lane] = field(default_factory=list)


class Explorer:
    def __init__(
        self,
        tool: ToolUnderTest,
        schema: Schema,
        given: Mapping[str, list[Any]],
        code: UserCode,
        pools: Pools,
    ) -> None:
        self.clues = Clues(tool, code)
        self.tree = Tree(tool, schema, self.clues, given, pools)
        self._is_valid = self.tree.validator(schema)
        self.accepts = self._is_valid_and_given if given else self._is_valid
        self.given = given
        self.successes: list[Arguments] = []
        self._rng = Random(f"{pools.seed} {tool.name}")
        self._openings: Iterator[Arguments] = self._opening_moves(schema)
        self._leads: list[_Lead] = []
        self._weights: list[float] = []
        self._until_reweighing = 0
        self._open_ended: list[Position] = []
        """The places that take endless values."""
        self.used_up: set[str] = set()
        """Parameters that take each value only once, as a name that must be unique does."""
        self._endings: Counter[object] = Counter()
        self.caution = Caution()

    def _is_valid_and_given(self, arguments: Arguments) -> bool:
        for path, value in places(arguments):
            given = self.given.get(path[-1])
            # A nested property of the same name may be of another kind, and then the values are not for it.
            if given and value not in given and (len(path) == 1 or type(value) is type(given[0])):
                return False
        return self._is_valid(arguments)

    def propose(self, repeated: Arguments | None = None) -> Arguments | None:
        """Return valid arguments, not always new ones, or None if this attempt came to nothing.

        `repeated` is a proposal that was not new, to be varied further.
        """
        arguments = next(self._openings, None)
        try:
            if arguments is None and repeated is not None and self._open_ended:
                path, slot, _ = pick(self._rng, self._open_ended)
                arguments = put(repeated, path, slot.scramble(get(repeated, path), self._rng))
            elif arguments is None:
                arguments = self._varied()
            if self.accepts(arguments) and self.caution.allows(arguments):
                return arguments
        except (LookupError, TypeError, ValueError, AttributeError):
            pass  # An earlier change in the same input took away the place of a later one.
        return None

    def start_from(self, other: Explorer, failing: Arguments, path: DataPath) -> None:
        """Begin with a failing input, varied in one place, and with the leads of another search."""
        slots = [each.slot for each in self.tree.root.positions(failing, (), False) if each.path == path]
        values = interleaved(tier[:15] for slot in slots for tier in slot.candidates)
        values += [-old] if type(old := get(failing, path)) in (int, float) else []
        varied = [put(failing, path, value) for value in values]
        self._openings = chain(varied, [lead.arguments for lead in other._leads], self._openings)
        self.caution = other.caution

    def observe(self, arguments: Arguments, outcome: Outcome) -> bool:
        """Learn from a call. Return whether it did something new."""
        if outcome is PLAIN_SUCCESS and len(self.successes) == _MOST_SUCCESSES and self._rng.random() > 0.05:
            return False
        ending = (outcome.kind, outcome.place)
        hearings = self._endings[ending]
        if hearings or len(self._endings) < 2 * _MOST_LEADS:
            self._endings[ending] += 1
        # A returned error has no place but its words, and words that quote the input are always new.
        is_new = bool(outcome.new_lines) or (
            not hearings and len(self._endings) < (12 if outcome.kind == "returned_error" else _MOST_LEADS)
        )
        if outcome.kind == "ok":
            if len(self.successes) < _MOST_SUCCESSES:
                self.successes.append(arguments)
            elif not is_absurd(arguments):
                self.successes[int(self._rng.random() * _MOST_SUCCESSES)] = arguments
        if outcome.seconds > _SLOW:
            self.caution.avoid(arguments, self.successes)
        if is_new or (outcome.text and 0 < hearings < _HEARINGS) or outcome.offers:
            self._learn(arguments, outcome, is_new)
        return is_new

    def _learn(self, arguments: Arguments, outcome: Outcome, is_new: bool) -> None:
        sent = [
            (name_at(path), value)
            for path, value in islice(places(arguments), 200)
            if type(value) in _SCALARS
        ]
        own = {value for _, value in sent}
        offers = [offer for offer in (*outcome.offers, *outcome.glimpses) if offer.value not in own]
        has_learnt = self.clues.reach(outcome.new_lines) | self.clues.learn(offers)
        blamed = _blamed(outcome.text, sent, arguments, self.tree.root.schema)
        is_answer = outcome.kind in ("refused", "returned_error")
        heard = [value for value in values_in(mask(outcome.text)) if value not in own] if is_answer else []
        if is_answer and self.successes and _TAKEN.search(outcome.text):
            names = [
                name
                for name, value in arguments.items()
                if type(value) in (str, int) and name not in self.given
            ]
            self.used_up.update([name for name in names if name in blamed] or names[:1])
        if is_new and blamed:  # A value may have to be a part of another, as a column is of a table.
            others = (value for name, value in sent if name not in blamed and type(value) is str)
            heard += [word for text in islice(others, 4) for word in re.findall(WORD, text[:200])[:3]]
        for slot in list(self.tree.filled):
            if has_learnt and is_new:
                slot.refresh()
            if heard and isinstance(slot, StringSlot | NumberSlot) and (slot.name in blamed or not blamed):
                slot.hear(heard[:40] if blamed else heard[:8])
        if is_new and len(self._leads) < _MOST_LEADS and not outcome.ended_worker:
            lines = tuple(map(self.clues.lines.statement, (*outcome.new_lines, *outcome.stopped_at)))
            self._leads.append(_Lead(arguments, outcome.kind, lines, blamed))
        self._until_reweighing = 0 if is_new else self._until_reweighing

    def _opening_moves(self, schema: Schema) -> Iterator[Arguments]:
        root = self.tree.root
        for rank, stride in ((0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (3, 0)):
            yield root.build(rank, is_full=False, stride=stride)
            yield root.build(rank, is_full=True, stride=stride)
        if not self.given:
            drawn = self.tree.pool(schema)[: 3 if self.accepts(root.build(0, is_full=False)) else None]
            yield from (dict(sorted(call.items())) for call in drawn if type(call) is dict)

    def _varied(self) -> Arguments:
        rng = self._rng
        way = rng.random()
        if way < (0.12 if self.successes else 0.3) or not self._leads:
            self.tree.common_size = 1 + int(rng.random() * 4)
            drawn: Arguments = self.tree.root.draw(rng, pick(rng, (0.0, 0.0, 0.1, 0.3)))
            return drawn
        lead = self._next_lead()
        if way > 0.92 and self.successes:
            return self._changed(pick(rng, self.successes), lead.positions)
        varied = self._swept(lead) if way < 0.6 else None
        if varied is None:
            varied = self._changed(lead.arguments, lead.positions)
        for name in sorted(self.used_up) if self.used_up else ():
            if name in varied and varied[name] is lead.arguments.get(name) and rng.random() < 0.6:
                varied = {**varied, name: _unused(varied[name], rng)}
        return retied(varied, lead.arguments, lead.ties, rng) if lead.ties else varied

    def _swept(self, lead: _Lead) -> Arguments | None:
        """Put the next untried candidate into one place of the lead."""
        rng, lanes = self._rng, lead.open_lanes
        while lanes:
            index = int(rng.random() * len(lanes))
            lane = lanes[index]
            if lane.tried < len(lane.values):
                lane.tried += 1
                swept: Arguments = put(lead.arguments, lane.path, lane.values[lane.tried - 1])
                return swept
            lanes[index] = lanes[-1]
            lanes.pop()
        return None

    def _changed(self, arguments: Arguments, positions: list[Position]) -> Arguments:
        rng = self._rng
        for _ in range(pick(rng, (1, 1, 1, 2, 2, 3)) if positions else 0):
            path, slot, is_optional = pick(rng, positions)
            value, way = get(arguments, path), rng.random()
            if way < 0.15 and (other := pick(rng, positions)).path != path:
                arguments = related(arguments, path, other.path, rng)
            elif way < 0.22 and is_optional:
                arguments = put(arguments, path, ABSENT)
            elif way < 0.5 or value is ABSENT:
                arguments = put(arguments, path, slot.draw(rng, 0.4))
            else:
                arguments = put(arguments, path, slot.mutate(value, rng))
        return arguments

    def _next_lead(self) -> _Lead:
        if self._until_reweighing <= 0:
            self._until_reweighing = 40 + 2 * len(self._leads)
            self._weights = list(accumulate(map(self._weight, self._leads)))
            for lead in self._leads:
                if not lead.open_lanes or lead.tries < 200:
                    lead.open_lanes = [
                        n for n in lead.lanes if n.tried < len(n.values) for _ in range(n.share)
                    ]
        self._until_reweighing -= 1
        lead = self._leads[bisect(self._weights, self._rng.random() * self._weights[-1])]
        if not lead.tries:
            self._lay_out(lead)
        lead.tries += 1
        return lead

    def _weight(self, lead: _Lead) -> float:
        if any(map(self.clues.lines.is_gate, lead.lines)):
            worth = 1.5 if lead.kind == "ok" or not self.successes else 1.0
        else:
            worth = 1.0 if lead.kind == "ok" else 0.08
        return float(worth * (0.2 if is_absurd(lead.arguments) else 1) / (1 + lead.tries / 100) ** 0.7)

    def _lay_out(self, lead: _Lead) -> None:
        """Find the lead's positions, and favour those that the code or the refusal points to."""
        lines, labels_in = self.clues.lines, self.clues.usage.labels_in
        known = [line for line in lead.lines if line in lines.nodes]
        used = {label for line in known for label in labels_in(lines.nodes[line])}
        tested = {label for line in known if lines.is_gate(line) for label in labels_in(lines.nodes[line])}
        lead.ties = list(islice(ties_in(lead.arguments), 4))
        optional: dict[DataPath, None] = {}
        for position in self.tree.root.positions(lead.arguments, (), False):
            name = position.slot.name
            share = (
                1 + (name in used) + 2 * (name in tested) + 4 * (name in lead.blamed and lead.kind != "ok")
            )
            lead.positions += [position] * share
            tiers = zip(position.slot.candidates, _TIER_SHARES, strict=True)
            lead.lanes += [_Lane(position.path, tier, share * turns) for tier, turns in tiers]
            near = position.slot.near(get(lead.arguments, position.path))
            lead.lanes.append(_Lane(position.path, near, share * 2))
            if isinstance(position.slot, StringSlot | NumberSlot) and len(self._open_ended) < 100:
                self._open_ended.append(position)
            if position.is_optional:
                optional[position.path] = None
        lead.lanes += [_Lane(path, [ABSENT], 3) for path in optional]
        lead.open_lanes = [lane for lane in lead.lanes if lane.values for _ in range(lane.share)]


_SCALARS = (str, int, float)


def _unused(value: Any, rng: Random) -> Any:
    """Return a value of the same shape that has probably not been sent."""
    if type(value) is not str:
        return value + 1 + int(rng.random() * 500) if type(value) is int else value
    digits = re.sub(r"\d{1,3}(?!.*\d)", lambda run: "".join(rng.choices("123456789", k=len(run[0]))), value)
    if digits != value and rng.random() < 0.7:
        return digits
    letters = ascii_uppercase if value.isupper() else ascii_lowercase
    return re.sub(
        r"[A-Za-z]{1,3}\b", lambda run: "".join(rng.choices(letters, k=len(run[0]))), value, count=1
    )


def _blamed(text: str, sent: list[tuple[str, Any]], arguments: Arguments, schema: Schema) -> frozenset[str]:
    if not text:
        return frozenset()
    message = text.partition(": ")[2] + text if ": " in text else text
    words = message.lower().replace("_", " ")
    names = {*(name for name, _ in sent), *arguments, *schema.get("properties", ())}
    quoted = {
        name
        for name, value in sent
        if repr(value) in message or (len(str(value)) > 2 and str(value) in message)
    }
    return frozenset(
        quoted | {name for name in names if len(name) > 2 and name.lower().replace("_", " ") in words}
    )
