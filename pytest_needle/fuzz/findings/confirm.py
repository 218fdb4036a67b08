"""Showing a fault again in a fresh worker, with as little as it takes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from time import monotonic
from typing import NamedTuple

from pytest_needle.checks.calls import faults_in
from pytest_needle.checks.calls.bad_result import BAD_RESULT
from pytest_needle.checks.calls.blocking import BLOCKS_LOOP
from pytest_needle.checks.calls.crash import CRASH
from pytest_needle.checks.calls.death import HANG
from pytest_needle.checks.calls.death import RULES as DEATHS
from pytest_needle.checks.calls.swallowed import SWALLOWED
from pytest_needle.checks.calls.timeouts import NO_TIMEOUT
from pytest_needle.checks.experiments import rechecked
from pytest_needle.checks.experiments.lab import unsearched
from pytest_needle.execution.executor import Executor
from pytest_needle.execution.orders import Detail
from pytest_needle.execution.stand_ins import is_varied
from pytest_needle.fuzz.findings.links import linked
from pytest_needle.fuzz.findings.scaling import enlarged, tamed
from pytest_needle.fuzz.findings.shrink import Shrinker
from pytest_needle.fuzz.findings.validity import is_valid
from pytest_needle.fuzz.tally import Suspect
from pytest_needle.fuzz.tool_search import ToolSearch
from pytest_needle.model.call import Call
from pytest_needle.model.effects import Program, Request
from pytest_needle.model.fault import Case, Fault
from pytest_needle.model.questions import is_answer
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.trace import Ending, Trace

_TRIES = 400
_TRIES_IN_FRESH_WORKERS, _TRIES_IN_FRESH_SERVERS = 70, 12
_TRIES_AFTER_RELINKING = 25
_SHARE_FOR_A_WARNING = 0.2
_SHRINK_SECONDS = 8.0
_REPEATS = 3
# Shares of the timeout: for a try while shrinking a hang, and for one while shrinking anything else.
_PATIENCE_WITH_A_HANG, _PATIENCE = 1 / 30, 1 / 3


class Shown(NamedTuple):
    fault: Fault
    traces: list[Trace]

    @property
    def calls(self) -> list[Call]:
        return [trace.call for trace in self.traces]


class Confirmer:
    def __init__(
        self, executor: Executor, tools: Mapping[ToolUnderTest, ToolSearch], end: float = math.inf
    ) -> None:
        """At `end` shrinking stops. A fault is confirmed however late it is."""
        self._end = end
        self._executor = executor
        self._tools = tools
        self._timeout = max(search.prepared.timeout for search in tools.values())

    def confirm(self, suspect: Suspect) -> Case | None:
        """Return the smallest case, or a flaky one. None means that there was no fault after all."""
        fault, (traces, _, _) = suspect.fault, suspect.history
        patience = (
            self._timeout * _PATIENCE_WITH_A_HANG if traces[-1].ending.cause == "hang" else self._timeout
        )
        if shown := self._shown_at_once(suspect) or self._shown_after_history(suspect, patience):
            if _follows_a_stop(shown.traces):
                self._recount(suspect, is_blocked=True)
                return None
            return self._case(shown) if self._is_worth_a_word(shown) else None
        # Memory and disk can also run out through the sum of many calls, and that is no call's fault.
        if fault.rule in DEATHS and (traces[-1].ending.cause == "hang" or traces[-1].ending.limit):
            self._recount(suspect, is_blocked=False)
            return None
        if any(trace.ending.kind == "blocked" for trace in traces[:-1]):
            self._recount(suspect, is_blocked=True)
            return None
        return (
            Case(fault, [traces[-1].call._replace(links=())], is_flaky=True)
            if fault.severity == "error"
            else None
        )

    def replay(self, calls: Sequence[Call]) -> tuple[Ending | None, list[Case]]:
        """Return how stored calls end now, and the faults that they steadily show."""
        traces = self._executor.replay(calls, self._timeout, is_exact=True)
        if len(traces) < len(calls):
            return traces[-1].ending, []
        cases = []
        for fault in faults_in(traces[-1]):
            is_rerun = fault.severity == "error" and fault.rule not in DEATHS
            shown: Shown | None = Shown(fault, traces)
            if is_rerun:
                # The calls may have been stored for another fault, and this one need only the last.
                alone = len(calls) > 1 and not calls[-1].links and self._steady([calls[-1]], fault)
                shown = alone or self._steady(list(calls), fault)
            if shown and not _follows_a_stop(shown.traces) and self._is_worth_a_word(shown):
                cases.append(self._case(shown))
        lab = unsearched(self._tools[calls[-1].tool].prepared, self._executor)
        cases += [Case(fault, calls) for fault in rechecked(lab, list(calls), traces[-1])]
        return traces[-1].ending, cases

    def _shown_at_once(self, suspect: Suspect) -> Shown | None:
        """Most faults need no earlier call. They are shrunk in the worker at hand, which saves a fork."""
        fault, calls = suspect.fault, [suspect.history.traces[-1].call._replace(links=())]
        if fault.rule in DEATHS or suspect.is_absurd or self._executor.rewinds or len(self._tools) > 1:
            return None
        if not self._shows(calls, fault, self._timeout, is_fresh=False):
            return None
        return self._steady(self._shrunk(calls, fault, is_fresh=False), fault)

    def _shown_after_history(self, suspect: Suspect, patience: float) -> Shown | None:
        fault = suspect.fault
        calls = next((each for each in self._histories(suspect) if self._shows(each, fault, patience)), None)
        return self._smallest(self._tamed(calls, fault, patience), calls, fault) if calls else None

    def _histories(self, suspect: Suspect) -> Iterator[list[Call]]:
        """Yield ever more of what came before the failing call."""
        traces, start, worker_number = suspect.history
        calls = [trace.call for trace in traces]
        yield [calls[-1]._replace(links=())]
        if len(calls) - start > 1:
            yield calls[start:]
        if len(calls) > 1:
            # With the same random numbers the ids come out the same, and so can be found and linked.
            again = self._executor.replay(calls, self._timeout, as_worker=worker_number)
            if len(again) == len(calls):
                yield linked([each for each in again[:-1] if each.ending.kind == "ok"] + again[-1:])
                yield linked(again)

    def _recount(self, suspect: Suspect, *, is_blocked: bool) -> None:
        """Calls that failed only through our doing are blocked, or if cut short have no outcome."""
        counts = self._tools[suspect.history.traces[-1].call.tool].tally.counts
        failed = min(suspect.failed_calls, counts["failed"])
        counts["failed"] -= failed
        if is_blocked:
            counts["blocked"] += failed

    def _case(self, shown: Shown) -> Case:
        has_raised = shown.fault.exception is not None and shown.traces[-1].ending.cause == "exception"
        sent = [each for each in shown.traces[-1].details.effects if isinstance(each, Request | Program)]
        fault = shown.fault._replace(effects=shown.fault.effects or sent)
        if fault.rule in (CRASH, BAD_RESULT) and _has_made_up_past(shown.calls):
            fault = fault._replace(lowered=True)
        return Case(fault, shown.calls, False, self._is_absurd(shown.calls), has_raised)

    def _is_absurd(self, calls: Sequence[Call]) -> bool:
        return any(self._tools[call.tool].is_absurd(call.arguments) for call in calls)

    def _is_worth_a_word(self, shown: Shown) -> bool:
        if not all(map(is_valid, shown.calls)):
            return False
        if any(is_varied(reply) for call in shown.calls[:-1] for reply in call.replies):
            return False  # An earlier call has stored an odd reply.
        if shown.fault.rule is SWALLOWED and _has_made_up_past(shown.calls):
            return False
        if shown.fault.severity == "warning" and self._is_absurd(shown.calls):
            return False
        if shown.fault.rule is SWALLOWED and len(shown.calls) == 1 and shown.traces[0].ending.kind == "ok":
            # What happens once in each process is a fallback on first use, and was meant.
            return self._shows(shown.calls * 2, shown.fault, self._timeout) is not None
        return True

    def _shows(
        self,
        calls: list[Call],
        fault: Fault,
        timeout: float,
        *,
        is_fresh: bool = True,
        is_exact: bool = False,
    ) -> Shown | None:
        if is_fresh:
            traces = self._executor.replay(calls, timeout, is_exact=is_exact)
        else:
            traces = self._executor.run(calls, timeout, Detail.ALL)
        faults = faults_in(traces[-1]) if len(traces) == len(calls) else ()
        return next((Shown(other, traces) for other in faults if is_same(fault, other)), None)

    def _tamed(self, calls: list[Call], fault: Fault, patience: float) -> list[Call]:
        """An absurd input lowers the severity, so first see whether a smaller one will do."""
        if not self._is_absurd(calls):
            return calls
        tame = [call._replace(arguments=tamed(call.arguments)) for call in calls]
        is_sendable = all(self._tools[call.tool].accepts(call.arguments) for call in tame)
        return tame if is_sendable and self._shows(tame, fault, patience) else calls

    def _smallest(self, calls: list[Call], original: list[Call], fault: Fault) -> Shown | None:
        # Shrinking in a used worker is far cheaper, and right if what earlier tries left plays no part.
        is_death = fault.rule in DEATHS
        needs_fresh_state = (
            len(calls) > 1
            and not is_death
            and not calls[-1].links
            and self._shows(calls[-1:], fault, self._timeout, is_fresh=False) is not None
        )

        def candidates() -> Iterator[list[Call]]:
            if not needs_fresh_state:
                yield self._shrunk(calls, fault, is_fresh=False)
            if not is_death and (self._executor.runs_server or not self._executor.starts_slowly):
                yield self._shrunk(calls, fault, is_fresh=True)
            yield calls
            # Work that grows with a number may have been only slow so far.
            if fault.rule is HANG:
                larger = [call._replace(arguments=enlarged(call.arguments)) for call in calls]
                if all(self._tools[call.tool].accepts(call.arguments) for call in larger):
                    yield larger
            yield original

        tried: list[list[Call]] = []
        for candidate in candidates():
            if candidate not in tried and (shown := self._steady(candidate, fault)):
                return shown
            tried.append(candidate)
        return None

    def _steady(self, calls: list[Call], fault: Fault) -> Shown | None:
        """A fault that shows by chance must not pass for a steady one, so a cheap one is run repeatedly."""
        shown = self._shows(calls, fault, self._timeout, is_exact=True)
        if shown and fault.severity == "error" and fault.rule not in DEATHS:
            for _ in range(_REPEATS):
                if not any(self._shows(calls, fault, self._timeout, is_fresh=each) for each in (False, True)):
                    return None
        return shown

    def _shrunk(self, calls: list[Call], fault: Fault, *, is_fresh: bool) -> list[Call]:
        if len(calls) == 1 and fault.rule in (BLOCKS_LOOP, NO_TIMEOUT):  # Any call that gets there shows it.
            return calls
        is_death = fault.rule in DEATHS
        tries: float = _TRIES_IN_FRESH_WORKERS if is_fresh else _TRIES
        if self._executor.runs_server and (is_fresh or is_death):
            tries = _TRIES_IN_FRESH_SERVERS
        if fault.severity == "warning":
            tries *= _SHARE_FOR_A_WARNING
        deadline = min(self._end, monotonic() + (self._timeout * _PATIENCE if is_death else _SHRINK_SECONDS))
        timeout = self._timeout * (_PATIENCE_WITH_A_HANG if fault.rule is HANG else _PATIENCE)
        may_be_absurd = self._is_absurd(calls)
        valid = {id(call.arguments): call.arguments for call in calls}
        lost = self._executor.seconds_lost

        def is_costly() -> bool:
            return is_death or self._executor.seconds_lost > lost

        def still_fails(trial: list[Call]) -> bool:
            nonlocal tries
            if tries <= 0 or monotonic() > deadline:
                return False
            for call in trial:
                if id(call.arguments) not in valid:
                    search = self._tools[call.tool]
                    if not search.accepts(call.arguments):
                        return False
                    if not may_be_absurd and search.is_absurd(call.arguments):
                        return False
                    valid[id(call.arguments)] = call.arguments
            tries -= 1
            return self._shows(trial, fault, timeout, is_fresh=is_fresh) is not None

        pinned = {name for search in self._tools.values() for name in search.given}
        calls = Shrinker(calls, still_fails, pinned, is_coarse=is_costly).shrink()
        if len(calls) > 1 and not is_death:
            # Dropping a call turns links to it into plain values, which may now come from another call.
            relinked = linked(self._executor.replay(calls, self._timeout))
            if _links(relinked) > _links(calls) and len(relinked) == len(calls):
                tries = max(tries, _TRIES_AFTER_RELINKING)
                calls = Shrinker(relinked, still_fails, pinned, is_coarse=is_costly).shrink()
        return calls


def _links(calls: list[Call]) -> int:
    return sum(len(call.links) for call in calls)


def _has_made_up_past(calls: Sequence[Call]) -> bool:
    """Whether the last call may have met what an earlier one kept of a made-up reply."""
    return any("to" in reply and not is_answer(reply) for call in calls[:-1] for reply in call.replies)


def _follows_a_stop(traces: list[Trace]) -> bool:
    """Whether a failure needs an earlier call to have been stopped, as that of a closed connection does."""
    bugs = (each.error for each in traces[-1].details.caught if each.is_disguised_bug)
    error = traces[-1].ending.error or next(bugs, None)
    is_of_a_resource = error is not None and (error.is_external or "NoneType" in error.text)
    earlier = [trace.ending for trace in traces[:-1] if trace.ending.kind == "blocked"]
    return any(is_of_a_resource or ending.cause == "exception" for ending in earlier)


def is_same(fault: Fault, other: Fault) -> bool:
    if fault.key == other.key:
        return other.harm >= fault.harm
    # Runaway work ends as a hang or out of memory, whichever limit it meets first, and at any of its lines.
    if fault.rule in DEATHS and other.rule in DEATHS:
        functions = {(file, name) for each in (fault, other) for file, _, name in each.frames[-1:]}
        return fault.rule is not other.rule or len(functions) <= 1
    # A call that was not watched does not know where it returned.
    return fault.rule is other.rule and not fault.variant and not fault.frames
