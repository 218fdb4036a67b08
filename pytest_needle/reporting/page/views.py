"""A report, arranged as the page shows it: what needs attention first."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from pytest_needle.checks.recordings.outside import made_for
from pytest_needle.checks.rules import NOT_EXERCISED, RULES
from pytest_needle.isolation.guard import readings
from pytest_needle.model.exhibit import Excerpt, Exhibit
from pytest_needle.model.finding import Finding
from pytest_needle.reporting.causes import Cause, causes_of
from pytest_needle.reporting.report import Report, ToolRecord
from pytest_needle.source.ownership import Origin, origin_of
from pytest_needle.source.quotes import Quotes

Status = Literal["error", "warning", "not exercised", "passed"]
STATUSES: tuple[Status, ...] = ("error", "warning", "not exercised", "passed")
_CHARACTERS_A_TOKEN = 4
_MOST_HELPER_LINES = 200
_WITHHELD = "The details are left out here, since they may quote a file from outside the project."
_QUOTED = "<from outside the project>"


class Parameter(NamedTuple):
    name: str
    is_required: bool
    type: str
    description: str


class ToolView:
    def __init__(self, record: ToolRecord, number: int, report: Report, quotes: Quotes) -> None:
        self.record = record
        self.anchor = f"tool-{number}"
        self.exhibit = record.exhibit or Exhibit()
        held = report.findings_of(record.id)
        self.findings = [_public(each, quotes, self.exhibit) for each in held.new]
        self.known = [_public(each, quotes, self.exhibit) for each in held.known]
        self.definition = _unquoted(self.exhibit.definition, quotes)
        self.skipped = _unquoted(record.skipped, quotes)
        self.unreached = set(record.unreached)
        # The schema of its results and its annotations are for the client.
        told = {key: self.exhibit.definition.get(key) for key in ("name", "description", "parameters")}
        self.size = len(json.dumps(told, ensure_ascii=False, separators=(",", ":")))
        self.tokens = round(self.size / _CHARACTERS_A_TOKEN)

    @property
    def status(self) -> Status:
        severities = {each.severity for each in self.findings if each.rule != NOT_EXERCISED.name}
        if "error" in severities:
            return "error"
        if self.record.skipped:
            return "not exercised"
        return "warning" if severities else "passed"

    @property
    def reason(self) -> Finding | None:
        """Why it was not exercised, unless a setting says so."""
        return next((each for each in (*self.findings, *self.known) if each.rule == NOT_EXERCISED.name), None)

    @property
    def words(self) -> str:
        """What the filter searches."""
        rules = (each.rule for each in self.findings)
        description = str(self.definition.get("description", ""))
        return " ".join([self.record.name, self.record.id, *rules, *description.split()]).lower()

    def parameters(self) -> Iterator[Parameter]:
        schema = self.definition.get("parameters")
        properties = schema.get("properties") if isinstance(schema, dict) else None
        for name, node in properties.items() if isinstance(properties, dict) else ():
            rest: dict[str, Any] = dict(node) if isinstance(node, dict) else {}
            rest.pop("title", None)
            description, kind = str(rest.pop("description", "")), rest.pop("type", None)
            facts = [f"{key}: {json.dumps(held, ensure_ascii=False)}" for key, held in rest.items()]
            required = schema.get("required") if isinstance(schema, dict) else None
            is_required = isinstance(required, list) and name in required
            yield Parameter(name, is_required, ", ".join([str(kind), *facts] if kind else facts), description)

    def sources(self) -> list[Excerpt]:
        """Return its own function, and as many helpers as are easy to read: first those with gaps."""
        shown, room = self.exhibit.sources[:1], _MOST_HELPER_LINES
        for excerpt in sorted(self.exhibit.sources[1:], key=lambda each: not self._has_gap(each)):
            if (length := excerpt["text"].count("\n")) <= room:
                shown.append(excerpt)
                room -= length
        return shown

    def _has_gap(self, excerpt: Excerpt) -> bool:
        numbers = range(excerpt["line"], excerpt["line"] + excerpt["text"].count("\n"))
        return any(f"{excerpt['file']}:{number}" in self.unreached for number in numbers)


class Overview:
    def __init__(self, report: Report) -> None:
        quotes = _quotes(report)
        views = [ToolView(record, number, report, quotes) for number, record in enumerate(report.tools)]
        self.notes = sorted(_unquoted(list(report.notes), quotes))
        self.errors = sorted({"\n".join(_unquoted(each.split("\n"), quotes)) for each in report.errors})
        self.tools = sorted(views, key=lambda view: STATUSES.index(view.status))
        self.by_id = {view.record.id: view for view in views}
        counts = Counter(view.status for view in views)
        self.counts = {status: counts[status] for status in STATUSES}
        findings = [_public(each, quotes, Exhibit()) for each in report.findings_of(None).new]
        findings += [each for view in views for each in view.findings]
        self.causes = causes_of(each for each in findings if each.rule != NOT_EXERCISED.name)
        self.idle: dict[tuple[str, str | None], list[ToolView]] = {}
        """The tools that were not exercised, by the reason and the next step."""
        for view in views:
            if view.record.skipped:
                why = (view.reason.message, view.reason.fix) if view.reason else (view.skipped, None)
                self.idle.setdefault(why, []).append(view)

    def tools_of(self, cause: Cause) -> list[ToolView]:
        return [self.by_id[each.tool] for each in cause if each.tool in self.by_id]


def _quotes(report: Report) -> Quotes:
    exhibits = [record.exhibit for record in report.tools if record.exhibit]
    paths = {path for each in exhibits for path in each.outside}
    # A module that failed on import has no exhibit.
    on_import = made_for(readings.heard(), lambda file: origin_of(file) is Origin.CHECKOUT)
    paths.update(path for path, _ in on_import)
    public = [excerpt["text"] for each in exhibits for excerpt in each.sources]
    return Quotes(paths, " ".join([*public, *(f"{record.id} {record.name}" for record in report.tools)]))


def _unquoted(data: Any, quotes: Quotes) -> Any:
    if not quotes.source_of(data):
        return data
    if isinstance(data, dict):
        return {_unquoted(key, quotes): _unquoted(member, quotes) for key, member in data.items()}
    return [_unquoted(member, quotes) for member in data] if isinstance(data, list) else _QUOTED


def _public(finding: Finding, quotes: Quotes, exhibit: Exhibit) -> Finding:
    told = [finding.message, finding.fix, finding.path, finding.calls, finding.effects]
    is_private = finding.check == "fuzz" and finding.rule in exhibit.private
    if not (is_private or quotes.source_of(told)):
        return finding
    rule = RULES.get(finding.rule)
    return replace(
        finding,
        message=f"{rule.meaning}. {_WITHHELD}" if rule else _WITHHELD,
        fix=rule.fix if rule else None,
        path=None,
        replay=None,
        effects=(),
        # The search takes arguments from the tool's variables.
        calls=() if exhibit.outside else finding.calls,
    )
