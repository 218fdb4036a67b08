"""Findings as text for a terminal. Whatever a tool said stays text, and holds no secret."""

from __future__ import annotations

import json
import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pytest_needle.model.finding import Finding
from pytest_needle.model.questions import is_answer
from pytest_needle.model.secrets import mask, mask_data

_LONGEST_SHOWN = 600
_LONGEST_EFFECT = 200
_MOST_CALLS_SHOWN = 12
_MOST_EFFECTS_SHOWN = 5
_NARROWEST, _WIDEST = 60, 120
_LONG_RUN = re.compile(r"(\w)\1{39,}")
_LONG_NUMBER = re.compile(r"\b(\d{6})\d{54,}\b")
# GitHub reads `::name::` at the start of a line, and wrapping can put any word there. It reads `##[name]`
# anywhere, as Azure does `##vso[` and TeamCity `##teamcity[`.
_CI_COMMAND = re.compile(r"(?<!\S):(?=:[A-Za-z][\w-]*(?: .*)?::)|#(?=#[A-Za-z]*\[)")


def printable(text: str) -> str:
    return escaped(mask(text))


def escaped(text: str) -> str:
    """Spell out each character that a terminal would act on, except the line break."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def defused(text: str) -> str:
    """Escape the first character of each command to a CI service, in a way that JSON and Python read."""
    return _CI_COMMAND.sub(lambda sign: f"\\u{ord(sign[0]):04x}", text)


def safe(finding: Finding) -> Finding:
    """Return the finding as it may be printed and stored. Names and places are never masked."""
    return replace(
        finding,
        message=printable(finding.message).strip(),
        fix=finding.fix and printable(finding.fix),
        traceback=finding.traceback and printable(finding.traceback),
        stderr=finding.stderr and printable(finding.stderr),
        replay=finding.replay and escaped(mask_data(finding.replay)),
        calls=tuple({**mask_data(call), "tool": call["tool"]} for call in finding.calls),
        effects=tuple(mask_data(finding.effects)),
        tool=finding.tool and escaped(finding.tool),
        path=finding.path and escaped(finding.path),
        exception=finding.exception and escaped(finding.exception),
        location=finding.location and escaped(finding.location),
        fingerprint=finding.fingerprint and printable(finding.fingerprint),
    )


def width() -> int:
    return min(max(shutil.get_terminal_size().columns, _NARROWEST), _WIDEST) - 1


def wrapped(text: str, first: str = "", rest: str = "  ", *, most: int | None = None) -> Iterator[str]:
    """`most` is the number of lines that each line of the text may become."""
    for number, line in enumerate(_shortened(text).splitlines()):
        indent = rest if number else first
        yield from textwrap.wrap(
            line,
            width(),
            initial_indent=indent,
            subsequent_indent=rest,
            break_long_words=False,
            break_on_hyphens=False,
            max_lines=most,
            placeholder=" ...",
        )


def error_text(message: str) -> str:
    """Wrap the first line. The others are a traceback or something to paste."""
    first, *rest = printable(f"needle: {message}").split("\n")
    return defused("\n".join([*wrapped(first), *rest]))


def failure_text(findings: Sequence[Finding]) -> str:
    # Findings in a row that have the same fix give it once, after the last.
    fixes = [finding.fix for finding in findings[1:]]
    shown = (
        replace(f, fix=None) if f.fix == later else f
        for f, later in zip(findings, [*fixes, None], strict=True)
    )
    return defused("\n\n".join("\n".join(_described(finding)) for finding in shown))


def _described(finding: Finding) -> Iterator[str]:
    subject = f"{finding.tool.rpartition('.')[2]}: " if finding.tool else ""
    yield from wrapped(f"{subject}{finding.message} [{finding.rule}]")
    if finding.path:
        yield from wrapped(f"at: {finding.path}", "  ", "    ")
    yield from call_lines(finding.calls, "  ", "proof" if finding.check == "snapshot" else "arguments")
    yield from effect_lines(finding.effects, "  ")
    if finding.traceback:
        yield "  traceback:"
        yield textwrap.indent(finding.traceback, "    ")
    elif finding.location:
        yield f"  defined at: {finding.location}"
    if finding.stderr:
        yield "  the server's stderr:"
        yield textwrap.indent(finding.stderr, "    ")
    if finding.replay:
        yield "  to replay:"
        yield textwrap.indent(finding.replay, "    ")
    yield from fix_lines(finding.fix, "  ")


def call_lines(calls: Sequence[dict[str, Any]], indent: str, label: str = "arguments") -> Iterator[str]:
    if len(calls) == 1:
        yield f"{indent}{label}: {_shown(calls[0]['arguments'])}"
        if answers := list(filter(is_answer, calls[0].get("replies", ()))):
            yield f"{indent}replies: {_shown(answers)}"
    elif calls:
        is_cut = len(calls) > _MOST_CALLS_SHOWN
        yield f"{indent}calls (the last {_MOST_CALLS_SHOWN}):" if is_cut else f"{indent}calls:"
        for number, call in list(enumerate(calls, 1))[-_MOST_CALLS_SHOWN:]:
            manner = " (at once)" if call.get("at_once") else ""
            yield f"{indent}  {number}. {escaped(call['tool'])} {_shown(call['arguments'])}{manner}"


def effect_lines(effects: Sequence[dict[str, Any]], indent: str) -> Iterator[str]:
    for effect in effects[:_MOST_EFFECTS_SHOWN]:
        text = _shortened(escaped(effect["text"]).replace("\n", "\\n"))
        yield f"{indent}sent: {_clipped(text, _LONGEST_EFFECT)}"
    if len(effects) > _MOST_EFFECTS_SHOWN:
        yield f"{indent}and {len(effects) - _MOST_EFFECTS_SHOWN} more, in the report"


def fix_lines(fix: str | None, indent: str, label: str = "fix") -> Iterator[str]:
    if fix:
        advice, *to_paste = fix.splitlines()
        yield from wrapped(f"{label}: {advice}", indent, f"{indent}  ")
        yield from (f"{indent}  {line}" for line in to_paste)


def _shortened(text: str) -> str:
    """A long number or run of one character is given by its length. Replay and report keep it whole."""
    text = _LONG_NUMBER.sub(lambda number: f"{number[1]}...({len(number[0])} digits)", text)
    return _LONG_RUN.sub(lambda run: f"{run[1] * 3}...({len(run[0])} times)", text)


def _shown(arguments: Any) -> str:
    text = json.dumps(arguments, ensure_ascii=False)
    return _clipped(_shortened(text if text.isprintable() else json.dumps(arguments)))


def _clipped(text: str, most: int = _LONGEST_SHOWN) -> str:
    return text if len(text) <= most else f"{text[:most]}... (whole in the report)"
