"""The parent's side: calls in, traces out, whatever happens in the worker."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any, Self, cast

from pytest_needle.execution.context import PreparedTool, RunContext, SetupError
from pytest_needle.execution.handler import Handler, repeatable
from pytest_needle.execution.observing import Effects
from pytest_needle.execution.orders import (
    AroundWhat,
    Detail,
    Rewind,
    TakeOn,
    orders_for,
)
from pytest_needle.execution.parallel import AtOnce, Point
from pytest_needle.execution.reuse import ReusableWorker
from pytest_needle.execution.stand_ins import StandIns, Variant
from pytest_needle.execution.stores import Look
from pytest_needle.execution.student import MOST_EARLIER_CALLS, Student
from pytest_needle.execution.traces import Unreachable, raise_setup_failure, trace_of
from pytest_needle.isolation import Answer, Worker
from pytest_needle.model import secrets
from pytest_needle.model.call import Call
from pytest_needle.model.data import pack
from pytest_needle.model.state import State
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.trace import NO_DETAILS, SUCCESS, Details, Ending, Place, Raised, Trace
from pytest_needle.source.flow import is_set_up_once

_SECONDS_TO_SET_UP = 30.0
_MOST_HANGS = 2
_MOST_LESSONS = 12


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
        self.context = context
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
        self._real_time = any(each.needs_real_sleeps for each in tools)
        keeps_set_up = around != "each call" and any(each.options.around for each in tools)
        # A search that a rewind has misled is made again, and what is allowed must not be done twice.
        is_exact = bool(allow) or not context.exact_tools.isdisjoint(self._numbers)
        may_rewind = not (keeps_set_up or is_exact or self._policy.runs_server)
        self._worker = ReusableWorker(
            self._handling,
            self._policy,
            real_time=self._real_time,
            effects=self._effects,
            may_rewind=may_rewind,
        )
        self._spare = context.spare if shares_worker and not (tools[0].options.around or is_exact) else None
        self._circumstances_of_fork: object = None
        self.has_reused = False
        """Some calls were made in a worker that had been rewound."""
        self._stand_ins: StandIns | None = None
        if all(each.gets_stand_ins for each in tools):
            self._stand_ins = context.stand_ins_for(self._policy)
        self._student: Student | None = None
        self._exits = ExitStack()
        self._hung_with: dict[ToolUnderTest, list[dict[str, Any]]] = {}
        self._earlier: deque[Call] = deque(maxlen=MOST_EARLIER_CALLS)
        """The latest calls in this worker, where a later one may need the state that they left."""

    @property
    def _seed(self) -> str:
        return f"{self.context.seed} {self.worker_number}"

    @contextmanager
    def _handling(self, *, is_student: bool = False) -> Iterator[Handler]:
        with repeatable(self._seed, is_sealed=not (self._policy.allow or self._policy.writable)) as runtime:
            yield Handler(
                self.tools,
                runtime,
                self.context.code,
                None if is_student else self._seen,
                self._effects,
                around=self._around,
                others=self.context.options,
                stand_ins=self._stand_ins,
                stillness=self.context.stillness,
            )

    def __enter__(self) -> Self:
        self._worker.__enter__()
        circumstances = self._spare and self._circumstances()
        if self._spare and (worker := self._spare.take(circumstances)):
            self._worker, self._effects = worker, cast(Effects, worker.effects)
            self._circumstances_of_fork, first = circumstances, self.tools[0]
            order = TakeOn(self._rewind()._replace(seen=set()), first.tool.id, first.takes_shortcut)
            worker.take_on(order, self._handling)
        if self._stand_ins:
            start = partial(self._handling, is_student=True)
            student = Worker(start, self._policy, real_time=self._real_time, effects=self._effects)
            self._student = Student(
                self._exits.enter_context(student), self._stand_ins, self.context, self._numbers
            )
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
        self.context.knowledge.shared_with = None
        try:
            self._exits.__exit__(*details)
        finally:
            if self._spare and details[0] is None and self._worker.has_checkpoint:
                self._spare.keep(self._worker, self._circumstances_of_fork)
            else:
                self._worker.__exit__(*details)
        if self._worker.acts_natively:
            self.context.native_tools.update(self._numbers)

    @property
    def runs_server(self) -> bool:
        return self._policy.runs_server

    @property
    def starts_slowly(self) -> bool:
        return self.runs_server or not self.context.slow_starts.keys().isdisjoint(self._numbers)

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
        studies, self._worker.studies = self._worker.studies, self.context.knowledge.studies
        if self._stand_ins and studies != self._worker.studies:
            return Rewind(self._seed, self._seen, replace(self.context.knowledge, shared_with=None))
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

    def is_unavoidable(self, error: Raised) -> bool:
        """Whether a study has shown that no reply avoids this."""
        return any(self.context.knowledge.is_unavoidable(error.name, *each[:2]) for each in error.frames[-1:])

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
        slow_starts = len(self.context.slow_starts)
        detail = Detail.WHOLE_PATH if is_exact else Detail.ALL
        traces = self.run(calls, timeout, detail)
        if len(self.context.slow_starts) > slow_starts:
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
        slow_starts = self.context.slow_starts
        studied: set[int] = set()
        for lessons_left in reversed(range(_MOST_LESSONS)):
            tools = dict.fromkeys([call.tool for call in calls])
            self._prepare(tools)
            timeout = max([timeout, *(slow_starts.get(tool, 0) for tool in tools)])
            started = monotonic()
            answers = self._worker.run(
                orders_for(calls, self._numbers, int(detail)), timeout, limit, meanwhile
            )
            if not (lessons_left and self._student):
                break
            earlier, is_repeat = (
                None if self._around == "each call" else self._earlier,
                not self._are_lines_news,
            )
            if not self._student.learns_from(calls, answers, earlier, studied, is_repeat=is_repeat):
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

    def _start_over(self, timeout: float) -> None:
        """Give the worker what was learnt, and bring it back to the state that it had."""
        earlier = [call._replace(links=()) for call in self._earlier]
        self._worker.renew()
        if earlier:
            self._prepare(call.tool for call in earlier)
        self._worker.run(orders_for(earlier, self._numbers, Detail.LEAST), timeout)

    def _is_first_slow_start(self, trace: Trace) -> bool:
        """Loading a model on first use is no hang, unless it also outlasts the time allowed for set-up."""
        tool, ending = trace.call.tool, trace.ending
        if ending.cause != "hang" or ending.limit != "time" or tool in self.context.slow_starts:
            return False
        if is_slow_start := is_set_up_once(trace.details.failures[0], self.context.code):
            self.context.slow_starts[tool] = _SECONDS_TO_SET_UP
        return is_slow_start

    def _connect(self, tool: ToolUnderTest) -> None:
        number = self._numbers[tool]
        timeout = max(_SECONDS_TO_SET_UP, self.tools[number].timeout)
        if not self._worker.is_running:
            self._worker.studies = self.context.knowledge.studies
            self._circumstances_of_fork = self._spare and self._circumstances()
        [answer] = self._worker.run([(number, None, 0, None)], timeout)
        if self._student and self._student.learns_from_set_up(tool, answer):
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
        raise_setup_failure(tool, answer)
        self._worker.connected.add(tool)

    def _trace(self, call: Call, answer: Answer, detail: Detail) -> Trace:
        trace = trace_of(call, answer, detail, self.context)
        if self._seen is not None:
            self._seen.update(trace.details.new_places)
        if trace.ending.cause == "hang":
            lasting = (reply for reply in call.replies if reply.get("lasting"))
            self._hung_with.setdefault(call.tool, []).extend(lasting)
        return trace
