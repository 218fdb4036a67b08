import re
import sys
import textwrap

import pytest

from needle import ToolError
from pytest_needle.model.tool import CannotCall, Reply

CART = """
from needle import Toolbox, tool
BUILT = []
class Cart:
    def __init__(self, items{default}):
        BUILT.append(self)
        self.items = list(items)
    @tool
    def add(self, sku: str): self.items.append(sku)
    @tool
    def show(self): return self.items
"""


def test_replies(project):
    source = """
        import datetime
        from needle import ToolError, tool
        @tool(raises=(KeyError,))
        def act(how: str):
            if how == "date": return datetime.date(2030, 1, 2)
            if how == "nan": return float("nan")
            raise {"refuse": ToolError, "declared": KeyError, "crash": OSError}[how]("no")
    """
    tool = project.module(source)["act"]
    assert (tool.refusals, tool.owner, tool.parameter_names) == ((ToolError, KeyError), None, {"how"})
    assert project.call(tool, how="date") == Reply("2030-01-02")
    assert "not a finite number" in project.call(tool, how="nan").bad_result
    assert "how" in project.call(tool).rejected
    replies = [project.call(tool, how=how) for how in ("refuse", "declared", "crash")]
    assert [(type(reply.exception), reply.hidden) for reply in replies] == [
        (ToolError, False),
        (KeyError, False),
        (OSError, True),
    ]
    assert replies[2].exception.__traceback__.tb_next.tb_frame.f_code is tool.function.__code__


def test_async_tools_keep_one_event_loop(project):
    source = """
        import asyncio, needle
        LOOPS = set()
        @needle.tool
        async def loops():
            LOOPS.add(asyncio.get_running_loop())
            return len(LOOPS)
    """
    call = project.connect(project.module(source)["loops"])
    assert [call({}), call({})] == [Reply(1), Reply(1)]


def test_a_class_is_built_at_connection_and_its_tools_share_the_instance(project):
    tools = project.module(CART.format(default="=()"))
    app = sys.modules["app"]
    assert (tools["add"].id, tools["add"].owner, app.BUILT) == ("app.Cart.add", app.Cart, [])
    project.call(tools["add"], sku="A1")
    assert project.call(tools["show"]) == Reply(["A1"])


@pytest.mark.parametrize("line", ["cart = Cart(['B2'])", "box = Toolbox([Cart(['B2']).show])"])
def test_an_instance_in_the_module_is_used_unless_the_user_gives_one(project, line):
    show = project.module(CART.format(default="") + line)["show"]
    app = sys.modules["app"]
    assert (project.call(show), show.owner) == (Reply(["B2"]), app.BUILT[0])
    assert project.connect(show, instance=lambda: app.Cart(["C3"]))({}) == Reply(["C3"])


def test_a_class_that_needs_arguments_says_how_to_supply_an_instance(project):
    with pytest.raises(CannotCall) as caught:
        project.connect(project.module(CART.format(default=""))["add"])
    assert str(caught.value) == (
        "Cart cannot be built without arguments (TypeError: Cart.__init__() missing 1 required positional "
        "argument: 'items'). Supply an instance in conftest.py:\n\n"
        "from app import Cart\n\n"
        "def pytest_needle_setup(needle):\n"
        "    needle.tools('*.Cart.*').instance(lambda: Cart(...))"
    )


def test_the_advice_on_an_instance_serves_every_tool_of_the_class(pytester, run_needle):
    pytester.makepyfile(app=CART.format(default=""))
    options = ("--needle-tools=app", "--needle-calls=20", "-m", "needle_fuzz")
    shown = run_needle(*options).result.stdout.str()
    assert shown.count("def pytest_needle_setup") == 1
    (advice,) = re.findall(r"(?s)    from app import Cart.*?\(\.\.\.\)\)", shown)
    pytester.makeconftest(advice.replace("...", "[]"))
    run_needle(*options).result.assert_outcomes(passed=3)


@pytest.mark.parametrize("target", ["app:Cart", "app:Cart.show", "app:TOOLS"])
def test_a_named_class_or_method(project, target):
    project.write({"app.py": CART.format(default="=('A1',)") + "TOOLS = [Cart.show]"})
    assert project.call(project.tools(target)["show"]) == Reply(["A1"])


def test_the_method_of_a_mixin_is_called_on_its_subclass(project):
    source = """
        from needle import tool
        class Counting:
            @tool
            def count(self): return len(self.rows)
            @classmethod
            @tool
            def kind(cls): return cls.__name__
            @tool
            @staticmethod
            def one(): return 1
        class Table(Counting):
            def __init__(self): self.rows = [1, 2]
    """
    tools = project.module(source)
    assert {name: project.call(tool).value for name, tool in tools.items()} == {
        "count": 2,
        "kind": "Table",
        "one": 1,
    }


INJECTED = """
    from needle import Injected, Toolbox, tool
    @tool
    def find(db: Injected[dict], key: str, fallback: Injected[str] = "none"): return db.get(key, fallback)
"""


def test_injected_objects_come_from_the_toolbox_or_the_user(project):
    find = project.module(textwrap.dedent(INJECTED) + "box = Toolbox([find], inject={'db': {'a': 1}})")[
        "find"
    ]
    assert project.call(find, key="a") == Reply(1)
    assert project.connect(find, inject={"db": dict, "fallback": lambda: "mine"})({"key": "a"}) == Reply(
        "mine"
    )


def test_a_missing_injected_object_says_how_to_supply_it(project):
    with pytest.raises(CannotCall) as caught:
        project.connect(project.module(INJECTED)["find"])
    assert str(caught.value) == (
        "needs db from the application. Supply it in conftest.py:\n\n"
        "def pytest_needle_setup(needle):\n"
        "    needle.tools('find').inject(db=lambda: ...)"
    )


def test_the_function_is_the_code_behind_wrappers_partials_and_callable_objects(project):
    source = """
        import functools
        from needle import tool
        def scale(factor: int, n: int): return factor * n
        class Adder:
            def __call__(self, n: int): return n + 1
        double = tool(functools.partial(scale, 2), name="double")
        triple = tool(functools.partial(scale, 3), name="triple")
        cached = tool(functools.cache(scale), name="cached")
        adder = tool(Adder(), name="adder")
    """
    tools = project.module(source)
    assert [tool.function.__qualname__ for tool in tools.values()] == ["scale"] * 3 + ["Adder.__call__"]
    assert [project.call(tools[name], n=5).value for name in ("double", "triple", "adder")] == [10, 15, 6]


def test_a_definition_written_by_hand(project):
    source = "def one(): return 1\none._needle_tool = {'name': 'uno', 'parameters': {'type': 'object'}}"
    assert project.call(project.module(source)["uno"]) == Reply(1)
    sys.modules["app"].one._needle_tool.clear()
    assert 'needs a "name" and "parameters"' in project.error("app")
