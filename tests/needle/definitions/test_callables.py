import asyncio
import dataclasses
import functools
import inspect
import math
from datetime import date
from typing import NamedTuple, Self

import pytest

from needle import DefinitionError, Field, Injected, Toolbox, tool
from needle.inspection import record_of


def run(function, **arguments):
    record = record_of(function)
    result = Toolbox([function]).call(record.name, arguments)
    assert result.ok, result
    return record.name, sorted(record.parameter_names), result.value


def scale(value: int, by: int = 2):
    """Scale a value."""
    return value * by


class Meter:
    unit = 10

    def plain(self: "Meter", value: int):
        """Read the meter."""
        return value * self.unit

    @tool
    def oddly(this, value: int):
        return value * this.unit

    @tool
    @classmethod
    def outer(cls, value: int):
        return value * cls.unit

    @classmethod
    @tool
    def inner(cls, value: int):
        return value * cls.unit

    @tool
    @staticmethod
    def static(cls: str, value: int):
        return cls * value

    def __call__(self, value: int):
        """Call the meter."""
        return value * self.unit


@pytest.mark.parametrize("name", ["plain", "oddly", "outer", "inner"])
def test_methods(name):
    assert run(getattr(Meter(), name), value=2) == (name, ["value"], 20)


def test_a_static_method_has_no_receiver():
    assert run(Meter.static, cls="a", value=2) == ("static", ["cls", "value"], "aa")


def test_an_unbound_method_needs_a_receiver():
    assert [record_of(f).needs_receiver for f in (Meter.plain, Meter().plain, Meter.outer)] == [
        True,
        False,
        False,
    ]


def test_an_override_inherits_its_docstring():
    class Child(Meter):
        def plain(self, value: int): ...

    assert record_of(Child().plain).definition["description"] == "Read the meter."


def test_a_callable_object():
    assert run(Meter(), value=2) == ("Meter", ["value"], 20)
    assert record_of(Meter()).definition["description"] == "Call the meter."


def test_what_a_partial_binds_is_hidden():
    assert run(functools.partial(scale, by=5), value=2) == ("scale", ["value"], 10)
    assert run(functools.partial(scale, 7)) == ("scale", ["by"], 14)
    assert record_of(functools.partial(scale, 7)).definition["description"] == "Scale a value."


def test_a_partial_of_a_tool_keeps_its_options():
    @tool(name="times", raises=(KeyError,))
    def times(value: int, by: int):
        return value * by

    bound = functools.partial(times, by=3)
    assert record_of(bound).raises == (KeyError,)
    assert run(bound, value=2) == ("times", ["value"], 6)
    assert run(functools.update_wrapper(bound, times), value=2) == ("times", ["value"], 6)
    assert list(tool(bound)._needle_tool["parameters"]["properties"]) == ["value"]


def test_a_decorator_over_a_tool_is_what_gets_called():
    def doubled(function):
        return functools.wraps(function)(lambda **kwargs: 2 * function(**kwargs))

    assert run(doubled(tool(doubled(scale))), value=1) == ("scale", ["by", "value"], 8)
    assert run(tool(functools.cache(scale)), value=1) == ("scale", ["by", "value"], 2)


def test_what_takes_no_attributes_is_wrapped():
    @dataclasses.dataclass(frozen=True)
    class Frozen:
        async def __call__(self, value: int):
            return value

    assert run(tool(Meter().plain), value=1) == ("plain", ["value"], 10)
    assert run(tool(Frozen()), value=1) == ("Frozen", ["value"], 1)
    assert tool(math.factorial)(3) == 6
    assert not hasattr(Meter.plain, "_needle_tool")


def test_a_second_name_leaves_the_first():
    first = tool(lambda: 1, name="first")
    assert [run(f) for f in (tool(first, name="second"), first)] == [("second", [], 1), ("first", [], 1)]


def test_a_callable_with_no_signature_is_a_clear_error():
    with pytest.raises(DefinitionError, match="has no signature"):
        tool(max)


def test_a_class_is_called_to_make_an_instance():
    @dataclasses.dataclass
    class Note:
        day: "date"
        tags: list[str] = dataclasses.field(default_factory=list)

    class Pair(NamedTuple):
        day: "date"

    assert run(tool(Note), day="2030-01-31") == ("Note", ["day", "tags"], Note(date(2030, 1, 31)))
    assert run(Pair, day="2030-01-31") == ("Pair", ["day"], Pair(date(2030, 1, 31)))
    assert "description" not in record_of(Note).definition


