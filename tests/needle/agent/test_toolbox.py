import asyncio
import contextvars
import copy
import functools
import logging
import pickle
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Optional

import pytest

from needle import DefinitionError, Field, Injected, Toolbox, ToolError, tool


@tool
def add(a: int, b: int = 1) -> int:
    return a + b


@tool
async def add_later(a: int) -> int:
    await asyncio.sleep(0)
    return 10 // a


def raising(error, **options):
    @tool(**options)
    def fail():
        raise error

    return Toolbox([fail]).call("fail")


@pytest.mark.parametrize("arguments", ['{"a": 2}', b'{"a": 2}', ' {"a": 2}\r\n', {"a": 2}])
def test_a_call_takes_text_or_a_mapping(arguments):
    result = Toolbox([add]).call("add", arguments)
    assert (result.ok, result.value, result.data, result.content, result.exception) == (True, 3, 3, "3", None)


def test_definitions_are_copies():
    box = Toolbox([add])
    assert box.definitions() == [add._needle_tool]
    box.definitions()[0]["parameters"]["properties"].clear()
    assert list(add._needle_tool["parameters"]["properties"]) == ["a", "b"]


def test_definitions_in_a_providers_form():
    assert Toolbox([add]).definitions("anthropic")[0]["input_schema"]["required"] == ["a"]


@pytest.mark.parametrize("name", ["ad", "ADD"])
def test_an_unknown_tool_names_the_nearest(name):
    result = Toolbox([add, add_later]).call(name, {})
    assert (result.ok, result.exception) == (False, None)
    assert (
        result.content
        == f'There is no tool "{name}" (did you mean "add"?). The tools are "add", "add_later".'
    )


@pytest.mark.parametrize("name", [None, ["add"], "\udc00\x1b[2J", "x" * 10_000])
def test_an_odd_name_is_refused_in_plain_text(name):
    content = Toolbox([add]).call(name).content
    assert content.startswith("There is no tool") and content.isprintable() and len(content) < 200


def test_every_obstacle_is_listed_at_once():
    class Cart:
        def empty(self): ...

    def query(db: Injected[object]): ...

    with pytest.raises(ValueError, match=r'(?s)duplicate name "add".*pass instance\.empty.*inject=\{"db"'):
        Toolbox([add, tool(lambda: 0, name="add"), Cart.empty, query])


def test_one_tool_is_not_a_list_of_them():
    with pytest.raises(TypeError, match="takes a list of tools, not function"):
        Toolbox(add)


def test_from_module_takes_each_tool_once(module):
    shop = module("""
        from unittest.mock import Mock
        import pydantic
        from needle import tool

        @tool
        def buy(): ...
        @tool
        class Order(pydantic.BaseModel): ...
        class Rush(Order): ...
        class Till:
            @tool
            def ring(self): ...
        def helper(): ...
        purchase, anything, ring = buy, Mock(), Till().ring
    """)
    assert [entry["name"] for entry in Toolbox.from_module(shop).definitions()] == ["buy", "Order", "ring"]
    with pytest.raises(ValueError, match="the module empty has no tools"):
        Toolbox.from_module(module("", "empty"))


def test_injected_values_are_hidden_from_the_model():
    def query(
        db: Injected[set],
        /,
        sql: str,
        user: Injected[str] = "nobody",
        log: Optional[Injected[list]] = None,  # noqa: UP045
    ):
        return [sorted(db), sql, user, log]

    box = Toolbox([query], inject={"db": {1}, "log": [], "sql": "not marked"})
    assert list(box.definitions()[0]["parameters"]["properties"]) == ["sql"]
    assert box.call("query", {"sql": "s"}).value == [[1], "s", "nobody", []]
    assert "user: is not a known key" in box.call("query", {"sql": "s", "user": "root"}).content


def test_optional_parameters():
    def find(bare: int | None, five: int | None = 5, field: Annotated[int | None, Field(7, ge=1)] = 8):
        return [bare, five, field]

    for box in (Toolbox([find]), Toolbox([find], strict=True)):
        assert box.call("find", {}).value == [None, 5, 8]
        assert box.call("find", dict.fromkeys(["bare", "five", "field"])).value == [None] * 3


def test_the_callers_arguments_and_the_defaults_are_never_changed():
    def grow(rows: list[list[int]], more: dict, seen: list[int] = Field([0]), n: int | None = Field()):
        rows[0].append(1)
        more["key"].append(1)
        seen.append(1)
        return seen

    arguments = {"rows": [[]], "more": {"key": []}}
    before = copy.deepcopy(arguments)
    box = Toolbox([grow])
    assert box.call("grow", arguments).value == box.call("grow", arguments).value == [0, 1]
    assert arguments == before


