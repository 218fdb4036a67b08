"""The fuzz check from end to end: replay what failed before, search, experiment, confirm and write up."""

from __future__ import annotations

import contextlib
import copy
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from time import monotonic
from typing import Any, Self, TypeAlias

from pytest_needle.checks import experiments
from pytest_needle.checks.experiments.lab import Lab, Subject
from pytest_needle.execution.context import RunContext, SetupError
from pytest_needle.execution.executor import Executor
from pytest_needle.execution.orders import AroundWhat
from pytest_needle.execution.traces import Unreachable
from pytest_needle.fuzz.budget import DEFAULT_CALLS, Budget
from pytest_needle.fuzz.findings.confirm import Confirmer
from pytest_needle.fuzz.findings.not_exercised import is_exercised, not_exercised, unreachable
from pytest_needle.fuzz.findings.references import unshown
from pytest_needle.fuzz.findings.result import result_of, with_reasons
from pytest_needle.fuzz.findings.write import write_up
from pytest_needle.fuzz.schedule import SEQUENCE_SHARE, Turn
from pytest_needle.fuzz.search import Proposer, Search
from pytest_needle.fuzz.sequences.proposer import Sequences
from pytest_needle.fuzz.single_calls import SingleCalls
from pytest_needle.fuzz.slots.tree import SchemaCache
from pytest_needle.fuzz.specimens import Collecting, Specimens
from pytest_needle.fuzz.tool_search import ToolSearch
from pytest_needle.fuzz.whole_path import agrees, repeats_exactly
from pytest_needle.generation.makers.base import CannotGenerate
from pytest_needle.generation.strategies import sample
from pytest_needle.generation.valid import values
from pytest_needle.model.call import Call, from_json
from pytest_needle.model.fault import CALLS_OF, Case
from pytest_needle.model.options import ToolOptions
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.verdict import Replay, Result

StoredCalls: TypeAlias = list[dict[str, Any]]
Tools: TypeAlias = dict[ToolUnderTest, ToolSearch]

# The shares of its budget at which a tool that has not worked gets help from others, and goes on alone again.
_HELP_FROM, _HELP_UNTIL = 0.3, 0.6
_HELP_FOR_FEW_INPUTS = 150
_QUIET_CALLS_WITH_HELP, _QUIET_CALLS_WHEN_STUCK = 800, 100
_SEQUENCE_CALLS_OF_A_WRAPPER = 20
_MOST_NEIGHBOURS = 12
# What state does to a call shows in no line of it, so even the simplest sequences go on for long.
_QUIET_SHARE_OF_SEQUENCES, _LEAST_QUIET_OF_SEQUENCES = 0.25, 2500


class _StartAgain(Exception):
    """A shortcut or a used worker has misled the search. Next time it will have neither."""


