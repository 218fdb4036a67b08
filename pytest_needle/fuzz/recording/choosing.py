"""Choosing few and plain calls that show all that is known of one tool."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from pytest_needle.checks.recordings.player import Take
from pytest_needle.execution.stand_ins import is_varied
from pytest_needle.fuzz.findings.links import linked
from pytest_needle.fuzz.findings.shrink import Shrinker
from pytest_needle.fuzz.recording import siblings, varying
from pytest_needle.fuzz.recording.candidates import Candidate, ending_of, is_odd
from pytest_needle.fuzz.recording.probes import Probe, probed
from pytest_needle.fuzz.recording.selection import Selection, own_texts
from pytest_needle.model.call import Call
from pytest_needle.model.data import name_at
from pytest_needle.model.trace import Place

_TRIES = 12
_MOST_RUN_UPS = 2
_LONGEST_SEQUENCE = 12
# Text that says nothing to a reader, such as "." or a piece of JSON.
_NONSENSE = re.compile(r'\A.{0,2}\Z|["\n]|\.(?:py|toml)\b')

Shows = Callable[[Take], bool]


def choose(selection: Selection, candidates: Sequence[Candidate]) -> list[Take]:
    for candidate in sorted((each for each in candidates if not each.is_rich), key=lambda each: each.rank):
        _consider(selection, candidate)
    if not selection.kept:
        _show_riches(selection, (each.calls for each in candidates if each.is_rich))
    takes = map(selection.up_to_own, (*selection.kept, *selection.chosen))
    if working := [take for take in takes if take.traces[-1].ending.did_work]:
        base = max(working, key=_promise)
        if selection.kept:
            varying.show_absent_arguments(selection, base)
        else:
            siblings.show_their_effects(selection, base)
            varying.show_arguments(selection, siblings.with_more_stored(selection, base))
            varying.show_replies(selection, base)
    return siblings.joined(selection, siblings.with_witnesses(selection))


def _promise(take: Take) -> tuple[bool, bool, int, int, int]:
    """A call that finds something stored, runs much code and returns much has most to show when varied."""
    last = take.traces[-1]
    is_plain = not is_odd(take.calls) and not any(map(is_varied, last.call.replies))
    own = {p for trace in take.traces if trace.call.tool is last.call.tool for p in trace.details.new_places}
    values, length = len(last.details.values), len(take.traces)
    return is_plain, length > 1 and values > 0, len(own), -length, values


def _show_riches(selection: Selection, sequences: Iterable[list[Call]]) -> None:
    def riches(take: Take | None) -> int:
        return len(take.traces[-1].details.values) if take and take.traces[-1].ending.did_work else 0

    best = max((selection.take(calls, finds_lines=True) for calls in sequences), key=riches, default=None)
    if best and (most := riches(best)) > max(map(riches, selection.chosen), default=0):
        selection.keep(_simplified(selection, best, lambda take: riches(take) >= most))


def _consider(selection: Selection, candidate: Candidate) -> None:
    wanted = set(candidate.places) - selection.places
    if selection.kept:  # The branches within a line differ between versions of Python.
        wanted = {place for place in wanted if not place[2]}
    is_absurd = any(selection.own.is_absurd(call.arguments) for call in candidate.calls)
    if not wanted and (selection.kept or is_absurd or candidate.ending in selection.endings):
        return
    if selection.tries <= 0 and len(candidate.calls) > _LONGEST_SEQUENCE:
        return

    def shows(take: Take) -> bool:
        return wanted <= take.places if wanted else ending_of(take.traces[-1]) == candidate.ending

    take = selection.take(candidate.calls, finds_lines=True)
    if take and wanted and not shows(take) and candidate.earlier:
        longer = (
            selection.take([*each, *candidate.calls], finds_lines=True)
            for each in _run_ups(selection, candidate)
        )
        take = next((each for each in longer if each and shows(each)), None)
    if not (take and shows(take)) or (not wanted and _path(take) in map(_path, selection.chosen)):
        return
    take = _simplified(selection, take, shows)
    is_incidental = take.traces[-1].ending.kind == "failed" and is_odd(take.calls)
    # Two errors that differ only in a library's words look the same in the file.
    if len(take.traces) <= _LONGEST_SEQUENCE and (
        wanted or not (is_incidental or selection.has_outcome(take))
    ):
        selection.keep(take)


def _run_ups(selection: Selection, candidate: Candidate) -> Iterator[list[Call]]:
    """Yield what may prepare the ground for it. All that its worker had done is dear to cut down."""
    known = (take.calls for take in selection.chosen if take.traces[-1].ending.did_work)
    yield from sorted(known, key=len, reverse=True)[:_MOST_RUN_UPS]
    if selection.tries > 0:
        selection.tries -= 1
        worked = (trace.call for trace in candidate.earlier if trace.ending.did_work)
        yield [call._replace(links=()) for call in worked]


def _path(take: Take) -> tuple[set[Place], str, str]:
    """Two errors that take one path differ only in the values that they quote."""
    raised = str(take.outcomes[-1].get("raised")).partition(":")[0]
    return take.places, take.traces[-1].ending.kind, raised


def _simplified(selection: Selection, take: Take, shows: Shows) -> Take:
    best, tries = take, min(_TRIES, selection.tries)

    def improves(calls: list[Call]) -> bool:
        nonlocal best
        if (trial := selection.take(calls, finds_lines=True)) is None or not shows(trial):
            return False
        best = trial
        return True

    def still_shows(calls: list[Call]) -> bool:
        nonlocal tries
        # An ordinary value says more than "" or 0 does, so only odd ones are made simpler.
        if (
            tries <= 0
            or not selection.accepts(calls)
            or (len(calls) == len(best.calls) and not is_odd(best.calls))
        ):
            return False
        tries -= 1
        selection.tries -= 1
        return improves(calls)

    if len(take.traces) > 1 or is_odd(take.calls):
        pinned = {name for search in selection.searches.values() for name in search.given}
        Shrinker(take.calls, still_shows, pinned, is_coarse=lambda: True).shrink()
    names = {text: name_at(path) for call in best.calls for path, text in own_texts(call)}
    for text in filter(_NONSENSE.search, names):
        improves([_renamed(call, text, f"my-{names[text]}") for call in best.calls])
    relinked = linked(best.traces)
    if sum(len(call.links) for call in relinked) > sum(len(call.links) for call in best.calls):
        improves(relinked)
    return best


def _renamed(call: Call, old: str, new: str) -> Call:
    """Ordinary replies are dropped, since they may answer the old request only."""
    renamed = probed(call, [Probe(path, new) for path, text in own_texts(call) if text == old])
    is_ordinary = not any(map(is_varied, call.replies))
    return renamed._replace(replies=()) if is_ordinary and renamed != call else renamed
