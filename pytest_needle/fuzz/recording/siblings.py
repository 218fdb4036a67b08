"""Adding calls to the tools that share a store with the one that is recorded."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_needle.checks.recordings.player import Take
from pytest_needle.fuzz.recording.probes import Probe, probed
from pytest_needle.fuzz.recording.selection import Selection, identity
from pytest_needle.model.call import Call, Link, inserted, without
from pytest_needle.model.data import places
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.values import fitted, is_identifying

_MOST_SIBLINGS, _MOST_WITNESSES = 12, 2
_LONGEST_RUN_UP = 3
# For each further item: a word for its texts, a step for its numbers, and whether it keeps the keys that
# other calls name. So neither the texts nor the numbers are in the order of their storing.
_FURTHER_ITEMS = (("alpha", 5, True), ("other", 9, False), ("zulu", 2, True))


def _siblings(selection: Selection, take: Take) -> list[ToolUnderTest]:
    """A stand-in stores nothing, so a tool that sends has none."""
    if "sent" in take.outcomes[-1]:
        return []
    return [tool for tool in selection.searches if tool is not selection.tool][:_MOST_SIBLINGS]


def with_more_stored(selection: Selection, base: Take) -> Take:
    """Return it with more items to choose from, if that shows: one item hides any filter, order or limit."""
    calls = base.calls
    if not 1 < len(calls) <= _LONGEST_RUN_UP + 1 or not _siblings(selection, base):
        return base
    for number in reversed(range(len(calls) - 1)):
        others = [*calls[:number], *calls[number + 1 :]]
        shared = [value for call in others for _, value in places(call.arguments) if type(value) is str]
        copies = [_delayed(copy, gap) for gap, copy in enumerate(_copies(calls[number], shared), 1)]
        take = selection.take(inserted(calls, number + 1, copies))
        if take and len(successes := _without_failures(take)) < len(take.calls):
            take = selection.take(successes)
        if take and take.traces[-1].ending.did_work and take.outcomes[-1] != base.outcomes[-1]:
            selection.keep(take)
            return take
    return base


def _without_failures(take: Take) -> list[Call]:
    return without(take.calls, {n for n, trace in enumerate(take.traces[:-1]) if not trace.ending.did_work})


def _copies(call: Call, shared: list[str]) -> Iterator[Call]:
    linked = {link.path for link in call.links}
    for word, step, keeps_keys in _FURTHER_ITEMS:
        changes = []
        for path, value in places(call.arguments):
            if path in linked or (keeps_keys and value in shared):
                continue
            if type(value) is str and _is_free_text(call, value):
                changes.append(Probe(path, f"{word} {value}" if " " in value else f"{word}{value}"))
            elif type(value) in (int, float):
                changes.append(Probe(path, value + step))
        yield probed(call, changes)


def _is_free_text(call: Call, text: str) -> bool:
    """A date or one of some choices would be refused with a word in front."""
    return not text[:1].isdigit() and f"'{text}'" not in repr(call.tool.parameters)


def show_their_effects(selection: Selection, base: Take) -> None:
    """Keep each sibling's call that, made just before the tool's, changes its answer."""
    if len(base.calls) == 1:
        return
    run_up = base._replace(traces=base.traces[:-1])
    for sibling in _siblings(selection, base):
        if all(call.tool is not sibling for call in base.calls):
            take = selection.take(
                inserted(base.calls, len(run_up.calls), [_about(selection, sibling, run_up)])
            )
            if take and take.traces[-2].ending.did_work and take.outcomes[-1] != base.outcomes[-1]:
                selection.keep(take)


def with_witnesses(selection: Selection) -> list[Take]:
    """What a call stores shows only in a later call, so each success is followed by those that see it."""
    working = [take for take in selection.chosen if take.traces[-1].ending.did_work]
    witnesses = _witnesses(selection, working[0]) if working else []
    followed = []
    for take in selection.chosen:
        longer = None
        if witnesses and take.traces[-1].ending.did_work:
            after = [_delayed(_about(selection, each, take), gap) for gap, each in enumerate(witnesses)]
            longer = selection.take([*take.calls, *after])
        followed.append(longer or take)
    return followed


def _witnesses(selection: Selection, take: Take) -> list[ToolUnderTest]:
    seeing: list[tuple[bool, int, int, ToolUnderTest]] = []
    for sibling in _siblings(selection, take):
        call = _about(selection, sibling, take)
        calls = [*take.calls, call, _delayed(call, 1)]
        after = selection.take(calls)
        if after is None or after.outcomes[-1] != after.outcomes[-2]:
            continue  # It does more than look.
        before = selection.take(without(calls, {len(take.calls) - 1}))
        if before and before.outcomes[-2] == before.outcomes[-1] != after.outcomes[-1]:
            is_writer = "wrote" in after.outcomes[-1] or bool(after.outcomes[-1].get("sent"))
            seeing.append((is_writer, -len(repr(after.outcomes[-1])), len(seeing), sibling))
    return [each[-1] for each in sorted(seeing)[:_MOST_WITNESSES]]


def joined(selection: Selection, takes: list[Take]) -> list[Take]:
    """Make one example of those that have the same run-up, if their last calls do not affect each other."""
    by_run_up: dict[object, list[Take]] = {}
    for number, take in enumerate(takes):
        run_up = identity(take.calls[:-1])
        by_run_up.setdefault(run_up if len(take.calls) > 1 else number, []).append(take)
    result = []
    for alike in by_run_up.values():
        lasts = [_delayed(take.calls[-1], gap) for gap, take in enumerate(alike)]
        whole = selection.take([*alike[0].calls[:-1], *lasts]) if len(alike) > 1 else None
        if whole and whole.outcomes[-len(alike) :] == [take.outcomes[-1] for take in alike]:
            result.append(whole)
        else:
            result += alike
    return result


def _delayed(call: Call, gap: int) -> Call:
    """Return it for a place that many calls later."""
    return call._replace(links=tuple(link._replace(back=link.back + gap) for link in call.links))


def _about(selection: Selection, sibling: ToolUnderTest, take: Take) -> Call:
    """Return a call to follow those of a take, which asks the sibling about whatever they were about."""
    search, last = selection.searches[sibling], take.traces[-1]
    arguments, links = dict(search.likeliest()), []
    texts = [value for _, value in places(last.call.arguments) if type(value) is str]
    for name, guess in list(arguments.items()):
        earlier = [
            (back, call) for back, call in enumerate(reversed(take.calls), 1) if name in call.arguments
        ]
        ids = [each for each in last.details.values if is_identifying(each.name) and is_identifying(name)]
        if earlier:
            back, call = earlier[0]
            arguments[name] = call.arguments[name]
            links += [link for link in _delayed(call, back).links if link.path == (name,)]
        elif ids and (value := fitted(ids[0].value, guess)) is not None:
            arguments[name] = value
            links.append(Link((name,), 1, ids[0].route))
        elif texts and type(guess) is str and search.accepts(arguments | {name: texts[0]}):
            arguments[name] = texts[0]
    return Call(sibling, arguments, tuple(links))
