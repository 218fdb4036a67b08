"""The schema and snapshot checks as users meet them: through the pytest command."""

import json
import shlex

import pytest

SEARCH = '''
from needle import tool

@tool
def search(query: str, limit: int | None = 10):
    """Search the shop."""
'''
CART = '''
from needle import tool

@tool
def add(sku: str):
    """Add to the cart."""

@tool
def clear():
    """Empty the cart."""
'''
DEFINITION = {"name": "ping", "description": "Ping.", "inputSchema": {"type": "object", "properties": {}}}


class Shop:
    def __init__(self, pytester):
        self.pytester = pytester
        self.root = pytester.path
        pytester.makepyprojecttoml("[tool.pytest.ini_options]\n")
        pytester.makepyfile(**{"shop/__init__": "", "shop/search": SEARCH, "shop/cart": CART})

    def pytest(self, *arguments):
        self.result = self.pytester.runpytest("-p", "no:asyncio", *arguments)
        return self.result.ret

    def run(self, *arguments, target="shop"):
        """Return the rule of each finding, and check that the exit code agrees with them."""
        report = self.root / "report.json"
        options = [f"--needle-tools={target}", f"--needle-report={report}", "-m", "not needle_fuzz"]
        code = self.pytest(*options, *arguments)
        data = json.loads(report.read_bytes())
        self.findings = [*data["findings"], *(found for tool in data["tools"] for found in tool["findings"])]
        assert code == any(finding["severity"] == "error" for finding in self.findings)
        return sorted(finding["rule"] for finding in self.findings)

    def run_the_printed_command(self):
        printed = next(line for line in self.result.outlines if line.strip().endswith("--needle-update"))
        assert self.pytest(*shlex.split(printed)[1:], "-m", "not needle_fuzz") == 0

    def edit(self, name, old, new):
        path = self.root / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def files(self):
        return {
            path.name: path.read_bytes() for path in (self.root / "__needle__").rglob("*") if path.is_file()
        }


@pytest.fixture
def shop(pytester, monkeypatch):
    # An edit within the same second must not be hidden by cached bytecode.
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return Shop(pytester)


@pytest.fixture
def recorded(shop):
    assert shop.run("--needle-update") == []
    return shop


def test_a_hint_until_there_are_snapshots(shop):
    assert shop.run() == []
    assert sum("--needle-update" in line for line in shop.result.outlines) == 1
    assert shop.files() == {}
    shop.run("--needle-update")
    assert sorted(shop.files()) == ["add.json", "clear.json", "search.json"]
    assert shop.run() == []
    shop.result.stdout.no_fnmatch_line("*--needle-update*")


def test_a_breaking_change_shows_its_proof_and_the_command_that_accepts_it(recorded):
    recorded.edit("shop/search.py", "int | None", "int")
    assert recorded.run() == ["breaking"]
    assert recorded.findings[0]["calls"] == [{"tool": "search", "arguments": {"query": "", "limit": None}}]
    recorded.result.stdout.fnmatch_lines(["*`limit` no longer admits null*"])
    recorded.run_the_printed_command()
    assert recorded.run() == []


def test_a_setting_lets_wording_pass(recorded):
    recorded.edit("shop/search.py", "the shop", "all goods")
    assert recorded.run() == ["wording"]
    assert recorded.result.ret == 1
    recorded.pytester.makepyprojecttoml('[tool.pytest.ini_options]\n[tool.needle]\ntolerate = ["wording"]')
    recorded.run()
    assert recorded.result.ret == 0


def test_an_update_under_xdist_writes_the_same_files(recorded):
    expected = recorded.files()
    folder = recorded.root / "__needle__" / "snapshots" / "shop"
    (folder / "search.json").unlink()
    (folder / "add.json").rename(folder / "gone.json")
    recorded.edit("__needle__/snapshots/shop/gone.json", "add", "gone")
    assert recorded.run("--needle-update", "-n", "2") == []
    assert recorded.files() == expected


def test_an_update_of_some_items_leaves_the_other_files(recorded):
    before = recorded.files()
    recorded.edit("shop/search.py", "the shop", "all goods")
    recorded.edit("shop/cart.py", "Add to", "Put in")
    recorded.run("--needle-update", "-k", "search")
    assert {name for name, content in before.items() if recorded.files()[name] != content} == {"search.json"}
    assert recorded.run() == ["wording"]
    recorded.run("--needle-update", "--lf")
    recorded.result.assert_outcomes(passed=1)
    assert (recorded.run(), len(recorded.files())) == ([], 3)


def test_a_renamed_tool_is_missing_and_stale(recorded):
    recorded.edit("shop/cart.py", "def clear", "def empty")
    assert recorded.run() == ["missing", "stale"]
    recorded.result.assert_outcomes(failed=2, passed=recorded.result.parseoutcomes()["passed"])
    recorded.run("--needle-update", "--lf")
    assert sorted(recorded.files()) == ["add.json", "empty.json", "search.json"]


def test_the_last_tool_of_a_target_does_not_vanish_quietly(recorded):
    for name in ("cart", "search"):
        (recorded.root / "shop" / f"{name}.py").unlink()
    assert recorded.pytest("--needle-tools=shop") != 0


def test_nothing_is_deleted_after_a_failed_import(recorded):
    before = recorded.files()
    recorded.edit("shop/cart.py", "from needle", "import not_installed\nfrom needle")
    assert recorded.pytest("--needle-tools=shop", "--needle-update", "--continue-on-collection-errors") == 1
    assert recorded.files() == before