def test_a_tool_error_reaches_the_model(caplog):
    result = raising(ToolError("No such order."))
    assert (result.ok, result.content, type(result.exception)) == (False, "No such order.", ToolError)
    assert not caplog.records


def test_the_classes_in_raises_reach_the_model():
    assert raising(IndexError("Past the end."), raises=(LookupError,)).content == "Past the end."
    assert raising(IndexError(), raises=IndexError).content == "IndexError"
    assert raising(ToolError("\udc00")).content == "\\udc00"


@pytest.mark.parametrize(
    "error", [ValueError("password=hunter2"), SystemExit("password=hunter2"), StopIteration()]
)
def test_any_other_exception_is_logged_and_kept_from_the_model(error, caplog):
    result = raising(error)
    assert (result.ok, result.content, result.exception) == (False, 'The tool "fail" failed.', error)
    assert traceback.extract_tb(error.__traceback__)[-1].name == "fail"
    assert [(r.name, r.levelno, r.exc_info[1]) for r in caplog.records] == [("needle", logging.ERROR, error)]


def test_an_interrupt_is_not_caught():
    with pytest.raises(KeyboardInterrupt):
        raising(KeyboardInterrupt())


def test_async_tools_by_either_call():
    def passing(function):
        return functools.wraps(function)(lambda **kwargs: function(**kwargs))

    for box in (Toolbox([add_later]), Toolbox([passing(add_later)])):
        assert (
            box.call("add_later", {"a": 5}).value == asyncio.run(box.acall("add_later", {"a": 5})).value == 2
        )
        assert isinstance(box.call("add_later", {"a": 0}).exception, ZeroDivisionError)
        assert "a: is required" in asyncio.run(box.acall("add_later")).content


def test_call_of_an_async_tool_inside_a_loop_points_to_acall():
    async def main():
        assert Toolbox([add]).call("add", {"a": 1}).ok
        Toolbox([add_later]).call("add_later", {"a": 1})

    with pytest.raises(RuntimeError, match="use await acall"):
        asyncio.run(main())


def test_acall_keeps_a_blocking_tool_off_the_loop():
    both_running, user = threading.Barrier(2), contextvars.ContextVar("user")

    def meet():
        both_running.wait(10)
        return user.get()

    async def main():
        user.set("ada")
        box = Toolbox([meet])
        return await asyncio.gather(box.acall("meet"), box.acall("meet"))

    assert [result.value for result in asyncio.run(main())] == ["ada", "ada"]


def test_cancelling_acall_cancels_the_tool():
    async def forever():
        await asyncio.Event().wait()

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(Toolbox([forever]).acall("forever"), 0.01))


def test_threads_share_a_toolbox():
    def total(numbers: list[int | float], start: int = 0):
        return start + sum(numbers)

    box = Toolbox([total])
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda n: box.call("total", {"numbers": f"[{n}]", "start": str(n)}), range(500))
        assert [result.value for result in results] == [2 * n for n in range(500)]


def test_a_refusal_can_be_pickled():
    result = Toolbox([add]).call("add", {})
    assert pickle.loads(pickle.dumps(result)).content == result.content


def by_hand(parameters):
    def legacy(**arguments):
        return arguments

    legacy._needle_tool = {"name": "legacy", "parameters": parameters}
    return Toolbox([legacy])


def test_a_definition_written_by_hand_is_the_one_enforced():
    number = {"oneOf": [{"type": "integer"}, {"type": "null"}]}
    box = by_hand({"properties": {"a": number, "b": {"$ref": "#/properties/a"}, "next": {"$ref": "#"}}})
    assert box.call("legacy", {"b": "2", "next": {"a": "3"}}).value == {"b": 2, "next": {"a": 3}}
    content = box.call("legacy", {"next": {"b": "x"}}).content
    assert content.splitlines()[1:] == ['- next.b: must be an integer or null, got "x"']
    assert "must be a JSON object" in box.call("legacy", "[]").content


@pytest.mark.parametrize("parameters", [{"type": "thing"}, {"properties": 3}, None])
def test_an_invalid_definition_written_by_hand_is_a_clear_error(parameters):
    with pytest.raises(DefinitionError, match='the tool "legacy" has an invalid schema'):
        by_hand(parameters)
