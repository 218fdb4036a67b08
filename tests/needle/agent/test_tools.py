"""The everyday definitions, through each of the public import paths."""

import enum
import importlib
import subprocess
import sys
from typing import Annotated, Dict, List, Literal, Optional  # noqa: UP035

import pydantic
import pytest

import needle
from needle import DefinitionError, FallbackWarning, Field, ResultError, Toolbox, build_schema, tool
from needle.agent.tools import _parse_doc, pydantic_schema


def properties(function):
    return build_schema(function)["parameters"]["properties"]


def required(function):
    return build_schema(function)["parameters"].get("required")


@pytest.mark.parametrize(
    ("path", "names"),
    [("needle.agent", "Field tool"), ("needle.agent.tools", "Field build_schema pydantic_schema tool")],
)
def test_every_import_path_gives_the_same_objects(path, names):
    for name in names.split():
        assert getattr(importlib.import_module(path), name) is getattr(needle, name)


def test_the_decorator_returns_the_function_with_a_plain_dict():
    def multiply(x: int, y: int) -> int:
        """Multiply two integers."""
        return x * y

    assert tool(multiply) is multiply
    assert tool(multiply) is multiply
    assert multiply(3, 4) == 12
    assert type(multiply._needle_tool) is dict
    assert multiply._needle_tool == {
        "name": "multiply",
        "description": "Multiply two integers.",
        "parameters": {
            "type": "object",
            "properties": {"x": {"type": "integer"}, "y": {"type": "integer"}},
            "required": ["x", "y"],
        },
    }
    assert build_schema(multiply) is multiply._needle_tool


def test_what_is_empty_is_left_out():
    def ping(): ...

    assert build_schema(ping) == {"name": "ping", "parameters": {"type": "object", "properties": {}}}
    assert not hasattr(ping, "_needle_tool")


def test_name_and_description_can_be_given():
    @tool(name="rename", description="Given.")
    def original():
        """Written."""

    assert (original._needle_tool["name"], original._needle_tool["description"]) == ("rename", "Given.")


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: tool("search"), r"write @tool\(name='search'\)"),
        (lambda: tool(name=""), "name is a string that is not empty"),
        (lambda: tool(description=3), "description is a string"),
        (lambda: tool(raises=[KeyError("x")]), "raises takes exception classes"),
        (lambda: build_schema(3), "not int"),
        (lambda: pydantic_schema(dict), "takes a model class"),
    ],
)
def test_misuse_is_a_clear_error(misuse, message):
    with pytest.raises(TypeError, match=message):
        misuse()


def test_parse_doc():
    def move(dx: int, label: str):
        """Move the marker.

        Args:
            dx: Steps to the right.
            label: What to call it.
        """

    assert _parse_doc(move) == {
        "description": "Move the marker.",
        "args": {"dx": "Steps to the right.", "label": "What to call it."},
    }


def test_fields_as_defaults_leave_parameters_required():
    def oven(
        heat: int = Field(description="Degrees", ge=50, le=280), fan: str = Field(enum=["on", "off"])
    ): ...

    assert properties(oven) == {
        "heat": {"type": "integer", "description": "Degrees", "minimum": 50, "maximum": 280},
        "fan": {"type": "string", "enum": ["on", "off"]},
    }
    assert required(oven) == ["heat", "fan"]


def test_fields_in_annotated():
    def poll(
        every: Annotated[int, Field(ge=2, le=90, description="Seconds apart")],
        topic: Annotated[str, Field(min_length=3, max_length=40, description="Subject")],
        tries: Annotated[int, Field(ge=0, le=9)] = 4,
        level: Annotated[str, Field(enum=["low", "high"])] = "low",
        quiet: bool = True,
    ) -> dict: ...

    assert properties(poll) == {
        "every": {"type": "integer", "description": "Seconds apart", "minimum": 2, "maximum": 90},
        "topic": {"type": "string", "description": "Subject", "minLength": 3, "maxLength": 40},
        "tries": {"type": "integer", "default": 4, "minimum": 0, "maximum": 9},
        "level": {"type": "string", "enum": ["low", "high"], "default": "low"},
        "quiet": {"type": "boolean", "default": True},
    }
    assert required(poll) == ["every", "topic"]


def test_enums_literals_factories_and_optionals_together():
    class Size(enum.Enum):
        SMALL = "s"
        LARGE = "l"

    @tool
    def brew(
        title: str,
        size: Size = Size.SMALL,
        roast: Literal["light", "dark"] = "dark",
        extras: list[str] = Field(default_factory=list, description="Additions"),
        sugar: Optional[int] = Field(default=2, minimum=0, maximum=6),  # noqa: UP045
        note: str | None = None,
    ) -> str: ...

    assert properties(brew) == {
        "title": {"type": "string"},
        "size": {"type": "string", "enum": ["s", "l"], "default": "s"},
        "roast": {"type": "string", "enum": ["light", "dark"], "default": "dark"},
        "extras": {"type": "array", "items": {"type": "string"}, "description": "Additions"},
        "sugar": {"type": "integer", "default": 2, "minimum": 0, "maximum": 6},
        "note": {"type": "string"},
    }
    assert required(brew) == ["title"]


def test_the_aliases_of_typing():
    def score(words: List[str], weights: Dict[str, float]) -> List[float]: ...  # noqa: UP006

    assert properties(score) == {
        "words": {"type": "array", "items": {"type": "string"}},
        "weights": {"type": "object", "additionalProperties": {"type": "number"}},
    }


