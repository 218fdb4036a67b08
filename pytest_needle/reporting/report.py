"""The report of a run. Each item sends an entry, and entries add up to the same report in any order."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pytest_needle.model.exhibit import Exhibit
from pytest_needle.model.finding import Finding
from pytest_needle.model.verdict import Result, Verdict, no_calls
from pytest_needle.reporting.text import escaped, printable, safe

VERSION = 1


@dataclass
class Findings:
    new: list[Finding] = field(default_factory=list)
    known: list[Finding] = field(default_factory=list)


@dataclass(kw_only=True)
class ToolRecord:
    """What one item, or all so far, say of a tool."""

    name: str
    id: str
    framework: str
    calls: dict[str, int] = field(default_factory=no_calls)
    sequence_calls: dict[str, int] = field(default_factory=no_calls)
    reached: list[str] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)
    stopped: list[str] = field(default_factory=list)
    skipped: str | None = None
    stuck_at: str | None = None
    exhibit: Exhibit | None = None
    is_idle_alone: bool = False
    """Its own item made calls, and none did its work."""
    works_in_sequences: bool = False

    @property
    def total_lines(self) -> int:
        return len(self.reached) + len(self.unreached)

    def merged(self, other: ToolRecord) -> ToolRecord:
        reached = {*self.reached, *other.reached}
        return replace(
            self,
            calls=other.calls if other.calls["total"] else self.calls,
            sequence_calls=other.sequence_calls if other.sequence_calls["total"] else self.sequence_calls,
            reached=sorted(reached),
            unreached=sorted({*self.unreached, *other.unreached} - reached),
            stopped=sorted({*self.stopped, *other.stopped}),
            skipped=other.skipped or self.skipped,
            stuck_at=other.stuck_at or self.stuck_at,
            is_idle_alone=other.is_idle_alone or self.is_idle_alone,
            works_in_sequences=other.works_in_sequences or self.works_in_sequences,
            exhibit=(self.exhibit or Exhibit()).merged(other.exhibit) if other.exhibit else self.exhibit,
        )


@dataclass(frozen=True, kw_only=True)
class Entry:
    """An item's verdict, as it may be printed and stored."""

    tools: list[ToolRecord]
    findings: list[Finding]
    known: list[Finding]
    fixed: list[str]
    notes: list[str]
    is_interrupted: bool

    @classmethod
    def of(cls, item: str, verdict: Verdict) -> Entry:
        tools = {
            tool: ToolRecord(name=escaped(tool.name), id=escaped(tool.id), framework=tool.framework)
            for tool in verdict.tools
        }
        for tool, exhibit in verdict.exhibits.items():
            tools[tool].exhibit = exhibit
        for result in verdict.results:
            _fill_in(tools[result.tool], result, is_alone=item == "fuzz")
        if item == "fuzz" and verdict.skip:
            for record in tools.values():
                record.skipped = printable(verdict.skip)
        return cls(
            tools=list(tools.values()),
            findings=list(map(safe, verdict.findings)),
            known=list(map(safe, verdict.known)),
            fixed=list(map(printable, verdict.fixed)),
            notes=list(map(printable, [*verdict.notes, *_made_up(verdict)])),
            is_interrupted=verdict.is_interrupted,
        )

    def dumps(self) -> str:
        """As text, since xdist can send neither a record, a lone surrogate nor a large number."""
        return json.dumps(self, default=vars)

    @classmethod
    def loads(cls, text: str) -> Entry:
        data = json.loads(text)
        data["tools"] = list(map(_tool_from, data["tools"]))
        for kind in ("findings", "known"):
            data[kind] = list(map(_finding_from, data[kind]))
        return cls(**data)


def _tool_from(data: dict[str, Any]) -> ToolRecord:
    exhibit = data.pop("exhibit")
    return ToolRecord(**data, exhibit=exhibit and Exhibit(**exhibit))


def _finding_from(data: dict[str, Any]) -> Finding:
    data.update({key: tuple(held) for key, held in data.items() if type(held) is list})
    return Finding(**data)


def _fill_in(record: ToolRecord, result: Result, *, is_alone: bool) -> None:
    record.reached, record.unreached = result.reached, result.unreached
    record.stopped = list(map(printable, result.stopped))
    if not is_alone:
        record.sequence_calls, record.works_in_sequences = result.calls, result.is_exercised
        return
    record.calls = result.calls
    record.is_idle_alone = bool(result.calls["total"]) and not result.is_exercised
    if result.stuck_at:
        record.stuck_at = printable(result.stuck_at)


