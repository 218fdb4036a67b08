"""The parent's side: calls in, traces out, whatever happens in the worker."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any, Self, cast

from pytest_needle.execution.context import PreparedTool, RunContext, SetupError
from pytest_needle.execution.deaths import response_to
from pytest_needle.execution.handler import Handler, repeatable
from pytest_needle.execution.observing import Effects
from pytest_needle.execution.orders import (
    AroundWhat,
    Detail,
    Extras,
    Order,
    Response,
    Rewind,
    SetupFailure,
    TakeOn,
)
from pytest_needle.execution.parallel import AtOnce, Point
from pytest_needle.execution.replies import behind_replies
from pytest_needle.execution.reuse import ReusableWorker
from pytest_needle.execution.stand_ins import Replies, Report, StandIns, Variant
from pytest_needle.execution.stops import excused
from pytest_needle.execution.stores import Look
from pytest_needle.execution.wording import clipped
from pytest_needle.isolation import Answer, Attempt, DeepAttempt, Worker
from pytest_needle.model import secrets
from pytest_needle.model.call import Call
from pytest_needle.model.data import pack
from pytest_needle.model.questions import answers_to, is_answer
from pytest_needle.model.state import State
from pytest_needle.model.tool import CannotCall, ToolUnderTest
from pytest_needle.model.trace import NO_DETAILS, SUCCESS, Details, Ending, Place, Trace
from pytest_needle.source.flow import is_set_up_once

_SECONDS_TO_SET_UP = 30.0
_SECONDS_TO_STUDY = 10.0
_MOST_HANGS = 2
_MOST_LESSONS = 12
_MOST_EARLIER_CALLS = 30
_LONGEST_OUTPUT = 120


class Unreachable(CannotCall):
    """One of the executor's tools cannot be called."""

    def __init__(self, tool: ToolUnderTest, message: str, attempts: tuple[Attempt, ...]) -> None:
        super().__init__(message)
        self.tool = tool
        self.attempts = attempts


