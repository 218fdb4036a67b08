"""The parent's side of learning replies: a call is made again, with spies, in a worker of its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from pytest_needle.execution.context import RunContext
from pytest_needle.execution.orders import Detail, Extras, Order, SetupFailure, orders_for
from pytest_needle.execution.stand_ins import Replies, Report, StandIns
from pytest_needle.isolation import Answer, Worker
from pytest_needle.model.call import Call
from pytest_needle.model.tool import ToolUnderTest

MOST_EARLIER_CALLS = 30
_SECONDS_TO_STUDY = 10.0
_MOST_FAILED_RUNS, _MOST_DEATHS = 24, 3


class Student:
    def __init__(
        self, worker: Worker, stand_ins: StandIns, context: RunContext, numbers: Mapping[ToolUnderTest, int]
    ) -> None:
        """Spies stay behind in caches, so `worker` is not the one that makes the real calls."""
        self._worker = worker
        self._stand_ins = stand_ins
        self._context = context
        self._numbers = numbers
        self._studied_in_state: set[ToolUnderTest] = set()

    def learns_from(
        self,
        calls: Sequence[Call],
        answers: list[Answer],
        earlier: Sequence[Call] | None,
        studied: set[int],
        *,
        is_repeat: bool,
    ) -> bool:
        """Study the calls that want it, up to one that teaches something and so outdates the answers.

        `earlier` are the worker's calls before these, or None where no call leaves state for the next.
        """
        for number, answer in enumerate(answers):
            report = answer.value and _report_in(answer)
            if self._context.knowledge.failed_runs[calls[number].tool.id] >= _MOST_FAILED_RUNS:
                continue
            if report and self._stand_ins.wants_study(report, is_repeat=is_repeat or number in studied):
                studied.add(number)
                before = [] if earlier is None else [*earlier, *calls[:number]][-MOST_EARLIER_CALLS:]
                call = calls[number]
                run = partial(self._study_after, before, call, report)
                if self._stand_ins.study(call.replies, report, run):
                    return True
        return False

    def learns_from_set_up(self, tool: ToolUnderTest, answer: Answer) -> bool:
        report = _report_in(answer)
        if not (report and self._stand_ins.wants_study(report)):
            return False
        return self._stand_ins.study((), report, partial(self._study, [], Call(tool, {}), connects=True))

    def _study_after(self, before: list[Call], call: Call, made: Report, replies: Replies) -> Report | None:
        """Most calls send the same without the earlier ones, which cost more than the study."""
        if before and made.exchanges and call.tool not in self._studied_in_state:
            if (report := self._study([], call, replies)) and made.keys <= report.keys:
                return report
            self._studied_in_state.add(call.tool)
        return self._study(before, call, replies)

    def _study(
        self, before: list[Call], call: Call, replies: Replies, *, connects: bool = False
    ) -> Report | None:
        """Make a call with spies. With `connects`, only its tool's set-up is studied."""
        calls = [*before, call._replace(replies=replies)]
        calls = [
            each._replace(links=tuple(k for k in each.links if k.back <= n)) for n, each in enumerate(calls)
        ]
        made_up = Extras((), [reply for reply in replies if "to" not in reply], 0, connects)
        knowledge, pupil = self._context.knowledge, (self._worker, call.tool)
        is_plain = not (before or connects or made_up.replies)
        orders: list[Order] = []
        if not (is_plain and knowledge.shared_with == pupil):
            self._worker.restart()
            orders += [(self._numbers[t], None, 0, made_up) for t in dict.fromkeys(c.tool for c in calls)]
        if not connects:
            orders += orders_for(calls, self._numbers, Detail.NEWS)
            extras = orders[-1][3] or Extras((), (), len(before))
            orders[-1] = (*orders[-1][:3], extras._replace(is_study=True))
        knowledge.shared_with = None
        knowledge.studies += 1
        answers = self._worker.run(orders, _SECONDS_TO_STUDY)
        report = _report_in(answers[-1]) if len(answers) == len(orders) else None
        if answers and answers[-1].death:  # Each such run may have cost the whole wait.
            knowledge.failed_runs[call.tool.id] += _MOST_FAILED_RUNS // _MOST_DEATHS
        elif report and report.lesson.succeeded:
            knowledge.failed_runs[call.tool.id] = 0
        elif not any("to" in reply for reply in replies):
            knowledge.failed_runs[call.tool.id] += report.lesson.cost if report else 1
        if is_plain and report and report.lesson.has_kept_nothing:
            knowledge.shared_with = pupil
        else:
            self._worker.restart()
        return report


def _report_in(answer: Answer) -> Report | None:
    value = answer.value
    report: Report | None = (
        value.report if isinstance(value, SetupFailure) else value and value.details.stand_ins
    )
    return report