class Fuzzer:
    """Fuzzes the tools of one run. Its methods raise SetupError if what the user supplied fails."""

    def __init__(self, groups: list[list[ToolUnderTest]], context: RunContext) -> None:
        self._options = context.options
        self._groups = {tool: group for group in groups for tool in group}
        self._why_not_to_call = context.why_not_to_call
        self._context = context
        self._cache = SchemaCache(context.seed, context.policy.project)
        self._found_alone: dict[ToolUnderTest, set[object]] = {}
        self._specimens: defaultdict[ToolSearch, Specimens] = defaultdict(Specimens)
        self.spare = context.spare
        self.native_tools = context.native_tools
        self.was_interrupted = self.was_cut_short = False
        self._turn = Turn()

    def for_item(self, turn: Turn) -> Self:
        """Return a fuzzer for one item. It shares all that this one has learnt."""
        fuzzer = copy.copy(self)
        fuzzer._turn = turn
        fuzzer._specimens = defaultdict(Specimens)
        return fuzzer

    def fuzz(
        self, tool: ToolUnderTest, stored: Sequence[StoredCalls] = (), options: ToolOptions | None = None
    ) -> Result:
        self._found_alone[tool] = set()
        if reason := self._why_not_to_call(tool):
            return Result(tool, [unreachable(tool, reason)])
        try:
            search = self._start(tool, options)
            tools = {tool: search}
            if any(len(calls) > 1 for calls in stored):
                tools |= self._companions(tool)
            replays, cases = self._replayed(stored, tools)
            cases += self._search_alone(search, tools, _keys(cases))
        except _StartAgain:
            return self.fuzz(tool, stored, options)
        except Unreachable as error:
            return Result(tool, [unreachable(tool, str(error), error.attempts)])
        except CannotGenerate as error:
            return Result(tool, [not_exercised(tool, str(error))])
        self._found_alone[tool] = _keys(cases)
        result = self._result(search, cases, tools)
        result.findings += list(unshown(search, result.findings, self._context))
        return with_reasons(replace(result, replays=replays), search)

    def fuzz_together(
        self,
        group: list[ToolUnderTest],
        is_fuzzed_alone: Callable[[ToolUnderTest], bool],
        stored: Sequence[StoredCalls],
    ) -> list[Result]:
        """Fuzz sequences over one group. A fault that a tool's own item reports is left to that item."""
        try:
            return self._search_together(group, is_fuzzed_alone, stored)
        except _StartAgain:
            self._context.exact_tools.update(group)  # What misled it about one tool may be another's doing.
            return self._search_together(group, is_fuzzed_alone, stored)

    def _search_together(
        self,
        group: list[ToolUnderTest],
        is_fuzzed_alone: Callable[[ToolUnderTest], bool],
        stored: Sequence[StoredCalls],
    ) -> list[Result]:
        tools = {tool: self._start(tool) for tool in group if not self._why_not_to_call(tool)}
        if not tools:
            return []
        replays, replayed = self._replayed(stored, tools)
        sparest = min((each.options for each in tools.values()), key=lambda each: each.calls or DEFAULT_CALLS)
        timeout = max(each.prepared.timeout for each in tools.values())
        share, is_remote = max(1, SEQUENCE_SHARE * len(tools)), any(tool.is_remote for tool in tools)
        budget = Budget(sparest, timeout, share, self._turn.end_of_search, is_remote=is_remote)
        with self._executor(tools) as executor:
            proposer = self._collecting(Sequences(tools, self._context.seed), tools)
            search = Search(tools, proposer, executor, budget)
            self._run(search, lambda: budget.is_default and _has_tried_group(search))
            subjects = self._subjects(tools)
            self._check_shortcuts(tools.values(), executor)
            shown = {
                tool: self._experiments(own, subjects, executor, needs_other_tools=True, is_group=True)
                for tool, own in tools.items()
            }
            found = [*replayed, *(case for cases in shown.values() for case in cases)]
            results = [
                self._result_in_group(own, tools, found, executor, is_fuzzed_alone(tool))
                for tool, own in tools.items()
            ]
        return [replace(result, replays=replays) for result in results]

    def _result_in_group(
        self, own: ToolSearch, tools: Tools, found: list[Case], executor: Executor, is_fuzzed_alone: bool
    ) -> Result:
        cases = list({case.fault.key: case for case in found if case.tool is own.tool}.values())
        known = self._faults_alone(own.tool) if is_fuzzed_alone and (own.tally.suspects or cases) else set()
        left = [
            write_up(case, tools, self._context.policy.project) for case in cases if case.fault.key in known
        ]
        cases = [case for case in cases if case.fault.key not in known]
        cases += self._confirmed(own, tools, known | _keys(cases), executor)
        return replace(self._result(own, cases, tools), left_to_others=left)

    def _result(self, own: ToolSearch, cases: list[Case], tools: Tools) -> Result:
        result = result_of(own, cases, tools, self._context, self._cache, self._turn.end)
        result.examples = self._specimens[own].examples(own)
        return result

    def _start(self, tool: ToolUnderTest, options: ToolOptions | None = None) -> ToolSearch:
        return ToolSearch(tool, options or self._options[tool], self._context, self._cache)

    def _executor(self, tools: Tools, *, is_alone: bool = False, finds_lines: bool = True) -> Executor:
        prepared = [search.prepared for search in tools.values()]
        around: AroundWhat = "each call" if is_alone else "all calls"
        return Executor(prepared, self._context, around=around, finds_lines=finds_lines)

    def _run(self, search: Search, is_done: Callable[[], bool]) -> None:
        """After Ctrl-C, what has been found so far is still confirmed. A second one ends that too."""

        def show_and_ask() -> bool:
            self._turn.show(search.progress)
            return is_done()

        try:
            if not self.was_interrupted:
                search.run(show_and_ask)
                self.was_cut_short |= monotonic() >= self._turn.end_of_search
        except KeyboardInterrupt:
            self.was_interrupted = True

    def _companions(self, tool: ToolUnderTest) -> Tools:
        # State can be kept in ways that reading the code does not show, so a tool's neighbours may help too.
        neighbours = (other for other in self._options if _module(other) == _module(tool))
        others = self._groups.get(tool) or islice(neighbours, _MOST_NEIGHBOURS)
        return {
            other: self._start(other)
            for other in others
            if other is not tool and not self._why_not_to_call(other)
        }

    def _search_alone(self, own: ToolSearch, tools: Tools, known: set[object]) -> list[Case]:
        """Any companions that it takes are added to `tools`."""
        tool, tally, alone = own.tool, own.tally, {own.tool: own}
        budget = Budget(
            own.options, own.prepared.timeout, end=self._turn.end_of_search, is_remote=tool.is_remote
        )
        cases: list[Case] = []
        with Executor([own.prepared], self._context, around="each call", shares_worker=True) as executor:
            search = Search(
                alone, self._collecting(SingleCalls(own, executor.variants), alone), executor, budget, tool
            )

            def has_shown_all() -> bool:
                if tally.is_stuck_on_replies:
                    return budget.is_default and search.quiet >= _QUIET_CALLS_WHEN_STUCK
                # Only a tool in a group has another item to go on with it.
                is_enough = own.has_worked and search.quiet >= own.enough_quiet_calls
                return budget.is_default and tool in self._groups and is_enough

            self._run(
                search, lambda: has_shown_all() or (not own.has_worked and budget.share_spent >= _HELP_FROM)
            )
            has_worked_alone = own.has_worked
            if not has_worked_alone:
                self._check_shortcuts([own], executor)
            may_need_others = tool in self._groups or bool(tally.stops())
            if may_need_others and not (
                is_exercised(own) or tally.counts["blocked"] or tally.is_stuck_on_replies
            ):
                tools |= self._companions(tool)
                most = _HELP_FOR_FEW_INPUTS if search.is_exhausted else math.inf
                cases = self._with_help(own, tools, budget, known, lambda: budget.made >= most)
            needs_other_tools = own.has_worked and not has_worked_alone
            if not (needs_other_tools and budget.is_default):
                self._run(search, has_shown_all)
            if not tally.counts.total() and search.is_exhausted:
                sample(values(tool.accepted_schema), 1, self._context.seed)  # Raises the reason.
            self._check_shortcuts([own], executor)
            if not needs_other_tools:
                cases += self._experiments(own, self._subjects(alone), executor)
            found_alone = self._confirmed(own, alone, known | _keys(cases), executor)
        if needs_other_tools:
            with self._executor(tools, finds_lines=False) as executor:
                cases += self._experiments(own, self._subjects(tools), executor, needs_other_tools=True)
        known = known | _keys(found_alone)
        return [*(case for case in cases if case.fault.key not in known), *found_alone]

    def _check_shortcuts(self, searches: Iterable[ToolSearch], executor: Executor) -> None:
        """Raises _StartAgain, once the tool is marked to do without its shortcut."""
        for search in searches:
            if self.was_interrupted or not search.prepared.takes_shortcut:
                continue
            if not agrees(self._specimens[search].take_new(), executor, search.prepared.timeout):
                self._context.exact_tools.add(search.tool)
                raise _StartAgain

    def _collecting(self, proposer: Proposer, tools: Tools) -> Proposer:
        return Collecting(proposer, {tool: self._specimens[search] for tool, search in tools.items()})

    def _subjects(self, tools: Tools) -> dict[ToolUnderTest, Subject]:
        return {tool: self._specimens[search].subject(search, tools) for tool, search in tools.items()}

    def _experiments(
        self,
        own: ToolSearch,
        subjects: dict[ToolUnderTest, Subject],
        executor: Executor,
        *,
        needs_other_tools: bool = False,
        is_group: bool = False,
    ) -> list[Case]:
        cases: list[Case] = []
        if self.was_interrupted:
            return cases
        siblings = dict(subjects)
        shares_state, end = own.tool in self._groups, self._turn.end_of_experiments
        lab = Lab(siblings.pop(own.tool), executor, siblings, shares_state, needs_other_tools, end)
        self._turn.show(lambda: f"{own.tool.name}: comparing calls")
        try:
            cases.extend(experiments.cases_in(lab, is_group=is_group))
            self._check_exactly(own, cases, executor)
        except Unreachable:
            pass  # That tool's own item says why.
        except KeyboardInterrupt:
            self.was_interrupted = True
        self.was_cut_short |= monotonic() >= end
        return cases

    def _check_exactly(self, own: ToolSearch, cases: list[Case], executor: Executor) -> None:
        """An error must show in a new process too. Raises _StartAgain if a quick way has misled."""
        if own.tool in self._context.exact_tools or not (executor.has_reused or own.prepared.takes_shortcut):
            return
        for case in cases:
            if case.fault.severity == "error" and not repeats_exactly(
                case.calls, executor, own.prepared.timeout
            ):
                self._context.exact_tools.add(own.tool)
                raise _StartAgain

    def _with_help(
        self, own: ToolSearch, tools: Tools, budget: Budget, known: set[object], is_enough: Callable[[], bool]
    ) -> list[Case]:
        """A tool that refuses everything may need what another tool makes."""
        if len(tools) == 1:
            return []
        tally = own.tally
        # What it shows alone is confirmed alone, where the user's set-up goes around each call.
        alone, tally.suspects = tally.suspects, {}

        def is_done() -> bool:
            if not own.has_worked:
                return is_enough() or budget.share_spent >= _HELP_UNTIL
            # The item of its group goes on with it.
            return budget.is_default and own.tool in self._groups and search.quiet >= _QUIET_CALLS_WITH_HELP

        with self._executor(tools) as executor:
            proposer = self._collecting(Sequences(tools, self._context.seed, own.tool), tools)
            search = Search(tools, proposer, executor, budget, own.tool)
            self._run(search, is_done)
            self._check_shortcuts([own], executor)
            cases = self._confirmed(own, tools, known | set(alone), executor)
        tally.suspects = alone
        return cases

    def _confirmed(
        self, own: ToolSearch, tools: Tools, known: Collection[object], executor: Executor
    ) -> list[Case]:
        """Return a case for each fault of one tool that is not known yet."""
        cases: dict[object, Case] = {}
        confirmer = Confirmer(executor, tools, self._turn.end)
        for key, suspect in own.tally.suspects.items():
            if key in known or suspect.fault.rule.name in own.options.ignore:
                continue
            self._turn.show(lambda: f"{own.tool.name}: confirming a fault")
            if (case := confirmer.confirm(suspect)) and case.fault.key not in known:
                cases.setdefault(case.fault.key, case)
        # A rewind misses what a call keeps in a library, and so may have hidden the calls that a fault needs.
        if executor.has_reused and not self.was_interrupted and any(case.is_flaky for case in cases.values()):
            self._context.exact_tools.add(own.tool)
            raise _StartAgain
        return list(cases.values())

    def _faults_alone(self, tool: ToolUnderTest) -> set[object]:
        # Under xdist the tool's item may run elsewhere. The search is repeatable, so we can ask again.
        if tool not in self._found_alone:
            with contextlib.suppress(SetupError):
                self.fuzz(tool, options=replace(self._options[tool], time=None))
        return self._found_alone[tool]

    def _replayed(self, stored: Sequence[StoredCalls], tools: Tools) -> tuple[list[Replay], list[Case]]:
        """Return what stored calls do now, and their faults. They have no effect on the search."""
        replays: list[Replay] = []
        cases: dict[object, Case] = {}
        for entries in stored:
            calls = from_json(entries, list(tools))
            if not calls or not all(tools[call.tool].accepts(call.arguments) for call in calls):
                replays.append(Replay(entries, [], None))
                continue
            used = {call.tool: tools[call.tool] for call in calls} if len(calls) == 1 else tools
            with (
                contextlib.suppress(Unreachable),
                self._executor(used, is_alone=len(calls) == 1, finds_lines=False) as executor,
            ):
                ending, shown = Confirmer(executor, used).replay(calls)
                shown += _in_their_manner(entries, calls, executor)
                findings = [write_up(case, tools, self._context.policy.project) for case in shown]
                replays.append(Replay(entries, findings, ending))
                # The search may show with an ordinary input what needed an absurd one.
                cases |= {
                    case.fault.key: case
                    for case in shown
                    if not case.is_absurd and case.fault.key not in cases
                }
        return replays, list(cases.values())


