"""The fuzz check from end to end: replay what failed before, search, then confirm and write up."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Any, Self

from hypothesis.strategies import SearchStrategy

from needle.inspection import ResultError, Schema, encode
from pytest_needle.fuzz.calls.outcome import KINDS, RULES
from pytest_needle.fuzz.calls.runner import Runner, Unreachable
from pytest_needle.fuzz.calls.steps import steps_of
from pytest_needle.fuzz.code.source import Line, text_of
from pytest_needle.fuzz.inputs.tree import Pools
from pytest_needle.fuzz.search.budget import Budget
from pytest_needle.fuzz.search.explorer import Explorer
from pytest_needle.fuzz.search.log import Log, Sighting
from pytest_needle.fuzz.search.sequences import Sequences
from pytest_needle.fuzz.search.solo import Solo
from pytest_needle.fuzz.strategies import CannotGenerate, sample, values
from pytest_needle.fuzz.subject import SetupError, Subject, Surroundings
from pytest_needle.fuzz.verdict import stuck
from pytest_needle.fuzz.verdict.confirming import Case, Confirmer
from pytest_needle.fuzz.verdict.examples import refused_examples
from pytest_needle.fuzz.verdict.remedies import remedy
from pytest_needle.fuzz.verdict.writing import location, write_up
from pytest_needle.options import ToolOptions
from pytest_needle.records import Finding, ToolUnderTest

Calls = list[dict[str, Any]]

# The shares of its budget at which a tool with no success gets help from others, and goes on alone again.
_HELP_FROM, _HELP_UNTIL = 0.3, 0.8
_SEQUENCE_SHARE = 0.6
_REMEDY_CALLS = 300
_VALUES_DRAWN = 200
_PROGRESS_SECONDS = 2.0


@dataclass
class Result:
    """What fuzzing says of one tool."""

    tool: ToolUnderTest
    findings: list[Finding] = field(default_factory=list)
    calls: dict[str, int] = field(default_factory=lambda: dict.fromkeys(("total", *KINDS), 0))
    reached: list[str] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)
    stuck_at: str | None = None
    """The first line that no call got past."""


class Fuzzer:
    """Fuzzes the tools of one run."""

    def __init__(
        self,
        options: dict[ToolUnderTest, ToolOptions],
        groups: list[list[ToolUnderTest]],
        may_call: Callable[[ToolUnderTest], bool],
        surroundings: Surroundings,
    ) -> None:
        self._options = options
        self._groups = {tool: group for group in groups for tool in group}
        self._may_call = may_call
        self._surroundings = surroundings
        self._pools = Pools(surroundings.seed)
        self._found_alone: dict[ToolUnderTest, set[object]] = {}
        self._last_progress = 0.0

    def within(self, writable: tuple[Path, ...], progress: Callable[[str], None]) -> Self:
        """Return a fuzzer for one item. It shares all that this one has learnt."""
        fuzzer = copy.copy(self)
        policy = replace(self._surroundings.policy, writable=writable)
        fuzzer._surroundings = replace(self._surroundings, policy=policy, progress=progress)
        return fuzzer

    def _companions(self, tool: ToolUnderTest) -> list[Subject]:
        others = (
            other for other in self._groups.get(tool, ()) if other is not tool and self._may_call(other)
        )
        return [self._subject(other, self._options[other]) for other in others]

    def fuzz(self, tool: ToolUnderTest, stored: Sequence[Calls] = ()) -> Result:
        """Fuzz one tool. Raises SetupError if what the user supplied fails."""
        return self._fuzz(tool, self._options[tool], stored)

    def _fuzz(self, tool: ToolUnderTest, options: ToolOptions, stored: Sequence[Calls]) -> Result:
        self._found_alone[tool] = set()
        try:
            subject = self._subject(tool, options)
            explorer, log = self._explorer(subject), Log()
            cases = self._replayed(stored, [subject])
            cases += self._search(subject, explorer, log, {case.fault.key for case in cases})
        except Unreachable as error:
            finding = stuck.was_blocked(tool, str(error), error.attempts) if error.attempts else None
            return Result(tool, [finding or stuck.not_exercised(tool, *str(error).split("\n", 1))])
        except CannotGenerate as error:
            return Result(tool, [stuck.not_exercised(tool, str(error))])
        self._found_alone[tool] = {case.fault.key for case in cases}
        result = self._result(subject, explorer, log, cases)
        if not log.counts["ok"] and not any(finding.severity == "error" for finding in result.findings):
            result.findings.append(stuck.never_succeeded(tool, log))
        return result

    def _search(self, subject: Subject, explorer: Explorer, log: Log, known: set[object]) -> list[Case]:
        budget = Budget(subject.options, subject.timeout)
        report = self._reporter(subject.tool.name, budget, [log])
        with Runner([subject], self._surroundings, is_sequence=False) as runner:
            solo = Solo(explorer, runner, budget, log)

            def is_stuck() -> bool:
                return not log.counts["ok"] and budget.share_spent >= _HELP_FROM

            solo.run(lambda: report() or is_stuck())
            cases = self._with_help(subject, explorer, log, budget, known) if not log.counts["ok"] else []
            solo.run(report)
            if not log.counts.total() and solo.is_exhausted:
                sample(
                    values(subject.tool.accepted_schema), 1, self._surroundings.seed
                )  # It raises the reason.
            cases += refused_examples(explorer, runner) if not cases else ()
        known = known | {case.fault.key for case in cases}
        return cases + self._confirmed([subject], [explorer], log, known, is_sequence=False)

    def _with_help(
        self, subject: Subject, explorer: Explorer, log: Log, budget: Budget, known: set[object]
    ) -> list[Case]:
        """A tool that refuses everything may need what another tool makes."""
        subjects = [subject, *self._companions(subject.tool)]
        if len(subjects) < 2 or log.counts["blocked"]:
            return []
        explorers = [explorer, *map(self._explorer, subjects[1:])]
        helped = Log(log.counts)
        with Runner(subjects, self._surroundings, is_sequence=True) as runner:
            logs = [helped, *(Log() for _ in subjects[1:])]
            sequences = Sequences(explorers, logs, runner, budget, self._surroundings.seed, focus=0)
            sequences.run(lambda: budget.share_spent >= _HELP_UNTIL and not log.counts["ok"])
        return self._confirmed(subjects, explorers, helped, known | set(log.sightings), is_sequence=True)

    def fuzz_together(
        self,
        group: list[ToolUnderTest],
        is_fuzzed_alone: Callable[[ToolUnderTest], bool],
        stored: Sequence[Calls] = (),
    ) -> list[Result]:
        """Fuzz sequences over one group. A fault that a tool's own item reports is left to that item."""
        subjects = [self._subject(tool, self._options[tool]) for tool in group]
        explorers, logs = [self._explorer(subject) for subject in subjects], [Log() for _ in subjects]
        replayed = self._replayed(stored, subjects)
        smallest = min((subject.options for subject in subjects), key=lambda options: options.calls or 1000)
        budget = Budget(
            smallest, max(subject.timeout for subject in subjects), max(1, _SEQUENCE_SHARE * len(group))
        )
        report = self._reporter(f"sequences with {group[0].name}", budget, logs)
        with Runner(subjects, self._surroundings, is_sequence=True) as runner:
            Sequences(explorers, logs, runner, budget, self._surroundings.seed).run(report)
        results = []
        for subject, explorer, log in zip(subjects, explorers, logs, strict=True):
            cases = [case for case in replayed if case.subjects[case.steps[-1].tool].tool is subject.tool]
            is_shared = (log.sightings or cases) and is_fuzzed_alone(subject.tool)
            known = self._faults_alone(subject.tool) if is_shared else set()
            cases = [case for case in cases if case.fault.key not in known]
            known = known | {case.fault.key for case in cases}
            cases += self._confirmed(subjects, explorers, log, known, is_sequence=True)
            results.append(self._result(subject, explorer, log, cases))
        return results

    def _faults_alone(self, tool: ToolUnderTest) -> set[object]:
        # Under xdist the tool's item may run in another process. The search is repeatable, so we can ask again.
        if tool not in self._found_alone:
            with contextlib.suppress(SetupError):
                self._fuzz(tool, replace(self._options[tool], time=None), ())
        return self._found_alone[tool]

    def _subject(self, tool: ToolUnderTest, options: ToolOptions) -> Subject:
        given = {}
        for name, source in options.values.items():
            if isinstance(source, SearchStrategy):
                source = sample(source, _VALUES_DRAWN, self._surroundings.seed)
            try:
                given[name] = encode(list(source) if isinstance(source, list | tuple | range) else [source])
            except ResultError as error:
                raise SetupError(f"the values for `{name}` are not JSON data: {error}") from None
        return Subject(tool, options, given)

    def _explorer(self, subject: Subject, schema: Schema | None = None) -> Explorer:
        tool = subject.tool
        explorer = Explorer(
            tool, schema or tool.accepted_schema, subject.given, self._surroundings.code, self._pools
        )
        for name, node in (tool.accepted_schema.get("properties", {}) if subject.given else {}).items():
            if (
                name in subject.given
                and isinstance(node, dict)
                and not any(map(explorer.tree.validator(node), subject.given[name]))
            ):
                raise SetupError(
                    f"the schema of `{name}` refuses every value given for it: {subject.given[name]!r:.200}. "
                    "Give a list of whole values, so for an array a list of lists"
                )
        return explorer

    def _replayed(self, stored: Sequence[Calls], subjects: list[Subject]) -> list[Case]:
        """Return the faults that stored calls still show. They leave the search as it would be without them."""
        cases: dict[object, Case] = {}
        for calls in stored:
            names = {call["tool"] for call in calls}
            cast = subjects
            if not names <= {subject.tool.name for subject in subjects}:
                cast = [subjects[0], *self._companions(subjects[0].tool)]
            try:
                steps = steps_of(calls, [subject.tool for subject in cast])
            except (LookupError, TypeError, ValueError):
                continue
            if all(self._may_send(cast[step.tool], step.arguments) for step in steps):
                with Runner(cast, self._surroundings, is_sequence=len(steps) > 1, traces=False) as runner:
                    case = Confirmer(runner, ()).shows(steps, None, max(subject.timeout for subject in cast))
                if case and not case.is_absurd:
                    cases.setdefault(case.fault.key, case)
        return list(cases.values())

    def _may_send(self, subject: Subject, arguments: dict[str, Any]) -> bool:
        is_given = all(arguments[name] in given for name, given in subject.given.items() if name in arguments)
        return is_given and self._explorer(subject).accepts(arguments)

    def _confirmed(
        self,
        subjects: list[Subject],
        explorers: list[Explorer],
        log: Log,
        known: set[object],
        *,
        is_sequence: bool,
    ) -> list[Case]:
        ignored = {
            rule
            for sighting in log.sightings.values()
            for rule in subjects[sighting.history[-1].tool].options.ignore
        }
        sightings = [
            s for key, s in log.sightings.items() if key not in known and s.fault.rule not in ignored
        ]
        if not sightings:
            return []
        cases: dict[object, Case] = {}
        with Runner(subjects, self._surroundings, is_sequence=is_sequence, traces=False) as runner:
            confirmer = Confirmer(runner, [explorer.accepts for explorer in explorers])
            for sighting in sightings:
                if (case := confirmer.confirm(sighting)) and case.fault.key not in known:
                    cases.setdefault(case.fault.key, case)
        return list(cases.values())

    def _result(self, subject: Subject, explorer: Explorer, log: Log, cases: list[Case]) -> Result:
        root, lines = self._surroundings.policy.project, explorer.clues.lines
        findings = [write_up(case, root, self._remedy(case, subject, explorer, log)) for case in cases]
        result = Result(subject.tool, findings)
        result.calls.update(
            {str(kind): count for kind, count in log.counts.items()}, total=log.counts.total()
        )
        for line in lines.nodes:
            (result.reached if line in lines.reached else result.unreached).append(location(line, root))
        gate: Line | None = lines.first_gate()
        result.stuck_at = gate and f"{location(gate, root)}: {text_of(gate)}"
        return result

    def _remedy(self, case: Case, subject: Subject, explorer: Explorer, log: Log) -> str | None:
        if len(case.steps) > 1 or case.is_flaky or case.is_absurd or RULES[case.fault.rule][0] != "error":
            return None
        sighting: Sighting | None = log.sightings.get(case.fault.key)

        def is_gone_under(schema: Schema) -> bool:
            trial, options = (
                Log(),
                ToolOptions(calls=min(_REMEDY_CALLS, max(log.counts.total(), 50)), time=2.0),
            )
            budget = Budget(options, subject.timeout / 3)
            with Runner([subject], self._surroundings, is_sequence=False) as runner:
                Solo(self._explorer(subject, schema), runner, budget, trial).run(lambda: recurs(trial))
            return bool(trial.counts["ok"]) and not recurs(trial)

        def recurs(trial: Log) -> bool:
            return case.fault.key in trial.sightings and not trial.sightings[case.fault.key].is_absurd

        return remedy(
            subject.tool.accepted_schema,
            case.steps[0].arguments,
            sighting.inputs if sighting else [],
            lambda name: explorer.clues.use(name).calls,
            is_gone_under,
        )

    def _reporter(self, name: str, budget: Budget, logs: list[Log]) -> Callable[[], bool]:
        """Return a stop condition that never stops, but shows progress now and then on a timed run."""

        def report() -> bool:
            if budget.is_timed and monotonic() > self._last_progress + _PROGRESS_SECONDS and budget.made:
                self._last_progress = monotonic()
                faults = sum(len(log.sightings) for log in logs)
                self._surroundings.progress(
                    f"{name}: {budget.made:,} calls, {faults} to confirm, {max(budget.seconds_left, 0):.0f} s left"
                )
            return False

        return report
