"""Keeping, of all the calls that a search makes, the few from which experiments start."""

from __future__ import annotations

from collections.abc import Container, Mapping
from functools import cache, partial

from pytest_needle.checks.experiments.lab import Subject
from pytest_needle.fuzz.search import Proposal, Proposer, ProposerWrapper
from pytest_needle.fuzz.tool_search import ToolSearch
from pytest_needle.model.call import Call, without
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.trace import Trace

_MOST_NOTABLE = 24
_MOST_SHORT = 6
_WORKING_EXAMPLES = 3


class Specimens:
    """Those of one tool. Each is a sequence of traces that ends in a call to it."""

    def __init__(self) -> None:
        self._notable: list[list[Trace]] = []
        self._short: list[list[Trace]] = []
        self._new: list[list[Trace]] = []
        self._failures: dict[object, list[Trace]] = {}

    def note(self, traces: list[Trace], end: int) -> None:
        _, ending, details = traces[end - 1]
        if not ending.did_work:
            known = self._failures.get(key := (ending.kind, ending.place))
            is_wanted = end < len(known) if known else len(self._failures) < _MOST_NOTABLE
            if is_wanted and not ending.ended_worker:
                self._failures[key] = traces[:end]
                if not known:
                    self._new.append(traces[:end])
        elif details.new_places and len(self._notable) < _MOST_NOTABLE:
            self._notable.append(traces[:end])
            self._new.append(traces[:end])
        elif len(self._short) < _MOST_SHORT or end < len(self._short[-1]):
            if not (self._short or self._notable):
                self._new.append(traces[:end])
            self._short = sorted([*self._short, traces[:end]], key=len)[:_MOST_SHORT]

    def take_new(self) -> list[list[Trace]]:
        """Return one for each thing that the tool has first done since this was last asked."""
        new, self._new = self._new, []
        return new

    def examples(self, search: ToolSearch) -> list[list[Call]]:
        """Return a few calls that worked, and a few that did not."""
        subject = self.subject(search)
        distinct = [each for at, each in enumerate(subject.worked) if each not in subject.worked[:at]]
        return [*distinct[:_WORKING_EXAMPLES], *subject.failed]

    def subject(self, search: ToolSearch, among: Container[ToolUnderTest] | None = None) -> Subject:
        """With `among`, its scripts call only those tools."""

        def ordinary(specimens: list[list[Trace]]) -> list[list[Trace]]:
            usable = (each for each in specimens if among is None or all(t.call.tool in among for t in each))
            return [each for each in usable if not search.is_absurd(each[-1].call.arguments)]

        worked, failed = ordinary([*self._notable, *self._short]), ordinary([*self._failures.values()])
        return Subject(
            prepared=search.prepared,
            parameters=search.parameters,
            given=search.given.keys(),
            successes=search.successes,
            likeliest=search.likeliest,
            fullest=cache(partial(search.slots.root.build, 0, is_full=True)),
            examples=search.examples,
            worked=[_calls(each) for each in worked],
            failed=[_calls(each) for each in failed],
            traces=[each[-1] for each in (*worked, *failed)],
            lines=search.hints.lines,
            names=search.hints.names,
        )


def _calls(traces: list[Trace]) -> list[Call]:
    failed = {number for number, trace in enumerate(traces[:-1]) if trace.ending.kind != "ok"}
    return without([trace.call for trace in traces], failed)


class Collecting(ProposerWrapper):
    """A proposer that also fills each tool's specimens."""

    def __init__(self, proposer: Proposer, specimens: Mapping[ToolUnderTest, Specimens]) -> None:
        super().__init__(proposer)
        self._specimens = specimens

    def learn(self, proposal: Proposal, traces: list[Trace]) -> bool:
        has_news = self._proposer.learn(proposal, traces)
        if has_news or len(traces) > 1:
            for end, trace in enumerate(traces, 1):
                self._specimens[trace.call.tool].note(traces, end)
        return has_news