class Unchecked(NamedTuple):
    """An item that was selected, and came to no verdict."""

    id: str
    """Of the tool, the target or the group."""
    item: str


class Report:
    def __init__(self, seed: int, *, is_strict: bool = False) -> None:
        self.seed = seed
        self.is_strict = is_strict
        self.items = 0
        self.fixed: list[str] = []
        self.errors: list[str] = []
        self.notes: set[str] = set()
        self.unchecked: list[Unchecked] = []
        self.is_interrupted = False
        self._tools: dict[str, ToolRecord] = {}
        self._findings: dict[str | None, Findings] = {None: Findings()}

    @property
    def is_partial(self) -> bool:
        return self.is_interrupted or bool(self.unchecked or self.errors)

    @property
    def tools(self) -> list[ToolRecord]:
        tools = (self._tools[tool_id] for tool_id in sorted(self._tools))
        return [replace(t, skipped=None, stuck_at=None) if self._is_redeemed(t.id) else t for t in tools]

    def _is_redeemed(self, tool_id: str | None) -> bool:
        """Whether a tool that its own item did not exercise has worked among the others' calls.

        In a strict run that item has failed, so its finding must stay.
        """
        tool = self._tools.get(tool_id or "")
        return bool(tool and tool.works_in_sequences and tool.is_idle_alone and not self.is_strict)

    def findings_of(self, tool_id: str | None) -> Findings:
        """None stands for whole sets."""
        held = self._findings[tool_id]
        new = held.new
        if self._is_redeemed(tool_id):
            new = [each for each in new if each.rule != "not-exercised"]
        return Findings(sorted(new, key=_order), sorted(held.known, key=_order))

    def add(self, entry: Entry) -> None:
        self.items += 1
        self.fixed += entry.fixed
        self.notes.update(entry.notes)
        for tool in entry.tools:
            self._tools[tool.id] = self._tools.get(tool.id, tool).merged(tool)
            self._findings.setdefault(tool.id, Findings())
        for finding in entry.findings:
            _add_once(self._holder(finding).new, finding)
        for finding in entry.known:
            _add_once(self._holder(finding).known, finding)

    def _holder(self, finding: Finding) -> Findings:
        return self._findings.get(finding.tool, self._findings[None])

    def data(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "seed": self.seed,
            "strict": self.is_strict,
            "partial": self.is_partial,
            "unchecked": [each._asdict() for each in sorted(set(self.unchecked))],
            **self._findings_data(None),
            "fixed": sorted(self.fixed),
            "errors": sorted(set(self.errors)),
            "tools": [_tool_data(tool) | self._findings_data(tool.id) for tool in self.tools],
        }

    def _findings_data(self, tool_id: str | None) -> dict[str, Any]:
        held = self.findings_of(tool_id)
        return {"findings": list(map(_finding_data, held.new)), "known": list(map(_finding_data, held.known))}

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(self.data(), indent=2) + "\n", encoding="utf-8")


def _order(finding: Finding) -> tuple[str, ...]:
    return finding.severity, finding.check, finding.rule, finding.location or "", finding.message


def _add_once(held: list[Finding], finding: Finding) -> None:
    def mark(each: Finding) -> object:
        return (each.rule, each.severity, each.fingerprint, each.location) if each.fingerprint else each

    if mark(finding) not in map(mark, held):
        held.append(finding)


def _tool_data(tool: ToolRecord) -> dict[str, Any]:
    data = dict(vars(tool))
    del data["exhibit"], data["is_idle_alone"], data["works_in_sequences"]
    reached, unreached = data.pop("reached"), data.pop("unreached")
    return data | {"lines": {"reached": len(reached), "total": tool.total_lines, "unreached": unreached}}


def _finding_data(finding: Finding) -> dict[str, Any]:
    return {
        key: list(held) if type(held) is tuple else held
        for key, held in vars(finding).items()
        if key not in ("harm", "line") and (held is not None or key in ("exception", "location"))
    }


def _made_up(verdict: Verdict) -> list[str]:
    names = {name for result in verdict.results for name in result.made_up}
    return [f"{name} is not set, so the tools were given a made-up value for it" for name in sorted(names)]
