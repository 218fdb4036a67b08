"""One run: the tools that were found, and the verdict of each check on them. Nothing here knows pytest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from pytest_needle.checks import providers, schema
from pytest_needle.checks.snapshots import Snapshots
from pytest_needle.discovery import Scan, discover
from pytest_needle.fuzz.code.source import UserCode
from pytest_needle.fuzz.code.state import groups
from pytest_needle.fuzz.subject import Surroundings
from pytest_needle.isolation import Policy, obstacle
from pytest_needle.known import Known, can_be_accepted, identity
from pytest_needle.options import Setup, ToolOptions, matches
from pytest_needle.overrides import options_of
from pytest_needle.records import Finding, ToolUnderTest
from pytest_needle.reporting.text import safe
from pytest_needle.settings import Settings
from pytest_needle.storage import file_name

if TYPE_CHECKING:
    from pytest_needle.fuzz.fuzzer import Calls, Fuzzer
    from pytest_needle.fuzz.verdict.concluding import Result

STORE = "__needle__"
_INPUTS_VERSION = 1
_NO_SNAPSHOTS = "No snapshots yet: --needle-update writes them, to be committed."


class Cache(Protocol):
    def get(self, key: str, default: Any) -> Any: ...
    def set(self, key: str, value: object) -> None: ...


@dataclass
class Verdict:
    """What one item came to."""

    tools: Sequence[ToolUnderTest] = ()
    findings: list[Finding] = field(default_factory=list)
    known: list[Finding] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    """Known findings that are gone."""
    results: Sequence[Result] = ()
    skip: str | None = None
    notes: Sequence[str] = ()


class Run:
    def __init__(self, settings: Settings, setup: Setup, root: Path, cwd: Path, cache: Cache | None) -> None:
        """Discover the tools. Raises SettingsError for an override that fits none."""
        self._settings = settings
        self._root = root
        self._cache = cache
        self._known = Known(root / STORE / "known")
        policy = replace(self.policy(()), allow=settings.defaults.allow)
        targets = [*settings.tools, *setup.targets]
        self.scans = discover(targets, rootdir=root, cwd=cwd, adapters=setup.adapters, policy=policy)
        self.tools = [tool for scan in self.scans for tool in scan.tools]
        are_all_tools = settings.are_tools_from_file and not any(scan.errors for scan in self.scans)
        overrides = [*settings.overrides, *setup.overrides]
        self.options = options_of(self.tools, settings.defaults, overrides, are_all_tools=are_all_tools)
        self.notes = [
            f"`skip` for {glob!r} matches no tool of this run."
            for glob, override in overrides
            if override.skip and not any(matches(glob, tool) for tool in self.tools)
        ]
        self.notes += [note for scan in self.scans for note in scan.untested]
        self._snapshots = Snapshots(
            root / STORE,
            update=settings.update,
            tolerate=settings.tolerate,
            tools=self.tools,
            spellings=self._spellings(),
        )
        self._code = UserCode(root for scan in self.scans for root in scan.roots)
        self.groups = groups((t for t in self.tools if t.connect and not self.options[t].skip), self._code)

    def _spellings(self) -> dict[str, str | None]:
        """What to pass to --needle-tools to reach each target again: nothing, if the project names it."""
        typed = () if self._settings.are_tools_from_file else self._settings.tools
        return {scan.target: given for scan, given in zip_longest(self.scans, typed)}

    def policy(self, writable: tuple[Path, ...]) -> Policy:
        return Policy(self._root, writable, memory=self._settings.memory)

    def check_schema(self, tool: ToolUnderTest) -> Verdict:
        findings = schema.check_tool(tool)
        if not (findings and schema.unusable(tool)):
            findings += providers.check_tool(tool, self._settings.provider)
        return self._weigh(Verdict([tool]), tool.id, "schema", findings, self.options[tool])

    def check_set(self, scan: Scan) -> Verdict:
        usable = (
            [tool for tool in scan.tools if not schema.unusable(tool)]
            if self._settings.provider
            else scan.tools
        )
        findings = [*schema.check_set(scan.tools), *providers.check_set(usable, self._settings.provider)]
        findings += [
            Finding(
                check="fuzz",
                rule="stdout",
                severity="warning",
                message=f"importing {module} wrote to stdout, which would corrupt a stdio server: {text!r}",
                fix="log, or print to stderr",
                fingerprint=module,
            )
            for module, text in scan.printed.items()
        ]
        return self._weigh(Verdict(), scan.target, "set", findings, self._common_options(scan.tools))

    def check_snapshot(self, tool: ToolUnderTest) -> Verdict:
        findings = _wanted(self._snapshots.check_tool(tool), self.options[tool])
        return Verdict([tool], findings, notes=() if self._snapshots.exist(tool.target) else [_NO_SNAPSHOTS])

    def check_stale(self, scan: Scan) -> Verdict:
        findings = self._snapshots.check_stale(scan.target, scan.tools, complete=not scan.errors)
        gone = (
            [] if scan.errors else self._known.sweep(scan.target, self.tools, deletes=self._settings.accept)
        )
        return Verdict(findings=_wanted(findings, self._settings.defaults), fixed=gone)

    def fuzz(
        self, tool: ToolUnderTest, writable: tuple[Path, ...], progress: Callable[[str], None]
    ) -> Verdict:
        options = self.options[tool]
        if options.skip:
            return Verdict(
                [tool], skip=options.skip if isinstance(options.skip, str) else "`skip` is set for this tool"
            )
        if reason := self._obstacle(tool):
            message, _, fix = reason.partition("\n")
            findings = [
                Finding(
                    check="fuzz",
                    rule="not-exercised",
                    severity="warning",
                    message=message,
                    tool=tool.id,
                    fix=fix or None,
                )
            ]
            return Verdict([tool], _wanted(findings, options), skip=f"not exercised: {message}")
        stored = self._stored_calls(tool, "fuzz")
        result = self._fuzzer.within(writable, progress).fuzz(tool, stored)
        verdict = Verdict([tool], results=[result])
        if stuck := next((finding for finding in result.findings if finding.rule == "not-exercised"), None):
            verdict.skip = f"not exercised: {safe(stuck).message}"
        return self._weigh_fuzzing(verdict, result, "fuzz", stored)

    def fuzz_together(
        self,
        group: list[ToolUnderTest],
        writable: tuple[Path, ...],
        progress: Callable[[str], None],
        is_fuzzed_alone: Callable[[ToolUnderTest], bool],
    ) -> Verdict:
        group = [tool for tool in group if not self._obstacle(tool)]
        stored = {tool: self._stored_calls(tool, "sequences") for tool in group}
        fuzzer = self._fuzzer.within(writable, progress)
        results = (
            fuzzer.fuzz_together(group, is_fuzzed_alone, [c for each in stored.values() for c in each])
            if group
            else []
        )
        verdict = Verdict(group, results=results)
        for result in results:
            self._weigh_fuzzing(verdict, result, "sequences", stored[result.tool])
        if not any(result.calls["ok"] for result in results):
            verdict.skip = "not exercised: no call succeeded; each tool's own item says why"
        return verdict

    def _obstacle(self, tool: ToolUnderTest) -> str | None:
        return schema.unusable(tool) or obstacle(replace(self.policy(()), allow=self.options[tool].allow))

    @cached_property
    def _fuzzer(self) -> Fuzzer:
        from pytest_needle.fuzz.fuzzer import Fuzzer

        surroundings = Surroundings(self._code, self.policy(()), self._settings.seed, print)
        return Fuzzer(
            self.options,
            self.groups,
            lambda tool: not (self.options[tool].skip or self._obstacle(tool)),
            surroundings,
        )

    def _stored_calls(self, tool: ToolUnderTest, item: str) -> list[Calls]:
        """The calls that failed in the last run, and those of the known findings."""
        cached = self._cache.get(_cache_key(tool, item), None) if self._cache else None
        failed = (
            cached.get("calls", [])
            if isinstance(cached, dict) and cached.get("version") == _INPUTS_VERSION
            else []
        )
        known = [] if self._settings.accept else [entry["calls"] for entry in self._known.read(tool.id, item)]
        return [
            calls
            for number, calls in enumerate([*failed, *known])
            if calls and calls not in [*failed, *known][:number]
        ]

    def _weigh_fuzzing(self, verdict: Verdict, result: Result, item: str, stored: list[Calls]) -> Verdict:
        failed = [list(safe(finding).calls) for finding in result.findings if finding.severity == "error"]
        was_called = bool(result.calls["total"])
        if self._cache and was_called and (failed or stored):
            self._cache.set(_cache_key(result.tool, item), {"version": _INPUTS_VERSION, "calls": failed})
        options = self.options[result.tool]
        if not was_called:  # Nothing is known to be fixed, so nothing may be forgotten.
            verdict.findings += _wanted(result.findings, options)
            return verdict
        return self._weigh(verdict, result.tool.id, item, result.findings, options)

    def _weigh(
        self, verdict: Verdict, owner: str, item: str, findings: list[Finding], options: ToolOptions
    ) -> Verdict:
        """Sort findings into new and known ones, after recording them if the user accepts them."""
        findings = _wanted(findings, options)
        if self._settings.accept:
            self._known.accept(owner, item, list(filter(can_be_accepted, findings)))
        known = self._known.identities(owner, item)
        for finding in findings:
            (verdict.known if identity(finding) in known else verdict.findings).append(finding)
        present = set(map(identity, findings))
        for entry in self._known.read(owner, item):
            # A provider's finding shows only when that provider is named.
            is_checked = self._settings.provider or not entry["identity"].startswith("provider ")
            if is_checked and entry["identity"] not in present:
                verdict.fixed.append(f"{owner}: {entry['message']}")
        return verdict

    def _common_options(self, tools: Sequence[ToolUnderTest]) -> ToolOptions:
        ignored = set.intersection(*(set(self.options[tool].ignore) for tool in tools)) if tools else set()
        return ToolOptions(ignore=tuple(ignored))


def _wanted(findings: Iterable[Finding], options: ToolOptions) -> list[Finding]:
    return [safe(finding) for finding in findings if finding.rule not in options.ignore]


def _cache_key(tool: ToolUnderTest, item: str) -> str:
    return f"needle/{item}/{file_name(tool.id)}"