def _has_tried_group(search: Search) -> bool:
    enough = _QUIET_SHARE_OF_SEQUENCES * sum(each.enough_quiet_calls for each in search.tools.values())
    return search.quiet >= max(enough, _LEAST_QUIET_OF_SEQUENCES) or has_tried_wrappers(
        search.tools, search.budget
    )


def has_tried_wrappers(tools: Mapping[ToolUnderTest, ToolSearch], budget: Budget) -> bool:
    """Tools that share only a client keep their state in a service, and a stand-in has none."""
    if budget.made < _SEQUENCE_CALLS_OF_A_WRAPPER * len(tools):
        return False
    successes = [trace for each in tools.values() if (trace := each.tally.first.get("return"))]
    return sum(bool(trace.call.replies) for trace in successes) > len(tools) / 2


def _in_their_manner(entries: StoredCalls, calls: list[Call], executor: Executor) -> list[Case]:
    """Return what stored calls show when those that are marked are made as the mark says."""
    for manner, count in CALLS_OF.items():
        marked = [number for number, entry in enumerate(entries) if entry.get(manner)]
        if len(marked) == count:
            faults = experiments.replayed(executor, calls[: marked[-1] + 1], marked[0], manner)
            return [Case(fault, calls, culprit=marked[0], manner=manner) for fault in faults]
    return []


def _module(tool: ToolUnderTest) -> str:
    return tool.id.rpartition(".")[0]


def _keys(cases: Iterable[Case]) -> set[object]:
    return {case.fault.key for case in cases}
