"""Adding examples in which one call that works gets other arguments and other replies."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from pytest_needle.checks.recordings.player import Take
from pytest_needle.execution.stand_ins import is_failure
from pytest_needle.fuzz.recording.candidates import ending_of
from pytest_needle.fuzz.recording.probes import Probe, absent_arguments, other_replies, probed, probes
from pytest_needle.fuzz.recording.selection import Selection
from pytest_needle.model.call import Call
from pytest_needle.model.data import get
from pytest_needle.model.trace import Trace

_MOST_PROBES = 24


def show_absent_arguments(selection: Selection, base: Take) -> Call:
    """Return the call with as many of its optional arguments as work together."""
    *before, call = base.calls
    call = call._replace(replies=[each for each in call.replies if "to" not in each or "variant" in each])
    shown = {name for take in selection.kept for each in take.calls for name in each.arguments}
    full, failed = call, dict[object, Probe]()
    for probe in absent_arguments(call, before, selection.own):
        if probe.path[0] not in full.arguments and probe.path[0] not in shown:
            trace = _try(selection, before, fuller := probed(full, [probe]))
            # A filter that matches nothing would hide what all the other arguments do.
            if (
                trace
                and trace.ending.did_work
                and not (before and _share_shown(trace, base) < 1 / len(base.calls))
            ):
                full = fuller
            else:
                failed.setdefault(probe.path[0], probe)
    if full != call:
        selection.keep(selection.take([*before, full]))
    for name, probe in failed.items():
        if name not in full.arguments:
            selection.keep(selection.take([*before, probed(call, [probe])]))
    return full


def _share_shown(trace: Trace, base: Take) -> float:
    return len(repr(trace.details.result)) / len(repr(base.traces[-1].details.result))


def show_arguments(selection: Selection, base: Take) -> None:
    before, full = base.calls[:-1], show_absent_arguments(selection, base)
    fitting: dict[object, list[Probe]] = {}
    for probe in probes(full, selection.own, has_store=bool(before)):
        trace = _try(selection, before, probed(full, [probe]))
        if trace is None or (probe.is_edge and _is_refused_already(selection, probe, trace)):
            continue
        is_blank = not probe.value and probe.value is not False
        if not trace.ending.did_work:
            if probe.is_edge or ending_of(trace) not in selection.endings:
                selection.keep(selection.take([*before, trace.call]))
        elif is_blank or (before and _share_shown(trace, base) < 1):
            # A zero, or a value that narrows the result, would hide what the other arguments do.
            take = selection.take([*before, trace.call])
            if take and (is_blank or not selection.has_outcome(take)):
                selection.keep(take)
        else:
            fitting.setdefault(probe.path, []).append(probe)
    nulls = [
        Probe((name,), None)
        for name in full.arguments
        if selection.own.accepts(full.arguments | {name: None})
    ]
    # One call can show a value of each argument.
    for row in [*list(zip_longest(*fitting.values()))[:_MOST_PROBES], nulls]:
        _add_together(selection, before, full, [probe for probe in row if probe])


def _is_refused_already(selection: Selection, probe: Probe, trace: Trace) -> bool:
    """Whether a chosen call is refused with the same value, in the same way."""
    lasts = (take.traces[-1] for take in selection.chosen)
    alike = (last for last in lasts if not trace.ending.did_work and ending_of(last) == ending_of(trace))
    return any(get(last.call.arguments, probe.path) == probe.value for last in alike)


def _add_together(selection: Selection, before: list[Call], call: Call, row: list[Probe]) -> None:
    take = selection.take([*before, probed(call, row)]) if row else None
    if len(row) <= 1 or (take and take.traces[-1].ending.did_work):
        selection.keep(take)
    else:
        _add_together(selection, before, call, row[: len(row) // 2])
        _add_together(selection, before, call, row[len(row) // 2 :])


def show_replies(selection: Selection, base: Take) -> None:
    *before, call = base.calls
    # Only replies that are made up afresh tell how they could differ.
    trace = _try(selection, before, call._replace(replies=())) if call.replies else None
    for replies in other_replies(selection.player.executor.variants(trace)) if trace else ():
        take = selection.take([*before, call._replace(replies=replies)])
        # A null that is handled like an absent field still has to be handled.
        if take and not (is_failure(replies[0]) and selection.has_outcome(take)):
            selection.keep(take)


def _try(selection: Selection, before: Sequence[Call], call: Call) -> Trace | None:
    take = selection.take([*before, call])
    return take.traces[-1] if take else None
