"""`--needle-provider`, through pytest."""

import json

import pytest

SHOP = '''
from typing import Annotated
from needle import Field, tool

@tool
def search(query: Annotated[str, Field(min_length=1)], limit: Annotated[int, Field(ge=1)] = 5) -> int:
    """Search."""
    return limit

@tool
def label(tags: dict[str, str]) -> int:
    """Label."""
    return len(tags)
'''


@pytest.fixture
def run(pytester):
    """Run the schema items of a target, and return the result with the provider findings by tool."""

    def run(target, *options):
        result = pytester.runpytest(
            f"--needle-tools={target}", "--needle-report=report.json", "-m", "not needle_fuzz", *options
        )
        report = json.loads((pytester.path / "report.json").read_bytes())
        holders = [(None, report), *((tool["name"], tool) for tool in report["tools"])]
        return result, [
            (name, finding["rule"], finding["severity"])
            for name, holder in holders
            for finding in holder["findings"]
            if finding["check"] == "provider"
        ]

    return run


def save(pytester, *names):
    schema = {"type": "object", "properties": {}, "additionalProperties": False}
    definitions = [{"name": name, "description": "Do.", "inputSchema": schema} for name in names]
    pytester.makefile(".json", tools=json.dumps(definitions))


def test_a_needle_tool_is_judged_by_its_export(pytester, run):
    pytester.makepyfile(shop=SHOP)
    result, findings = run("shop", "--needle-provider=openai-strict", "--needle-provider=anthropic-strict")
    assert findings == [("label", "cannot-express", "error")]
    assert result.parseoutcomes()["failed"] == 1
    printed = " ".join(result.stdout.str().split())
    assert "properties.tags" in printed
    assert "which openai-strict and anthropic-strict cannot express." in printed
    assert "Use a dataclass or TypedDict" in printed

    result, findings = run("shop", "--needle-provider=openai", "--needle-provider=gemini")
    assert (result.ret, findings) == (0, [])


@pytest.mark.parametrize(
    ("options", "status", "severities"),
    [
        ((), 0, ["warning"]),
        (("--needle-provider=anthropic",), 1, ["error"]),
        (("--needle-provider=mcp",), 0, []),
    ],
)
def test_a_published_name(pytester, run, options, status, severities):
    save(pytester, "files.search")
    result, findings = run("tools.json", *options)
    assert (result.ret, findings) == (status, [("files.search", "tool-name", level) for level in severities])


def test_the_set_is_checked_whole_and_a_rule_can_be_ignored(pytester, run):
    save(pytester, *(f"t{n}" for n in range(21)))
    pytester.makepyprojecttoml('[tool.needle]\nprovider = ["anthropic-strict"]')
    result, findings = run("tools.json")
    assert (result.parseoutcomes()["failed"], findings) == (1, [(None, "strict-budget", "error")])

    pytester.makepyprojecttoml('[tool.needle]\nprovider = ["anthropic-strict"]\nignore = ["strict-budget"]')
    result, findings = run("tools.json")
    assert (result.ret, findings) == (0, [])


def test_an_unknown_provider_is_a_usage_error(pytester):
    save(pytester, "a")
    result = pytester.runpytest("--needle-tools=tools.json", "--needle-provider=antropic")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*anthropic*"])


def test_a_malformed_schema_is_left_to_the_schema_check(pytester, run):
    pytester.makepyfile(
        shop="""
        def broken(): ...

        broken._needle_tool = {"name": "broken", "parameters": {"type": "object", "properties": ["x"]}}
        """
    )
    result, findings = run("shop", "--needle-provider=anthropic-strict")
    assert (result.parseoutcomes()["failed"], findings) == (1, [])
    result.stdout.fnmatch_lines(["*invalid-schema*"])
