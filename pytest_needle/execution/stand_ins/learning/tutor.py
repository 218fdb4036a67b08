"""The parent's side of learning: running one call with spies until its replies stop changing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

from pytest_needle.execution.stand_ins.learning.reshaping import pruned, size_of, with_another_kind
from pytest_needle.execution.stand_ins.replies.forms import Replies, Reply, merged
from pytest_needle.execution.stand_ins.replies.knowledge import Endpoint, Key, Knowledge, Report
from pytest_needle.execution.stand_ins.replies.variants import edits_of, path_of
from pytest_needle.model import secrets
from pytest_needle.model.variables import made_up_value

Run: TypeAlias = Callable[[Replies], Report | None]
"""Makes the call as a study. None stands for a call that sent nothing, or died."""

_WRONG_WITH_ANY_REPLY = ("NameError", "ImportError", "ModuleNotFoundError", "ValidationError")
_STATUSES_OF_WRITES = (201, 202, 204)
_MOST_ROUNDS = 8
_MOST_TRIALS = 8
_MOST_RUNS = 30
_LARGE_REPLY = 150
"""In fields."""
_MOST_VARIABLE_ROUNDS = 4


class Tutor:
    def __init__(self, knowledge: Knowledge, run: Run, is_mentioned: Callable[[str], bool]) -> None:
        """`is_mentioned` says whether the user's source has a name."""
        self._is_mentioned = is_mentioned
        self._knowledge = knowledge
        self._run = run
        self._runs_left = _MOST_RUNS

    def study(self, replies: Replies, report: Report) -> bool:
        knowledge = self._knowledge
        # A study replaces an endpoint, and only its habit is changed in place.
        before = ({key: replace(each) for key, each in knowledge.endpoints.items()}, dict(knowledge.made_up))
        is_new = bool(report.lesson.novelties - knowledge.studied)
        is_ordinary = not any("to" in each for each in replies)
        knowledge.studied |= report.lesson.novelties
        latest = self._settle(replies) if report.exchanges else report
        if latest and not latest.lesson.succeeded:
            latest = self._supply_credentials(replies, latest)
        if latest and is_new and is_ordinary and not (latest.lesson.succeeded or self._has_served(latest)):
            latest = self._try_other_shapes(replies, latest)
            if not latest.lesson.succeeded:
                latest = self._try_other_values(replies, latest)
        elif latest and is_new and is_ordinary and latest.lesson.succeeded:
            self._try_smaller_replies(replies, latest)
        if latest:
            knowledge.unavoidable.update(
                each for each in latest.lesson.unavoidable if is_ordinary or each[0] in _WRONG_WITH_ANY_REPLY
            )
        return before != (knowledge.endpoints, knowledge.made_up)

    def _has_served(self, report: Report) -> bool:
        """Once its last reply has served another call, a call more likely fails for its arguments."""
        return any(each.key in self._knowledge.served for each in report.exchanges[-1:])

    def _settle(self, replies: Replies) -> Report | None:
        knowledge, report = self._knowledge, None
        for _ in range(_MOST_ROUNDS):
            if self._runs_left <= 0:
                break
            report = self._run(replies)
            self._runs_left -= report.lesson.cost if report else 1
            if report is None:
                break
            learnt = report.lesson.endpoints
            is_settled = all(knowledge.endpoints.get(key) == each for key, each in learnt.items())
            knowledge.endpoints |= learnt
            knowledge.studied |= learnt.keys()
            if report.lesson.succeeded:
                knowledge.served |= report.keys
            else:
                for key in _large_replies(report):
                    self._set(key, self._pruned(key, keeps_holders=False))
            if is_settled or report.lesson.is_complete:
                break
        return report

    def _supply_credentials(self, replies: Replies, report: Report) -> Report:
        """Keep the fewest made-up variables with which the call gets furthest."""
        knowledge = self._knowledge

        def attempt(names: list[str]) -> Report | None:
            return self._settle([*replies, {"made_up": names}])

        names: list[str] = []
        best = report
        latest: Report | None = report
        for _ in range(_MOST_VARIABLE_ROUNDS):  # A tool often stops at the first one that is missing.
            new = [name for name in latest.lesson.unset if name not in names] if latest else []
            if not new or best.lesson.succeeded:
                break
            knowledge.studied.update(new)
            names += new
            latest = attempt(names)
            if latest and _progress(latest) > _progress(best):
                best = latest
        if best is report:
            return report
        for name in reversed(names.copy()):  # Even the last may be needless: a fresh worker has other state.
            fewer = [each for each in names if each != name]
            if (trial := attempt(fewer)) and _progress(trial) >= _progress(best):
                names, best = fewer, trial
        knowledge.made_up |= {name: made_up_value(name) or "" for name in names}
        knowledge.shared_with = None
        secrets.remember_variables(knowledge.made_up.items())
        return best

    def _try_other_shapes(self, replies: Replies, report: Report) -> Report:
        """For the last reply: give an SDK less to trip over, and then try other kinds."""
        key = report.exchanges[-1].key if report.exchanges else None
        endpoints = self._knowledge.endpoints
        if key not in endpoints:
            return report
        before, latest = endpoints[key], report
        # Past each obstacle it asks for further fields.
        for keeps_holders in (True, False, False) if before.is_behind_sdk else ():
            smaller = self._pruned(key, keeps_holders=keeps_holders)
            if (
                smaller != endpoints[key]
                and (latest := self._with(key, smaller, replies) or report).lesson.succeeded
            ):
                return latest
        for base in (endpoints[key], before) if endpoints[key] != before else (before,):
            for other in with_another_kind(base):
                if (trial := self._with(key, other, replies)) and trial.lesson.succeeded:
                    return trial
        self._set(key, before)
        return report

    def _try_smaller_replies(self, replies: Replies, report: Report) -> None:
        """An SDK takes long to read all the fields that it knows of, in each of hundreds of calls."""
        for key in _large_replies(report):
            before = self._knowledge.endpoints[key]
            trial = self._with(key, self._pruned(key, keeps_holders=False), replies)
            if not (trial and trial.lesson.succeeded and trial.keys == report.keys):
                self._set(key, before)

    def _pruned(self, key: Key, *, keeps_holders: bool) -> Endpoint:
        words = re.findall(r"\w+", key.to)
        endpoint = self._knowledge.endpoints[key]
        return pruned(
            endpoint, lambda name: self._is_mentioned(name) or name in words, keeps_holders=keeps_holders
        )

    def _with(self, key: Key, endpoint: Endpoint, replies: Replies) -> Report | None:
        self._set(key, endpoint)
        return self._settle(replies)

    def _set(self, key: Key, endpoint: Endpoint) -> None:
        self._knowledge.endpoints[key], self._knowledge.shared_with = endpoint, None

    def _try_other_values(self, replies: Replies, report: Report) -> Report:
        """Change what was read last before the call failed, until it succeeds."""
        tried: list[tuple[Key, Reply]] = []
        endpoints = self._knowledge.endpoints
        habits = {key: endpoint.habit for key, endpoint in endpoints.items()}
        best = report
        for _ in range(_MOST_TRIALS):
            if not (change := next((each for each in self._changes(best) if each not in tried), None)):
                break
            tried.append(change)
            key, edit = change
            habit = endpoints[key].habit
            self._set_habit(key, merged(habit, edit))
            trial = self._settle(replies)
            if trial and trial.lesson.succeeded:
                return trial
            if trial and _progress(trial) > _progress(best):
                best = trial
            else:
                self._set_habit(key, habit)
        for key in endpoints:
            self._set_habit(key, habits.get(key, {}))
        return report

    def _set_habit(self, key: Key, habit: Reply) -> None:
        endpoint = self._knowledge.endpoints[key]
        if endpoint.habit != habit:
            endpoint.habit, self._knowledge.shared_with = habit, None

    def _changes(self, report: Report) -> Iterator[tuple[Key, Reply]]:
        recency = {read: number for number, read in enumerate(report.lesson.reads)}
        changes = [
            (recency.get((key, path_of(edit)), -1), key, edit)
            for key, endpoint in report.lesson.endpoints.items()
            for tag, _, edit in edits_of(endpoint)
            if tag in ("constant", "absent", "error-body", "next-page")
        ]
        # Leaving a field out would only hide a fault in the code that reads it.
        if report.lesson.unavoidable:
            changes = [change for change in changes if "without" not in change[2]]
        # A status comes first: it is tested before anything is read.
        changes.sort(key=lambda change: ("status" not in change[2], -change[0]))
        # Code far from the request, such as a generated client, may insist on its service's status.
        for key in (each.key for each in report.exchanges[-1:] if _is_a_write(each.key)):
            if endpoint := report.lesson.endpoints.get(key):
                statuses = _STATUSES_OF_WRITES[: 1 if endpoint.is_parsed else None]
                if key.to.startswith("DELETE "):
                    statuses = _STATUSES_OF_WRITES[:0:-1]
                yield from ((key, {"status": each}) for each in statuses)
        yield from ((key, edit) for number, key, edit in changes if number >= 0 or "without" not in edit)


def _large_replies(report: Report) -> list[Key]:
    behind_sdk = {key: each.body for key, each in report.lesson.endpoints.items() if each.is_behind_sdk}
    return [key for key, body in behind_sdk.items() if size_of(body) > _LARGE_REPLY]


def _is_a_write(key: Key) -> bool:
    return key.to.startswith(("POST ", "PUT ", "PATCH ", "DELETE ")) and not key.is_error


def _progress(report: Report) -> tuple[bool, int, int]:
    return report.lesson.succeeded, len({each.key for each in report.exchanges}), len(report.lesson.reads)