def test_an_optional_is_never_required():
    def dial(
        host: str,
        bare: Optional[int],  # noqa: UP045
        piped: int | None,
        with_none: Optional[str] = None,  # noqa: UP045
        with_field: int | None = Field(default=15, description="Patience"),
    ): ...

    assert required(dial) == ["host"]
    assert properties(dial)["bare"] == properties(dial)["piped"] == {"type": "integer"}
    assert properties(dial)["with_none"] == {"type": "string"}
    assert properties(dial)["with_field"] == {"type": "integer", "default": 15, "description": "Patience"}


def test_an_unannotated_parameter_is_a_string_unless_its_default_says_otherwise():
    def loose(a, b="x", c=None, d=1, e=0.5, f=False, g=[1], h={}, i=Field(3), j=Field(default_factory=list)):  # noqa: B006
        ...

    kinds = "string string string integer number boolean array object integer array"
    assert [schema["type"] for schema in properties(loose).values()] == kinds.split()
    assert required(loose) == ["a"]


def test_a_model_as_a_tool():
    class Forecast(pydantic.BaseModel):
        """Look up a forecast."""

        town: str
        scale: str = "celsius"

    assert build_schema(Forecast) == pydantic_schema(Forecast)
    assert pydantic_schema(Forecast) == {
        "name": "Forecast",
        "description": "Look up a forecast.",
        "parameters": {
            "type": "object",
            "properties": {"town": {"type": "string"}, "scale": {"type": "string", "default": "celsius"}},
            "required": ["town"],
        },
    }


def test_a_result_is_held_to_its_model():
    class Word(pydantic.BaseModel):
        text: str
        type: str

    class Parse(pydantic.BaseModel):
        words: list[Word]
        links: list[dict]

    @tool
    def parse(text: str, least: float = 0.25) -> Parse:
        return Parse(words=[Word(text=text, type="noun")], links=[]) if text else {"words": 3}

    assert properties(parse) == {"text": {"type": "string"}, "least": {"type": "number", "default": 0.25}}
    box = Toolbox([parse])
    assert box.call("parse", {"text": "cat"}).data == {
        "words": [{"text": "cat", "type": "noun"}],
        "links": [],
    }
    assert isinstance(box.call("parse", {"text": ""}).exception, ResultError)


def test_a_type_with_no_mapping_spoils_only_its_parameter():
    def plot(point: complex, size: int): ...

    with pytest.warns(FallbackWarning, match="point of the tool plot .* complex has no JSON form") as caught:
        tool(plot)
    assert caught[0].filename == __file__
    assert plot._needle_tool["parameters"]["properties"] == {
        "point": {"type": "string"},
        "size": {"type": "integer"},
    }


def test_a_contradiction_names_the_tool_the_parameter_and_every_problem():
    def book(
        guest: Annotated[str, Field(ge=1, pattern="(")],
        nights: int = Field(descripton="How long", ge=5, le=2),
    ): ...

    with pytest.raises(DefinitionError) as caught:
        tool(book)
    assert str(caught.value).splitlines() == [
        "the tool book cannot be defined:",
        "  - parameter guest: pattern='(' is not a regular expression that JSON Schema (ECMA-262) can read",
        "  - parameter guest: minimum constrains numbers, but the type is string",
        '  - parameter nights: Field has no keyword "descripton" (did you mean "description"?)',
        "  - parameter nights: no value fits both minimum 5 and maximum 2",
    ]


def test_defining_a_tool_imports_nothing_heavy():
    program = (
        "import sys; before = set(sys.modules); import needle\n"
        "@needle.tool\ndef f(a: int = needle.Field(1, ge=0)): 'Do.\\n\\nArgs:\\n    a: Count.'\n"
        "print(*set(sys.modules) - before)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "needle" in loaded.split()
    heavy = (
        "pytest hypothesis pydantic jsonschema jsonschema_rs asyncio logging decimal uuid pathlib datetime"
    )
    assert not set(heavy.split()) & set(loaded.split())


TYPED = """
from typing import Annotated, assert_type
from needle import Field, Injected, Toolbox, tool

@tool
def add(a: int, b: Annotated[int, Field(ge=0)] = 0, c: list[str] = Field(default_factory=list)) -> int:
    return a + b

@tool(name="other", raises=(KeyError,))
async def fetch(url: str, *, db: Injected[dict[str, bytes]]) -> bytes:
    return assert_type(db, dict[str, bytes])[url]

async def main() -> None:
    assert_type(add(1, b=2), int)
    assert_type(await fetch("u", db={}), bytes)
    assert_type(Toolbox([add, fetch]).call("add", "{}").content, str)
    add("one")  # wrong
    await fetch("u")  # wrong
"""


def test_a_type_checker_still_sees_the_signature(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    (tmp_path / "typed.py").write_text(TYPED)
    monkeypatch.setenv("MYPYPATH", needle.__path__[0].removesuffix("needle"))
    monkeypatch.chdir(tmp_path)
    report, *_ = api.run(["--strict", "--follow-imports=silent", "--cache-dir=cache", "typed.py"])
    blamed = [int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line]
    assert blamed == [n for n, line in enumerate(TYPED.splitlines(), 1) if line.endswith("# wrong")], report
