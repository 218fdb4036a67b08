"""Adding examples in which one call that works gets other arguments and other replies."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from pytest_needle.checks.recordings.player import Take
from pytest_needle.execution.stand_ins import is_failure
from pytest_needle.fuzz.recording.candidates import ending_of
from pytest_needle.fuzz.recording.probes import (
    MOST_MEMBERS,
    Probe,
    absent_arguments,
    other_replies,
    probed,
    probes,
)
from pytest_needle.fuzz.recording.selection import Selection
from pytest_needle.model.call import Call
from pytest_needle.model.data import get
from pytest_needle.model.trace import Trace

_MOST_ALONE = 4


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
    # One argument may do its work only when another is given too.
    for name in [name for name in full.arguments if name not in call.arguments][:_MOST_ALONE]:
        take = selection.take([*before, probed(call, [Probe((name,), full.arguments[name])])])
        if take and not selection.has_outcome(take):
            selection.keep(take)
    for probe in failed.values():
        if probe.path[0] not in full.arguments:
            selection.keep(selection.take([*before, probed(call, [probe])]))
    return full


def _share_shown(trace: Trace, base: Take) -> float:
    return len(repr(trace.details.result)) / len(repr(base.traces[-1].details.result))


def show_arguments(selection: Selection, base: Take) -> None:
    before, full = base.calls[:-1], show_absent_arguments(selection, base)
    by_place: dict[object, list[Probe]] = {}
    for probe in probes(full, selection.own, has_store=bool(before)):
        if not selection.accepts([call := probed(full, [probe])]):
            continue
        # A zero, or a value that narrows the result, would hide what the other arguments do.
        if not probe.value and probe.value is not False:
            _keep_if_telling(selection, selection.take([*before, call]), probe)
        elif before and (take := selection.take([*before, call])) and _share_shown(take.traces[-1], base) < 1:
            if not selection.has_outcome(take):
                _keep_if_telling(selection, take, probe)
        else:
            by_place.setdefault(probe.path, []).append(probe)
    nulls = [
        Probe((name,), None)
        for name in full.arguments
        if selection.own.accepts(full.arguments | {name: None})
    ]
    for row in [*list(zip_longest(*by_place.values()))[:MOST_MEMBERS], nulls]:
        _show_together(selection, before, full, [probe for probe in row if probe])


def _show_together(selection: Selection, before: list[Call], call: Call, row: list[Probe]) -> None:
    """One call can show a value of each argument, but for those that are refused."""
    if not row:
        return
    if _works(take := selection.take([*before, probed(call, row)])):
        selection.keep(take)
        return
    takes = [selection.take([*before, probed(call, [probe])]) for probe in row]
    working = [probe for probe, take in zip(row, takes, strict=True) if _works(take)]
    if working and _works(together := selection.take([*before, probed(call, working)])):
        selection.keep(together)
    else:
        working = []
    for probe, take in zip(row, takes, strict=True):
        if probe not in working:
            _keep_if_telling(selection, take, probe)


def _works(take: Take | None) -> bool:
    return take is not None and take.traces[-1].ending.did_work


def _keep_if_telling(selection: Selection, take: Take | None, probe: Probe) -> None:
    """A refusal tells something if it is a new one, or the first of a value at a limit."""
    if take is None:
        return
    ending = ending_of(take.traces[-1])
    alike = [each.calls[-1] for each in selection.chosen if ending_of(each.traces[-1]) == ending]
    is_new_edge = probe.is_edge and all(get(call.arguments, probe.path) != probe.value for call in alike)
    if _works(take) or not alike or is_new_edge:
        selection.keep(take)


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
