"""Findings for lines of a tool that cannot work, where no call has shown that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_needle.checks.rules import BROKEN_REFERENCE
from pytest_needle.execution.context import RunContext
from pytest_needle.fuzz.findings.write import digest, line_name
from pytest_needle.fuzz.tool_search import ToolSearch
from pytest_needle.model.finding import Finding
from pytest_needle.source.locations import location
from pytest_needle.source.reach import reach
from pytest_needle.source.references import broken_references
from pytest_needle.source.syntax import lasting_name


def unshown(search: ToolSearch, findings: Sequence[Finding], context: RunContext) -> Iterator[Finding]:
    if BROKEN_REFERENCE.name in search.options.ignore:
        return
    shown = {finding.location for finding in findings}
    for function in reach(search.tool, context.code).functions:
        for frame, problem in broken_references(function, context.code):
            if (place := location(frame[:2], context.policy.project)) not in shown:
                shown.add(place)
                yield Finding(
                    check="fuzz",
                    rule=BROKEN_REFERENCE.name,
                    severity=BROKEN_REFERENCE.severity,
                    message=f"a line of {frame[2]} cannot work: {problem}",
                    tool=search.tool.id,
                    fix=BROKEN_REFERENCE.fix,
                    location=place,
                    fingerprint=digest(lasting_name(frame)),
                    line=line_name(frame),
                )