def test_a_moved_function_another_folder_and_a_narrower_target_are_no_difference(recorded, monkeypatch):
    (recorded.root / "shop" / "search.py").rename(recorded.root / "shop" / "finding.py")
    assert recorded.run() == recorded.run(target="shop.cart") == []
    assert recorded.run("--needle-tools=shop", target="shop.cart") == []
    recorded.edit("shop/cart.py", "sku: str", "sku: int")
    monkeypatch.chdir(recorded.root / "shop")
    assert recorded.run(target=".") == recorded.run(target="cart.py") == ["breaking"]


def test_a_file_with_merge_markers_is_named(recorded):
    recorded.edit("__needle__/snapshots/shop/add.json", '  "name"', '<<<<<<< HEAD\n  "name"')
    assert recorded.run() == ["damaged"]
    assert "add.json has merge conflict markers (line 3)" in recorded.findings[0]["message"]
    recorded.run_the_printed_command()
    assert recorded.run() == []


@pytest.mark.parametrize("is_inside", [True, False], ids=["in the project", "elsewhere"])
def test_a_json_target(shop, tmp_path, is_inside):
    path = (shop.root if is_inside else tmp_path) / "my tools.json"
    path.write_text(json.dumps({"result": {"tools": [DEFINITION]}}))
    shop.run("--needle-update", target=path)
    schema = {"type": "object", "properties": {"host": {"type": "string"}}, "required": ["port"]}
    path.write_text(json.dumps([{"name": "ping", "description": "Ping.", "input_schema": schema}]))
    assert shop.run(target=path) == ["breaking", "compatible", "unknown-required"]
    path.write_text(json.dumps([DEFINITION | {"description": "Pong."}]))
    assert shop.run(target=path) == ["wording"]
    shop.run_the_printed_command()
    assert shop.run(target=path) == []


def test_the_fixture(shop):
    shop.pytester.makepyfile(
        test_contract=f"""
        from needle import Toolbox
        from shop import cart, search

        def test_tools(needle_snapshot):
            needle_snapshot(search.search)
            needle_snapshot(Toolbox.from_module(cart))
            needle_snapshot({DEFINITION})
        """
    )
    assert shop.pytest() == 1
    shop.run_the_printed_command()
    assert shop.pytest() == 0
    shop.edit("shop/cart.py", "def clear", "def empty")
    assert shop.pytest() == 1
    shop.result.stdout.fnmatch_lines(["*has no snapshot*", '*"clear" is gone*'])
    shop.run_the_printed_command()
    assert sorted(shop.files()) == ["add.json", "empty.json", "ping.json", "search.json"]


def test_schema_rules_fail_items_and_can_be_ignored_per_tool(shop):
    shop.edit("shop/search.py", "int | None = 10", "int = 'ten'")
    shop.pytester.makepyfile(**{"shop/old": CART.replace("clear", "drop")})
    assert shop.run() == ["bad-default", "duplicate-name"]
    (shop.root / "shop" / "old.py").unlink()
    shop.pytester.makepyprojecttoml('[tool.needle.overrides.search]\nignore = ["bad-default"]')
    assert shop.run() == []


def test_a_passing_run_imports_neither_jsonschema_nor_the_strategies(recorded):
    recorded.pytester.makeconftest(
        """
        import sys

        def pytest_terminal_summary(terminalreporter):
            heavy = {"jsonschema", "pytest_needle.checks.snapshots.proofs"} & set(sys.modules)
            terminalreporter.line(f"loaded: {sorted(heavy)}")
        """
    )
    result = recorded.pytester.runpytest_subprocess("--needle-tools=shop", "-m", "not needle_fuzz")
    assert (result.ret, "loaded: []" in result.outlines) == (0, True)


def test_a_published_tool_set(shop, corpus):
    (shop.root / "tools.json").write_text(json.dumps(corpus("excel-mcp-tools.json")))
    shop.run("--needle-update", target="tools.json")
    shop.run(target="tools.json")
    assert (shop.result.ret, len(shop.files())) == (0, 46)


@pytest.mark.parametrize("target", [".", "shop/"])
def test_a_folder_is_held_to_the_snapshots_of_its_packages(pytester, target):
    shop = Shop(pytester)
    shop.run("--needle-update")
    pytester.makepyfile(**{"shop/search": SEARCH.replace("query: str", "query: int")})
    assert shop.run(target=target) == ["breaking"]


def test_a_tool_that_leaves_one_list_is_gone_from_it_though_another_has_it(pytester):
    shop = Shop(pytester)
    lists = "from shop.cart import add, clear\nSTAFF = [add, clear]\nPUBLIC = [add]"
    pytester.makepyfile(lists=lists)
    shop.run("--needle-tools=lists:PUBLIC", "--needle-update", target="lists:STAFF")
    pytester.makepyfile(lists=lists.replace("[add, clear]", "[clear]"))
    assert "stale" in shop.run("--needle-tools=lists:PUBLIC", target="lists:STAFF")


def test_a_tool_that_an_earlier_target_has_taken_is_not_gone(pytester):
    shop = Shop(pytester)
    shop.run("--needle-update")
    assert shop.run("--needle-tools=shop", target="shop.cart") == []


def test_the_order_of_a_union_is_no_difference(pytester):
    shop = Shop(pytester)
    pytester.makepyfile(**{"shop/search": SEARCH.replace("query: str", "query: str | int")})
    shop.run("--needle-update")
    pytester.makepyfile(**{"shop/search": SEARCH.replace("query: str", "query: int | str")})
    assert shop.run() == []
