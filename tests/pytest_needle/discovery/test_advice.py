"""A scan that finds some tools says which others it did not reach."""

import sys

import pytest

from pytest_needle.discovery.adapters.errors import users_traceback

FOUND = {"shop/__init__.py": "", "shop/a.py": "from needle import tool\n@tool\ndef a(): ..."}
INNER = "from needle import tool\ndef build({}):\n @tool(\n  name='other',\n )\n def b(): ...\n return [b]"
MISSING = "Marked as a tool in shop.{}, but not found: b. "


@pytest.mark.parametrize(
    ("stem", "source", "advice"),
    [
        ("make", INNER.format(""), "Add --needle-tools=shop.make:build."),
        ("make", INNER.format("config"), "Call shop.make:build in conftest.py, through needle.add."),
        (
            "wiring",
            "def register(server):\n @server.tool()\n async def b(): ...",
            "If a model is offered it, add the factory that registers it as a target.",
        ),
        *(
            (
                "make",
                f"from needle import Toolbox, tool as mark\n{source}",
                "Add --needle-tools=shop.make:build.",
            )
            for source in (
                "def build():\n @mark\n def b(): ...\n return [b]",
                "def b(): ...\ndef build():\n return Toolbox([b])",
            )
        ),
        *(
            (
                "wiring",
                f"def b(): ...\ndef register(server):\n {line}",
                "If a model is offered it, add the factory that registers it as a target.",
            )
            for line in ("server.tool()(b)", "server.add_tool(fn=b)", "for f in (b,): server.add_tool(f)")
        ),
        *(
            (
                stem,
                "import needle\n@needle.tool\ndef b(): ...",
                f"Add --needle-tools=shop.{stem}, which runs it.",
            )
            for stem in ("test_runner", "__main__")
        ),
    ],
)
def test_a_tool_that_was_not_reached_is_named(project, stem, source, advice):
    scan = project.write({**FOUND, f"shop/{stem}.py": source}).scan("shop")
    assert ([tool.name for tool in scan.tools], scan.untested) == (["a"], (MISSING.format(stem) + advice,))


def test_a_namesake_elsewhere_does_not_pass_for_a_missing_tool(project):
    project.write(
        {**FOUND, "shop/b.py": FOUND["shop/a.py"].replace("a()", "b()"), "shop/make.py": INNER.format("")}
    )
    (note,) = project.scan("shop").untested
    assert note.startswith(MISSING.format("make"))


def test_the_one_factory_of_a_package_is_suggested(project):
    main = "from .wiring import register\ndef main():\n register(server)\n server.run(register)"
    project.write(
        {**FOUND, "shop/cli.py": main, "shop/wiring.py": "def register(s):\n @s.tool\n def b(): ..."}
    )
    (note,) = project.scan("shop").untested
    assert note.endswith("as a target, perhaps shop.cli:main.")


def test_a_script_that_builds_a_toolbox_is_named(project):
    project.write({**FOUND, "shop/demo.py": "import needle\nbox = needle.Toolbox([len])\nbox.call('len')"})
    (note,) = project.scan("shop").untested
    assert note.startswith("shop.demo is a script, so it was not imported.")


def test_nothing_is_said_once_another_target_reaches_it(project):
    project.write({**FOUND, "shop/make.py": INNER.format("")})
    assert [scan.untested for scan in project.scans("shop", "shop.make:build")] == [(), ()]


@pytest.mark.parametrize(
    ("stem", "source"),
    [
        ("guide", '''"""Write:\n\n@tool\ndef b(): ...\n"""'''),
        ("test_a", "from needle import tool\n@tool\ndef b(): ...\ndef test_b(): ..."),
        (
            "wrapping",
            "import functools, needle\ndef safe(f):\n @functools.wraps(f)\n def w(): ...\n"
            " return needle.tool(w)\n@safe\ndef b(): ...",
        ),
        ("report", "from shop.a import a\nprint(a())"),
        (
            "timed",
            "import needle\ndef timed(f): return lambda: f()\n@needle.tool(name='c')\n@timed\ndef b(): ...",
        ),
    ],
)
def test_nothing_is_said_of_what_is_no_missing_tool(project, stem, source):
    assert project.write({**FOUND, f"shop/{stem}.py": source}).scan("shop").untested == ()


@pytest.mark.parametrize(
    "name", ["migrations/extra", "db/alembic/versions/extra", "tests/extra", "migrations/test/extra"]
)
def test_a_tool_in_a_folder_that_is_left_out_is_named(project, name):
    source = "from needle import tool\n@tool\ndef hidden(): ..."
    (note,) = project.write({**FOUND, f"shop/{name}.py": source}).scan("shop").untested
    target = f"shop.{name.replace('/', '.')}"
    assert note.endswith(f"but not found: hidden. Add --needle-tools={target}, which runs it.")
    assert list(project.tools(target)) == ["hidden"]


def test_an_exit_shows_the_error_that_led_to_it():
    with pytest.raises(SystemExit) as raised:
        try:
            raise ModuleNotFoundError("No module named 'depot'")
        except ImportError:
            sys.exit(1)
    assert users_traceback(raised.value).endswith("No module named 'depot'")
