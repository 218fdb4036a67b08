"""Runs the examples in the README and under docs/, and holds the pages to the source.

Each page is a project. A block with a title is written to that file, and the other `python` blocks are run
as one program. In a `console` block each `$ pytest` line is run, and the lines under it must be in its
output, in order; `...` stands for any text. `<!-- needs: module -->` skips a page where a module is missing.
"""

import ast
import re
import runpy
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

import needle
import needle.inspection
import pytest_needle
from pytest_needle import plugin
from pytest_needle.settings import reading, setup_hook

# pytester forgets what an example imports, and the SDK's native dependencies cannot be imported twice.
with suppress(ImportError):
    import mcp.server  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


def for_each(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.stem)


@for_each(page for page in PAGES if re.search(r"^```(python|console)", read(page), re.MULTILINE))
def test_examples_run(pytester, page):
    for module in re.findall(r"^<!-- needs: (\S+) -->$", read(page), re.MULTILINE):
        pytest.importorskip(module)
    shutil.copytree(ROOT / "examples", pytester.path / "examples")
    program = []
    for language, title, body in BLOCK.findall(read(page)):
        if title:
            (pytester.path / title).parent.mkdir(parents=True, exist_ok=True)
            (pytester.path / title).write_text(body, encoding="utf-8")
        elif language == "python":
            program.append(body)
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE):
                run_and_compare(pytester, command, shown)
    if program:
        pytester.syspathinsert()
        runpy.run_path(str(pytester.makepyfile(page_examples="\n\n".join(program))))


def run_and_compare(pytester, command, shown):
    program, *arguments = shlex.split(command)
    assert program == "pytest", "only pytest is run from a console block"
    result = pytester.runpytest_inprocess("-p", "no:asyncio", *arguments)
    output = " ".join(f"{result.stdout.str()}\n{result.stderr.str()}".split())
    pieces = [" ".join(piece.split()) for line in shown.splitlines() for piece in line.split("...")]
    for piece in pieces:
        assert piece in output, f"`{command}` no longer prints this, or not in this order"
        output = output[output.index(piece) + len(piece) :]
    assert pieces or result.ret == 0


@for_each([*PAGES, ROOT / "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", read(page))):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(linked)).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read(PAGES[0])] == []


def test_the_source_points_only_to_pages_that_exist():
    for source in (*ROOT.glob("needle/**/*.py"), *ROOT.glob("pytest_needle/**/*.py")):
        for page in re.findall(r"(?<![\w/])docs/[\w-]+\.md", read(source)):
            assert (ROOT / page).exists(), source


@for_each(page for page in PAGES if "<!-- generated:" in read(page))
def test_generated_tables_are_current(page):
    script = runpy.run_path(str(ROOT / "tests" / "doc_tables.py"))
    assert read(page) == script["with_current_tables"](read(page)), "run python tests/doc_tables.py"


def test_every_setting_is_on_its_page():
    hook = ast.parse(read(Path(setup_hook.__file__)))
    methods = [
        member.name
        for node in hook.body
        if isinstance(node, ast.ClassDef)
        for member in node.body
        if isinstance(member, ast.FunctionDef) and not member.name.startswith("_")
    ]
    wanted = [
        *(f"`--needle-{name.replace('_', '-')}" for name in plugin._OPTIONS),
        *(f"`{name}`" for name in (*plugin._MARKERS, *reading._OF_THE_RUN, *reading._OF_SOME_TOOLS)),
        *(f".{name}(" for name in methods),
    ]
    assert [name for name in wanted if name not in read(ROOT / "docs" / "settings.md")] == []


def test_every_public_name_is_on_some_page():
    named = set(re.findall(r"`@?(\w+)", "".join(map(read, PAGES))))
    assert {*needle.__all__, *needle.inspection.__all__, *pytest_needle.__all__} - named == set()
