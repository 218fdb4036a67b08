"""Every tool under a scanned folder is found once, or named with a target that reaches it."""

import re
import shlex
import sys

import pytest


def tool(name, imports=""):
    return f"{imports}\nfrom needle import tool\n@tool\ndef {name}(n: int): ...\n"


def ids(scan):
    return sorted(each.id for each in scan.tools)


FOUND = {
    "hyphens": (
        {"my-server/tools.py": tool("a"), "our-server/tools.py": tool("b"), "weather-tools.py": tool("c")},
        ".",
        ["my-server.tools.a", "our-server.tools.b", "weather-tools.c"],
    ),
    "hyphens in a package": (
        {"shop/__init__.py": "", "shop/x-y/a.py": tool("a", "from .. import b"), "shop/b.py": ""},
        "shop",
        ["shop.x-y.a.a"],
    ),
    **{
        f"scripts that import each other, as {target}": (
            {"my-bot/app.py": tool("a", "import os, more"), "my-bot/more.py": tool("b")},
            target,
            ["app.a", "more.b"],
        )
        for target in (".", "my-bot", "./my-bot")
    },
    "a script in a package": (
        {"bot/__init__.py": "", "bot/app.py": tool("a", "import more"), "bot/more.py": ""},
        "bot/app.py",
        ["app.a"],
    ),
    "a script beside what the tests import by its full name": (
        {"bot/more.py": tool("a"), "bot/demo.py": "import more", "tests/conftest.py": "import bot.more"},
        "bot",
        ["bot.more.a"],
    ),
    "projects in a project": (
        {
            "one/pyproject.toml": "",
            "one/shop/__init__.py": tool("a"),
            "the-other/src/bank/more.py": "",
            "the-other/src/bank/app.py": tool("b", "import bank.more"),
        },
        ".",
        ["bank.app.b", "shop.a"],
    ),
    **{
        f"src as a package, as {target}": (
            {"src/more.py": "", "src/kit/app.py": tool("a", "import src.more")},
            target,
            ["src.kit.app.a"],
        )
        for target in (".", "src")
    },
    "src with a needless __init__.py": (
        {"src/__init__.py": "", "src/shop/more.py": "", "src/shop/app.py": tool("a", "import shop.more")},
        ".",
        ["shop.app.a"],
    ),
    "environments and hidden folders": (
        {"app.py": tool("a"), "my-env/lib/python3.11/site-packages/b.py": tool("b"), ".old/c.py": tool("c")},
        ".",
        ["app.a"],
    ),
}
NAMED = {
    "v1.2.py": {},
    "old copy/app.py": {},
    "v1.2/app.py": {},
    "calendar.py": {},
    "email/send.py": {},
    "examples/demo.py": {"src/shop/app.py": tool("a")},
    "two/app.py": {"one/app.py": tool("a", "import more"), "one/more.py": "", "two/more.py": ""},
    "two/other.py": {"one/app.py": tool("a", "import more"), "one/more.py": "", "two/more.py": ""},
}


@pytest.mark.parametrize(("files", "target", "expected"), FOUND.values(), ids=FOUND)
def test_found(project, files, target, expected):
    scan = project.write(files).scan(target)
    assert (ids(scan), scan.errors, scan.untested) == (expected, (), ())


@pytest.mark.parametrize("path", NAMED)
def test_named(project, path):
    others = NAMED[path] or {"app.py": tool("a")}
    scan = project.write({**others, path: tool("b", "import more" * ("two/more.py" in others))}).scan(".")
    (note,) = scan.untested
    assert ([each.name for each in scan.tools], scan.errors) == (["a"], ())
    assert "but not found: b." in note
    (target,) = shlex.split(re.search(r"--needle-tools=(.*\.py'?)", note)[1])
    assert target == path
    assert list(project.tools(target)) == ["b"]


def test_a_folder_of_scripts_hides_no_library(project):
    project.write({"bot/app.py": tool("a", "import more"), "bot/more.py": "", "bot/sched.py": "1 / 0"})
    assert ids(project.scan(".")) == ["app.a"]
    assert sys.path[-1] == str(project.root / "bot")


def test_a_package_whose_module_imports_like_a_script_says_what_to_try(project):
    project.write({"bot/__init__.py": "", "bot/app.py": tool("a", "import more"), "bot/more.py": ""})
    assert project.error("bot").endswith("Try --needle-tools=bot/app.py")
