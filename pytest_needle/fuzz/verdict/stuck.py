"""Saying why no call to a tool succeeded, and what to paste so that one does."""

from __future__ import annotations

import json
from collections.abc import Iterable

from pytest_needle.fuzz.search.log import Log
from pytest_needle.isolation import Attempt
from pytest_needle.records import Finding, ToolUnderTest


def not_exercised(tool: ToolUnderTest, message: str, fix: str | None = None) -> Finding:
    return Finding(
        check="fuzz", rule="not-exercised", severity="warning", message=message, tool=tool.id, fix=fix
    )


def never_succeeded(tool: ToolUnderTest, log: Log) -> Finding:
    total, blocked = log.counts.total(), log.counts["blocked"]
    if blocked:
        attempts = [attempt for attempt, _ in log.attempts.most_common(20)]
        return was_blocked(tool, f"no call succeeded, and the guard stopped {blocked} of {total}", attempts)
    if not total:
        return not_exercised(tool, "no call was made or finished", _values_to_paste(tool, ""))
    refusal = log.commonest_refusal() or ""
    message = f"none of {total} calls succeeded; the commonest answer was: {refusal}"
    return not_exercised(tool, message, _values_to_paste(tool, refusal))


def was_blocked(tool: ToolUnderTest, message: str, attempts: Iterable[Attempt]) -> Finding:
    shown = list(dict.fromkeys(attempts))[:3]
    tried = "; ".join(map(str, shown))
    fix = [
        "mock it in conftest.py:",
        "@pytest.fixture(autouse=True)",
        "def offline(monkeypatch):",
        f"    monkeypatch.setattr({json.dumps(tool.id.rpartition('.')[0] + '.WHAT_IT_CALLS')}, lambda *a, **k: ...)",
    ]
    if entries := list(dict.fromkeys(attempt.allow for attempt in shown if attempt.allow)):
        fix += [
            "# or, if made-up calls can do no harm there, in pyproject.toml:",
            _section(tool),
            f"allow = {_toml(entries)}",
        ]
    return not_exercised(tool, f"{message}: it tried to {tried}", "\n".join(fix))


def _values_to_paste(tool: ToolUnderTest, refusal: str) -> str | None:
    declared = list(tool.parameters.get("properties", ()))
    names = [name for name in declared if name in refusal] or tool.parameters.get("required") or declared
    if not names:
        return "prepare what it needs with a fixture, or with `around` in conftest.py"
    table = ", ".join(
        f'{name if name.isidentifier() and name.isascii() else _toml(name)} = ["..."]' for name in names[:4]
    )
    return f"give it values that it accepts, in pyproject.toml:\n{_section(tool)}\nvalues = {{ {table} }}"


def _section(tool: ToolUnderTest) -> str:
    return f"[tool.needle.overrides.{_toml(tool.name)}]"


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too.
