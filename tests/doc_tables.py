"""Write the tables that the docs take from the source, each after its `<!-- generated: NAME -->`."""

import inspect
import re
from pathlib import Path
from urllib.parse import urlsplit

import needle.inspection
from pytest_needle.checks.providers.rules import SET_RULES, TOOL_RULES
from pytest_needle.checks.rules import RULES

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = re.compile(r"(<!-- generated: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def rule_rows(checks):
    rules = [rule for rule in RULES.values() if rule.check in checks]
    assert rules, f"no rule belongs to {checks}"
    has_fixes = any(rule.fix for rule in rules)
    yield ("Rule", "Severity", "When", "Usual fix") if has_fixes else ("Rule", "Severity", "When")
    for rule in sorted(rules, key=lambda rule: (rule.severity, rule.name)):
        row = (f"`{rule.name}`", rule.severity, rule.meaning)
        yield (*row, rule.fix or "see the finding") if has_fixes else row


def provider_rows():
    yield "Rule", "Who", "Requires", "Severity", "Source"
    for name, rule in {**TOOL_RULES, **SET_RULES}.items():
        for clause in rule.clauses:
            providers = ", ".join(clause.providers)
            yield f"`{name}`", providers, clause.requires, clause.severity, cite(clause.source)


def cite(source):
    if issue := re.fullmatch(r"https://github\.com/(.+)/issues/\d+", source):
        return f"[report in {issue[1]}]({source})"
    if source.startswith("https://"):
        address = urlsplit(source)
        return f"[{address.hostname}: {Path(address.path).stem}]({source})"
    return source if " " in source else f"`{source}`"


def inspection_rows():
    yield "Function", "What it does"
    for name in needle.inspection.__all__:
        if inspect.isfunction(function := getattr(needle.inspection, name)):
            parameters = ", ".join(inspect.signature(function).parameters)
            yield f"`{name}({parameters})`", inspect.getdoc(function).splitlines()[0]


def table(name):
    makers = {"providers": provider_rows, "inspection": inspection_rows}
    head, *rows = makers[name]() if name in makers else rule_rows(name.split())
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def with_current_tables(text):
    return GENERATED.sub(lambda found: f"{found[1]}\n{table(found[2])}\n{found[3]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(with_current_tables(page.read_text("utf-8")), "utf-8", newline="\n")
