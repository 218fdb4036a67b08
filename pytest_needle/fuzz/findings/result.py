"""From a finished search to its result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pytest_needle.checks.calls.crash import CRASH
from pytest_needle.checks.calls.swallowed import SWALLOWED
from pytest_needle.execution.context import RunContext
from pytest_needle.fuzz.findings.not_exercised import (
    is_exercised,
    made_up_arguments,
    unfinished,
    unreachable,
    why_not_exercised,
)
from pytest_needle.fuzz.findings.suggest import suggestion
from pytest_needle.fuzz.findings.write import line_name, write_up
from pytest_needle.fuzz.slots.tree import SchemaCache
from pytest_needle.fuzz.tool_search import ToolSearch
from pytest_needle.model.fault import Case
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.verdict import Result
from pytest_needle.source.locations import location
from pytest_needle.source.syntax import text_of

_MOST_ATTEMPTS = 3


def result_of(
    search: ToolSearch,
    cases: Sequence[Case],
    tools: Mapping[ToolUnderTest, ToolSearch],
    context: RunContext,
    cache: SchemaCache,
    end: float,
) -> Result:
    """`tools` are all that the cases may call. After `end` no fix is looked for."""
    root, lines, tally = context.policy.project, search.hints.lines, search.tally
    arguments = made_up_arguments(search)
    if arguments and not is_exercised(search):
        cases = []  # The made-up arguments may be to blame.
    crashes = {(case.fault.exception, case.fault.frames) for case in cases if case.fault.rule is CRASH}
    cases = [
        case
        for case in cases
        if case.fault.rule is not SWALLOWED or (case.fault.exception, case.fault.frames) not in crashes
    ]
    fixes = (suggestion(case, search, context, cache, end) for case in cases)
    findings = [write_up(case, tools, root, fix) for case, fix in zip(cases, fixes, strict=True)]
    result = Result(search.tool, findings, is_exercised=is_exercised(search))
    result.calls.update(
        {str(kind): count for kind, count in tally.counts.items()}, total=tally.counts.total()
    )
    names = {file: location((file, 0), root).removesuffix("0") for file in lines.functions.values()}
    for line in lines.nodes:
        (result.reached if line in lines.reached else result.unreached).append(f"{names[line[0]]}{line[1]}")
    result.functions = [(file, function.lineno) for function, file in lines.functions.items()]
    result.unreached_lines = lambda: set(map(line_name, lines.unreached_frames()))
    result.made_up = sorted({*context.knowledge.made_up, *search.tool.made_up, *arguments})
    result.stopped = [str(attempt) for attempt, _ in tally.attempts.most_common(_MOST_ATTEMPTS)]
    if not result.is_exercised and not tally.counts["blocked"] and (stop := lines.last_passed()):
        result.stuck_at = f"{location(stop, root)}: {text_of(stop)}"
    return result


def with_reasons(result: Result, search: ToolSearch) -> Result:
    """Say what kept a tool, or a part of it, from being exercised."""
    result.findings += unfinished(search)
    if lack := search.tally.first.get("missing object"):
        result.findings.append(unreachable(search.tool, lack.ending.text))
    elif not result.is_exercised:
        result.findings.append(why_not_exercised(search))
    return result
