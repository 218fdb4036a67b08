"""What the calls to one tool have come to."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_needle.isolation import Attempt
from pytest_needle.model.data import is_absurd
from pytest_needle.model.effects import Effect, FileAccess, Request, Sql, Stopped, Wait
from pytest_needle.model.fault import Fault
from pytest_needle.model.tool import Arguments
from pytest_needle.model.trace import NO_DETAILS, SUCCESS, Kind, Trace

_MOST_SUSPECTS = 25
_MOST_INPUTS = 30
_MANY_RETRIES = 10
_MOST_KINDS = 1000


class History(NamedTuple):
    """All that one worker has done, up to a call."""

    traces: list[Trace]
    start: int
    """Where the sequence of that call begins."""
    worker_number: int


@dataclass
class Suspect:
    """A fault, not yet confirmed."""

    fault: Fault
    history: History
    """It ends in the plainest call that showed the fault."""
    is_absurd: bool
    inputs: list[Arguments] = field(default_factory=list)
    """The first ordinary arguments that showed it."""
    failed_calls: int = 0

    @property
    def rank(self) -> tuple[object, ...]:
        return self.is_absurd, -self.fault.harm, len(self.history.traces)


@dataclass
class Tally:
    counts: Counter[Kind] = field(default_factory=Counter)
    worked: int = 0
    """The successes that were more than an early return."""
    stranded: int = 0
    retried: int = 0
    """The blocked calls that kept trying, as a database client does until its own timeout."""
    answered_in_vain: int = 0
    """The calls that got as far as a made-up reply, and did not work."""
    has_effects: bool = False
    """Some call has tried to change or reach something outside the process."""
    suspects: dict[object, Suspect] = field(default_factory=dict)
    attempts: Counter[Attempt] = field(default_factory=Counter)
    first: dict[str, Trace] = field(default_factory=dict)
    """The first call that ended for each cause, and as "stopped" the first in which something was."""
    _stops: Counter[object] = field(default_factory=Counter)
    _stop_traces: dict[object, Trace] = field(default_factory=dict)

    def count(self, trace: Trace) -> None:
        ending = trace.ending
        if ending is SUCCESS and trace.details is NO_DETAILS:
            self.count_successes(1)
            return
        self.first.setdefault(ending.cause, trace)
        if ending.cause == "stranded":
            self.stranded += 1
        if ending.kind == "blocked":
            stops = [each.what for each in trace.details.effects if type(each) is Stopped]
            if len(stops) - len(set(stops)) >= _MANY_RETRIES:
                self.retried += 1
        if ending.is_unfinished:
            return
        self.counts[ending.kind] += 1
        if ending.did_work:
            self.worked += 1
        elif ending.kind not in ("blocked", "failed") and len(self._stops) < _MOST_KINDS:
            self._stops[ending.place] += 1
            self._stop_traces.setdefault(ending.place, trace)
        if not ending.did_work and any(type(each) is Request for each in trace.details.effects):
            self.answered_in_vain += 1
        if trace.details.stopped or any(map(_is_outward, trace.details.effects)):
            self.has_effects = True
        if trace.details.stopped and len(self.attempts) < _MOST_KINDS:
            self.attempts.update(trace.details.stopped)
            self.first.setdefault("stopped", trace)

    @property
    def is_stuck_on_replies(self) -> bool:
        """Then neither other tools nor many more arguments will help."""
        return not self.worked and self.answered_in_vain > self.counts.total() / 2

    def count_successes(self, number: int) -> None:
        self.counts["ok"] += number
        self.worked += number

    def suspect(self, fault: Fault, history: History, *, is_counted: bool) -> None:
        """Note a fault of the last call in a history."""
        known, last = self.suspects.get(fault.key), history.traces[-1]
        if known is None and len(self.suspects) >= _MOST_SUSPECTS:
            return
        if known is None or len(known.inputs) < _MOST_INPUTS or fault.harm > known.fault.harm:
            new = Suspect(fault, history, is_absurd(last.call.arguments))
            if known is None or new.rank < known.rank:
                new.history = history._replace(traces=history.traces[:])
                if known:
                    new.inputs, new.failed_calls = known.inputs, known.failed_calls
                known = self.suspects[fault.key] = new
            if not new.is_absurd:
                known.inputs.append(last.call.arguments)
        if is_counted and last.ending.kind == "failed" and fault.severity == "error":
            known.failed_calls += 1

    def stops(self) -> list[Trace]:
        """Return a call for each refusal, error and early return, the commonest first."""
        return [self._stop_traces[place] for place, _ in self._stops.most_common()]


def _is_outward(effect: Effect) -> bool:
    if isinstance(effect, FileAccess):
        return effect.action not in ("read", "list")
    return bool(effect.database) if isinstance(effect, Sql) else not isinstance(effect, Wait)
