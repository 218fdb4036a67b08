"""Runs the schema rules in an order in which each can rely on those before it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from needle.inspection import format_path
from pytest_needle.checks.schema import meaning
from pytest_needle.checks.schema.form import read_form
from pytest_needle.checks.schema.rules import RULES, is_error
from pytest_needle.checks.schema.samples import sample_problems
from pytest_needle.checks.schema.secrets import secret_problems
from pytest_needle.checks.schema.signatures import signature_problems
from pytest_needle.model.finding import Finding
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.schemas.limits import json_problem
from pytest_needle.schemas.problems import Problem, show, show_all


def check_tool(tool: ToolUnderTest) -> list[Finding]:
    """Return every breach of a rule in one definition, errors first. Any definition may be given."""
    problems = [
        *_input_problems(tool),
        *_output_problems(tool),
        *_label_problems(tool),
        *secret_problems(tool),
    ]
    problems.sort(key=lambda problem: not is_error(problem))
    return [_finding(problem, tool.id or tool.name) for problem in problems]


def check_set(tools: Iterable[ToolUnderTest]) -> list[Finding]:
    """Report names that are used twice among the tools of one target, owner and namespace."""
    namesakes = defaultdict(list)
    for tool in tools:
        namesakes[tool.target, id(tool.owner), tool.namespace, tool.name].append(tool)
    fix = "Rename all but one, so that a call reaches the tool that the model meant."
    messages = (
        f"{len(group)} tools have the name {show(name)}: {show_all([tool.id or name for tool in group])}."
        for (*_, name), group in namesakes.items()
        if len(group) > 1 and not _are_of_different_agents(group)
    )
    return [_finding(Problem("duplicate-name", (), message, fix), None) for message in messages]


def _are_of_different_agents(tools: list[ToolUnderTest]) -> bool:
    agents = {tool.agent_id for tool in tools}
    return None not in agents and len(agents) == len(tools)


def unusable(tool: ToolUnderTest) -> str | None:
    """Return why no call of the tool can be drawn or validated, or None if calls can be."""
    problems, document = read_form(tool.definition.get("parameters"))
    if document is not None and not problems:
        problems = list(meaning.root_problems(document))
        if not problems and meaning.admits_no_call(document):
            return "No call fits the schema."
    if not problems:
        return None
    first = min(problems, key=lambda problem: not is_error(problem))
    return f"{format_path(first.path)}: {first.message}" if first.path else first.message


def _input_problems(tool: ToolUnderTest) -> Iterator[Problem]:
    parameters = tool.definition.get("parameters")
    problems, document = read_form(parameters)
    if not isinstance(parameters, dict):
        problems = [p._replace(rule="root-not-object") if p.rule == "invalid-schema" else p for p in problems]
    yield from problems
    if document is None:
        return
    yield from meaning.root_problems(document)
    yield from meaning.unsatisfiable_problems(document)
    yield from meaning.required_problems(document)
    samples = sample_problems(document, tool.record.optional if tool.record else ())
    # Where a type fell back to string, that is the fault, and not the default that no longer fits.
    fallen = {("properties", name) for name in (tool.record.fallbacks if tool.record else ())}
    yield from (problem for problem in samples if problem.path[:2] not in fallen)
    yield from signature_problems(tool, meaning.parameters_of(document))
    yield from meaning.vagueness_problems(document)
    yield from meaning.choice_problems(document, str(tool.definition.get("description") or ""))


def _output_problems(tool: ToolUnderTest) -> Iterator[Problem]:
    if tool.output_schema is None or isinstance(tool.output_schema, bool):
        return
    for problem in read_form(tool.output_schema).problems:
        if problem.rule != "media-type":
            yield problem._replace(path=("output", *problem.path))


def _label_problems(tool: ToolUnderTest) -> Iterator[Problem]:
    description = tool.definition.get("description")
    labels = {"name": tool.name, "description": description, "annotations": dict(tool.annotations)}
    if problem := json_problem({**tool.extras, **labels}):
        yield problem
    elif not isinstance(description, str | None):
        message = f"The description is {show(description)}, not text."
        yield Problem("invalid-schema", ("description",), message, "Write it as one string.")
    elif not (description and description.strip()):
        message = "The tool has no description, so a model has only its name to go by."
        yield Problem("no-description", (), message, "Say what it does and when to use it.")


def _finding(problem: Problem, tool: str | None) -> Finding:
    return Finding(
        check="schema",
        rule=problem.rule,
        severity=RULES[problem.rule].severity,
        message=problem.message,
        tool=tool,
        path=format_path(problem.path) or None,
        fix=problem.fix,
    )