def test_positional_only_and_keyword_only_parameters():
    def mix(a: int, b: int = 2, c: int = Field(3), /, d: int = Field(4), *, e: int = Field(5)):
        return [a, b, c, d, e]

    assert run(mix, a=1, c=0)[2] == [1, 2, 0, 4, 5]
    assert tool(mix)(1) == [1, 2, 3, 4, 5]
    assert tool(mix)(1, 0, 0, 0, e=0) == [1, 0, 0, 0, 0]


def test_a_direct_call_gets_the_real_default():
    @tool
    async def collect(item: int = Field(ge=0), into: list[int] = Field(default_factory=list)):
        """Collect."""
        into.append(item)
        return into

    assert inspect.iscoroutinefunction(collect) and collect.__doc__ == "Collect."
    assert [asyncio.run(collect(n)) for n in (1, 2)] == [[1], [2]]
    with pytest.raises(TypeError, match="missing required argument: 'item'"):
        asyncio.run(collect())


def test_the_record():
    @tool(raises=(KeyError,))
    def book(db: Injected[dict], day: date, guests: int | None, log: Injected[list] = ()) -> list[int]: ...

    record = record_of(book)
    assert (record.function, record.definition, record.raises) == (book, book._needle_tool, (KeyError,))
    assert (record.parameter_names, record.injected, record.injectable) == (
        {"day", "guests"},
        {"db"},
        {"db", "log"},
    )
    assert record.output_schema == {"type": "array", "items": {"type": "integer"}}
    assert record.accepted_schema == {
        "type": "object",
        "properties": {
            "day": {"type": "string", "format": "date"},
            "guests": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        },
        "required": ["day"],
        "additionalProperties": False,
    }
    assert record.convert({"day": "2030-01-31"}) == {"day": date(2030, 1, 31), "guests": None}


def test_a_wrapper_that_needs_positions_is_called_by_position():
    @functools.wraps(scale)
    def logged(*args):
        return scale(*args)

    for wrapper in (logged, functools.cache(logged), functools.singledispatch(scale)):
        assert run(wrapper, value=4) == ("scale", ["by", "value"], 8)
        assert run(wrapper, by=3, value=4)[2] == 12


@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
def test_unpacked_keywords_are_parameters(module, future):
    find = module(f"""
        {future}
        from datetime import date
        from typing import NotRequired, TypedDict, Unpack

        class Options(TypedDict):
            since: date
            limit: NotRequired[int]

        def find(query: str, **options: Unpack[Options]):
            return options
    """).find
    assert record_of(find).definition["parameters"]["required"] == ["query", "since"]
    assert run(find, query="", since="2030-01-31") == (
        "find",
        ["limit", "query", "since"],
        {"since": date(2030, 1, 31)},
    )


def test_a_receiver_may_have_any_name():
    class Door:
        @tool
        def bare(s, code: str): ...

        @tool
        async def quoted(door: "Door", code: str): ...

        @tool
        def itself(me: Self, code: str): ...

        @classmethod
        @tool
        def of_class(k: type["Door"], code: str): ...

        def plain(s, code): ...

    partial = functools.partial(Door.plain, Door())
    for method in (Door.bare, Door.quoted, Door.itself, Door.of_class, tool(Door.plain), tool(partial)):
        assert list(method._needle_tool["parameters"]["properties"]) == ["code"]


def test_a_first_parameter_that_is_no_receiver_stays():
    class Door:
        @staticmethod
        @tool(
            name="above",
        )
        def above(this): ...

        @tool
        @staticmethod
        def below(this): ...

        @tool
        def typed(this: str): ...

        @tool
        def optional(this=""): ...

    for function in (Door.above, Door.below, Door.typed, Door.optional):
        assert list(function._needle_tool["parameters"]["properties"]) == ["this"]


def test_without_source_a_receiver_is_known_by_its_name_or_once_it_is_bound():
    names = {"tool": tool}
    exec("class Door:\n @tool\n def a(this, n): return n\n @tool\n def b(s, n): return n", names)
    assert record_of(names["Door"].a).needs_receiver
    assert run(names["Door"]().b, n="1") == ("b", ["n"], "1")