class Executor:
    """Calls some tools in one worker."""

    def __init__(
        self,
        tools: Sequence[PreparedTool],
        context: RunContext,
        *,
        around: AroundWhat,
        finds_lines: bool = True,
        shares_worker: bool = False,
    ) -> None:
        """With `shares_worker`, a lone tool takes the spare worker if it can, and leaves its own as that."""
        self.tools = tools
        self.seconds_lost = 0.0
        """The time that went into calls which ended the worker."""
        self.seconds_studied = 0.0
        """The time that went into learning replies."""
        self.worker_number = 0 if finds_lines else -1
        """It decides the worker's random numbers. A search counts up and a replay down, so they differ."""
        self._step = 1 if finds_lines else -1
        self._context = context
        self._numbers = {each.tool: number for number, each in enumerate(tools)}
        self._around = around
        self._seen: set[Place] | None = set() if finds_lines else None
        self._are_lines_news = True
        context.code.modules()  # The worker will want them.
        self._effects = Effects(context.code, [each.tool for each in tools])
        # What is allowed to one tool is not thereby allowed to those that are called with it.
        allow = tuple(
            entry for entry in tools[0].options.allow if all(entry in t.options.allow for t in tools)
        )
        self._policy = replace(context.policy, allow=allow, runs_server=all(t.tool.is_remote for t in tools))
        real_time = any(each.needs_real_sleeps for each in tools)
        keeps_set_up = around != "each call" and any(each.options.around for each in tools)
        # A search that a rewind has misled is made again, and what is allowed must not be done twice.
        is_exact = bool(allow) or not context.exact_tools.isdisjoint(self._numbers)
        may_rewind = not (keeps_set_up or is_exact or self._policy.runs_server)
        self._worker = ReusableWorker(
            self._handling, self._policy, real_time=real_time, effects=self._effects, may_rewind=may_rewind
        )
        self._spare = context.spare if shares_worker and not (tools[0].options.around or is_exact) else None
        self._circumstances_of_fork: object = None
        self.has_reused = False
        """Some calls were made in a worker that had been rewound."""
        self._stand_ins: StandIns | None = None
        if all(each.gets_stand_ins for each in tools):
            self._stand_ins = context.stand_ins_for(self._policy)
        # Spies stay behind in caches, so they get a worker of their own.
        studying = partial(self._handling, is_student=True)
        self._student = Worker(studying, self._policy, real_time=real_time, effects=self._effects)
        self._studied_in_state: set[ToolUnderTest] = set()
        self._hung_with: dict[ToolUnderTest, list[dict[str, Any]]] = {}
        self._earlier: deque[Call] = deque(maxlen=_MOST_EARLIER_CALLS)
        """The latest calls in this worker, where a later one may need the state that they left."""

    @property
    def _seed(self) -> str:
        return f"{self._context.seed} {self.worker_number}"

    @contextmanager
    def _handling(self, *, is_student: bool = False) -> Iterator[Handler]:
        with repeatable(self._seed, is_sealed=not (self._policy.allow or self._policy.writable)) as runtime:
            yield Handler(
                self.tools,
                runtime,
                self._context.code,
                None if is_student else self._seen,
                self._effects,
                around=self._around,
                others=self._context.options,
                stand_ins=self._stand_ins,
                stillness=self._context.stillness,
            )

    def __enter__(self) -> Self:
        self._worker.__enter__()
        if self._spare and (worker := self._spare.take(self._circumstances())):
            first, self._circumstances_of_fork = self.tools[0], self._circumstances()
            self._worker = worker
            worker.start, self._effects = self._handling, cast(Effects, worker.effects)
            self._student.effects = self._effects
            if not worker.take_on(
                TakeOn(self._rewind()._replace(seen=set()), first.tool.id, first.takes_shortcut)
            ):
                worker.restart()
        return self

    def _circumstances(self) -> object:
        """All that a fork takes along for its tool, but for the tool itself."""
        tool, options = self.tools[0].tool, self.tools[0].options
        return (
            (tool.target, tool.framework, id(tool.owner), options.inject, options.instance),
            (self._policy, self.tools[0].needs_real_sleeps, self._stand_ins, self._effects.watches_waits),
            dict(secrets.known_secrets()),
        )

    def __exit__(self, *details: Any) -> None:
        self._context.knowledge.shared_with = None
        try:
            self._student.__exit__(*details)
        finally:
            if self._spare and details[0] is None and self._worker.has_checkpoint:
                self._spare.keep(self._worker, self._circumstances_of_fork)
            else:
                self._worker.__exit__(*details)
        if self._worker.acts_natively:
            self._context.native_tools.update(self._numbers)

    @property
    def runs_server(self) -> bool:
        return self._policy.runs_server

    @property
    def starts_slowly(self) -> bool:
        return self.runs_server or not self._context.slow_starts.keys().isdisjoint(self._numbers)

    @property
    def rewinds(self) -> bool:
        """Whether a restart is likely to cost next to nothing."""
        return self._worker.has_checkpoint

    def restart(self, *, is_exact: bool = False) -> None:
        """Make the next call meet the state that the first one met. Only a new process is exactly that."""
        if self._worker.is_in_use:
            self._earlier.clear()
            self.worker_number += self._step
        if is_exact:
            self._worker.restart()
        elif self._worker.is_in_use:
            self._worker.renew()

    def _prepare(self, tools: Iterable[ToolUnderTest]) -> None:
        self._worker.prepare(tools, self._connect, self._rewind)

    def _rewind(self) -> Rewind:
        """A worker that has missed a study has also reported lines in calls that were thrown away."""
        self.has_reused = True
        studies, self._worker.studies = self._worker.studies, len(self._context.studied_tools)
        if self._stand_ins and studies != self._worker.studies:
            return Rewind(self._seed, self._seen, replace(self._context.knowledge, shared_with=None))
        return Rewind(self._seed, None if self._are_lines_news else set())

    def forget_lines(self) -> None:
        """After the next restart, report each line that runs as if none had run before."""
        if self._seen is None:  # This one does not watch them.
            self._worker.restart()
        self._seen = set()
        self._are_lines_news = False

    def _forget(self) -> None:
        """The worker has died."""
        self._worker.restart()
        self._earlier.clear()
        self.worker_number += self._step

    def variants(self, trace: Trace) -> list[Variant]:
        """Return other replies that the requests and programs of a call could have got."""
        report = trace.details.stand_ins
        variants = self._stand_ins.variants(report) if self._stand_ins and report else []
        hung = self._hung_with.get(trace.call.tool, [])
        if len(hung) >= _MOST_HANGS:  # It retries any failure for ever, and each proof costs a timeout.
            return [variant for variant in variants if not variant.is_lasting]
        return [variant for variant in variants if not (variant.is_lasting and variant.replies[0] in hung)]

    def replay(
        self, calls: Sequence[Call], timeout: float, *, as_worker: int | None = None, is_exact: bool = False
    ) -> list[Trace]:
        """Make the calls in a fresh state, and tell all. `as_worker` repeats that one's random numbers.

        With `is_exact` that is a new process, and the calls take no shortcut.
        """
        self.restart(is_exact=is_exact)
        own_number = self.worker_number
        if as_worker is not None:
            self.worker_number = as_worker
        slow_starts = len(self._context.slow_starts)
        detail = Detail.WHOLE_PATH if is_exact else Detail.ALL
        traces = self.run(calls, timeout, detail)
        if len(self._context.slow_starts) > slow_starts:
            traces = self.run(calls, timeout, detail)
        if as_worker is not None:
            self.worker_number = own_number
        return traces

    def run(
        self,
        calls: Sequence[Call],
        timeout: float,
        detail: Detail = Detail.NEWS,
        limit: float | None = None,
        meanwhile: Callable[[], None] | None = None,
    ) -> list[Trace]:
        """Return a trace a call, up to one that ended the worker or in which `limit` seconds ran out."""
        slow_starts = self._context.slow_starts
        studied: set[int] = set()
        for lessons_left in reversed(range(_MOST_LESSONS)):
            tools = dict.fromkeys([call.tool for call in calls])
            self._prepare(tools)
            timeout = max([timeout, *(slow_starts.get(tool, 0) for tool in tools)])
            started = monotonic()
            answers = self._worker.run(self._orders(calls, int(detail)), timeout, limit, meanwhile)
            if not (lessons_left and self._stand_ins and self._learns_from(calls, answers, studied)):
                break
            self._start_over(timeout)
            self.seconds_studied += monotonic() - started
        if self._stand_ins and (self._seen is None or detail >= Detail.ALL):
            self._earlier.extend(calls[: len(answers)])
        traces = [
            Trace(call, SUCCESS, NO_DETAILS)
            if answer.value is None and not (answer.blocked or answer.printed or answer.death)
            else self._trace(call, answer, detail)
            for call, answer in zip(calls, answers, strict=False)
        ]
        if answers[-1].death:
            self._forget()
            if not self._is_first_slow_start(traces[-1]):
                self.seconds_lost += min(monotonic() - started, timeout)
            else:
                traces[-1] = Trace(traces[-1].call, Ending("blocked", "slow start"))
        return traces

    def at_once(
        self, calls: Sequence[Call], held_at: int | None, timeout: float
    ) -> tuple[list[Trace], list[Point]] | None:
        """Let the second call overtake the first at one point. Each trace has the effects of both.

        None means that the worker has ended, or that the guard has stopped something.
        """
        self._prepare(call.tool for call in calls)
        order = AtOnce([(self._numbers[call.tool], pack(call.arguments)) for call in calls], held_at)
        [answer] = self._worker.run([order], timeout)
        if answer.death:
            self._forget()
        if answer.death or answer.blocked:
            return None
        endings, results, effects, points = answer.value
        details = (Details(effects=effects, result=result) for result in results)
        return list(map(Trace, calls, endings, details)), points

    def changed_files(self) -> list[str]:
        return self._worker.changed_files() if self._worker.is_in_use else []

    def look(self, tool: ToolUnderTest, paths: tuple[str, ...], timeout: float) -> State:
        """Return what these files and the tool's variables hold now."""
        self._prepare([tool])
        [answer] = self._worker.run([Look(self._numbers[tool], paths)], timeout)
        if answer.death:
            self._forget()
        return answer.value or {}

    def _learns_from(self, calls: Sequence[Call], answers: list[Answer], studied: set[int]) -> bool:
        """Study the calls that want it, up to one that teaches something and so outdates the answers."""
        assert self._stand_ins
        for number, answer in enumerate(answers):
            report = answer.value and _report_in(answer)
            is_repeat = number in studied or not self._are_lines_news
            if report and self._stand_ins.wants_study(report, is_repeat=is_repeat):
                studied.add(number)
                before = [*self._earlier, *calls[:number]][-_MOST_EARLIER_CALLS:]
                if self._around == "each call":
                    before = []
                call = calls[number]
                run = partial(self._study_after, before, call, report)
                if self._stand_ins.study(call.replies, report, run):
                    return True
        return False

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
        knowledge, pupil = self._context.knowledge, (self._student, call.tool)
        is_plain = not (before or connects or made_up.replies)
        orders: list[Order] = []
        if not (is_plain and knowledge.shared_with == pupil):
            self._student.restart()
            orders += [(self._numbers[t], None, 0, made_up) for t in dict.fromkeys(c.tool for c in calls)]
        if not connects:
            orders += self._orders(calls, Detail.NEWS)
            extras = orders[-1][3] or Extras((), (), len(before))
            orders[-1] = (*orders[-1][:3], extras._replace(is_study=True))
        knowledge.shared_with = None
        self._context.studied_tools.append(call.tool)
        answers = self._student.run(orders, _SECONDS_TO_STUDY)
        report = _report_in(answers[-1]) if len(answers) == len(orders) else None
        if is_plain and report and report.lesson.has_kept_nothing:
            knowledge.shared_with = pupil
        else:
            self._student.restart()
        return report

    def _start_over(self, timeout: float) -> None:
        """Give the worker what was learnt, and bring it back to the state that it had."""
        earlier = [call._replace(links=()) for call in self._earlier]
        self._worker.renew()
        if earlier:
            self._prepare(call.tool for call in earlier)
        self._worker.run(self._orders(earlier, Detail.LEAST), timeout)

    def _orders(self, calls: Sequence[Call], detail: int) -> list[Order]:
        numbers = self._numbers
        orders: list[Order] = [(numbers[call.tool], pack(call.arguments), detail, None) for call in calls]
        for position, call in enumerate(calls):
            if call.links or call.replies:
                _, _, links, replies = call
                orders[position] = (*orders[position][:3], Extras(links, replies, position))
                for source in (position - link.back for link in links):
                    if orders[source][3] is None:
                        orders[source] = (*orders[source][:3], Extras((), (), source))
        return orders

    def _is_first_slow_start(self, trace: Trace) -> bool:
        """Loading a model on first use is no hang, unless it also outlasts the time allowed for set-up."""
        tool, ending = trace.call.tool, trace.ending
        if ending.cause != "hang" or ending.limit != "time" or tool in self._context.slow_starts:
            return False
        if is_slow_start := is_set_up_once(trace.details.failures[0], self._context.code):
            self._context.slow_starts[tool] = _SECONDS_TO_SET_UP
        return is_slow_start

    def _connect(self, tool: ToolUnderTest) -> None:
        number = self._numbers[tool]
        timeout = max(_SECONDS_TO_SET_UP, self.tools[number].timeout)
        if not self._worker.is_running:
            self._worker.studies = len(self._context.studied_tools)
            self._circumstances_of_fork = self._spare and self._circumstances()
        [answer] = self._worker.run([(number, None, 0, None)], timeout)
        stand_ins, report = self._stand_ins, _report_in(answer)
        study = partial(self._study, [], Call(tool, {}), connects=True)
        if stand_ins and report and stand_ins.wants_study(report) and stand_ins.study((), report, study):
            others = [each for each in self._numbers if each in self._worker.connected]
            self._worker.restart()  # Its set-up has met the old replies.
            self._start_over(timeout)
            for each in (*others, tool):
                if each not in self._worker.connected:
                    self._connect(each)
            return
        if answer.death:
            self._forget()
            if answer.blocked:
                raise Unreachable(tool, "the guard stopped its set-up", answer.blocked)
            raise SetupError(f"set-up {answer.death.reason}")
        self._worker.connected.add(None)  # The worker is in use, even if this tool is not.
        _raise_setup_failure(tool, answer)
        self._worker.connected.add(tool)

    def _trace(self, call: Call, answer: Answer, detail: Detail) -> Trace:
        _raise_setup_failure(call.tool, answer)
        response: Response | None = (
            response_to(call, answer.death, self._context.code) if answer.death else answer.value
        )
        ending, details, arguments, broken_links, new_secrets = response or Response(SUCCESS, NO_DETAILS)
        if new_secrets:
            secrets.adopt(new_secrets)
        if arguments is not None:
            links = tuple(link for link in call.links if link not in broken_links)
            call = Call(call.tool, arguments, links, call.replies)
        if details.questions:
            others = [reply for reply in call.replies if not is_answer(reply)]
            call = call._replace(replies=[*others, *answers_to(details.questions)])
        if details.new_places and self._seen is not None:
            self._seen.update(details.new_places)
        if answer.printed:
            details = details._replace(printed=clipped(answer.printed, _LONGEST_OUTPUT))
        if ending.cause == "hang":
            self._hung_with.setdefault(call.tool, []).extend(
                each for each in call.replies if each.get("lasting")
            )
        if details.stand_ins or (call.replies and answer.death):
            # A replay that the user asks for has no study behind it, and is taken at its word.
            knowledge = None if detail == Detail.EXCEPTION else self._context.knowledge
            call, ending, details = behind_replies(
                Trace(call, ending, details), knowledge, self._context.code
            )
        if not answer.blocked:
            return Trace(call, ending, details)
        if any(isinstance(attempt, DeepAttempt) for attempt in answer.blocked):
            self._context.native_tools.add(call.tool)
        return excused(Trace(call, ending, details._replace(stopped=answer.blocked)), self._context.code)


def _report_in(answer: Answer) -> Report | None:
    value = answer.value
    report: Report | None = (
        value.report if isinstance(value, SetupFailure) else value and value.details.stand_ins
    )
    return report


def _raise_setup_failure(tool: ToolUnderTest, answer: Answer) -> None:
    if isinstance(failure := answer.value, SetupFailure):
        if not failure.is_users_error:
            raise Unreachable(tool, failure.message, answer.blocked)
        if answer.blocked:
            raise Unreachable(tool, "the guard stopped its set-up", answer.blocked)
        if failure.report and not all(each.reply.get("mock") for each in failure.report.exchanges):
            reason = failure.message.partition("\n")[0]
            raise Unreachable(
                tool, f"no made-up reply satisfied its set-up, so mock the request: {reason}", ()
            )
        raise SetupError(failure.message)
