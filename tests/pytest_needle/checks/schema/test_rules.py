import dataclasses
import socket
import warnings
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from needle import Field, Injected, tool
from needle.inspection import record_of
from pytest_needle.checks.schema import RULES, check_set, check_tool, unusable
from pytest_needle.discovery.definitions import from_document
from pytest_needle.model.tool import ToolUnderTest

TEXT = {"type": "string"}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def defined(parameters, **fields):
    definition = {"name": "t", "description": "Does it.", "parameters": parameters}
    return ToolUnderTest(definition=definition, framework="json", **{"id": "m.t"} | fields)


def taking(schema, **root):
    return {"type": "object", "properties": {"a": schema}, **root}


def of_function(function):
    record = record_of(function)
    return ToolUnderTest(definition=record.definition, framework="needle", function=function, record=record)


def found(subject):
    return [(finding.rule, finding.path) for finding in check_tool(subject)]


def nested(depth):
    schema = TEXT
    for _ in range(depth):
        schema = taking(schema)
    return schema


def linked(length, width):
    """Definitions that each refer `width` times to the next."""
    links = [{"$ref": f"#/$defs/{number}"} for number in range(length + 1)]
    bodies = [{"type": "object", "properties": dict.fromkeys("abc"[:width], link)} for link in links[1:]]
    return taking(links[0], **{"$defs": {str(number): body for number, body in enumerate([*bodies, TEXT])}})


def sharing(depth):
    """Small in memory, and astronomical as text."""
    schema = TEXT
    for _ in range(depth):
        schema = {"type": "object", "properties": {"a": schema, "b": schema}}
    return schema


CIRCULAR = {"type": "object"}
CIRCULAR["properties"] = {"a": CIRCULAR}
ENDLESS = {"type": "object", "required": ["next"], "properties": {"next": {"$ref": "#/$defs/n"}}}
LINKS = {str(number): {"$ref": f"#/$defs/{number}"} for number in range(20)}

FAULTY = [
    ("not-json", "properties.a.default", taking({"type": "number", "default": float("nan")})),
    ("not-json", "properties.a.enum[1]", taking({"enum": [1, {2}]})),
    ("not-json", "properties.a.description", taking({**TEXT, "description": "\udc00"})),
    ("not-json", "properties", {"type": "object", "properties": {1: TEXT}}),
    ("too-large", None, nested(70)),
    ("too-large", None, CIRCULAR),
    ("too-large", None, sharing(40)),
    ("too-large", None, linked(40, 2)),
    ("too-large", None, linked(5000, 1)),
    ("invalid-schema", "properties.a.type", taking({"type": "str"})),
    ("invalid-schema", "properties.a.type", taking({"type": ["string", "nul"]})),
    ("invalid-schema", "properties.a", taking("string")),
    ("invalid-schema", "properties.a.required", taking({**TEXT, "required": True})),
    ("invalid-schema", "properties.a.minLength", taking({**TEXT, "minLength": -1})),
    ("invalid-schema", "properties.a.items", taking({"type": "array", "items": [TEXT]})),
    ("invalid-schema", "properties.a.exclusiveMinimum", taking({"type": "number", "exclusiveMinimum": True})),
    ("invalid-schema", "additionalItems.$ref", taking(TEXT, additionalItems={"$ref": {}})),
    ("invalid-schema", "required", taking(TEXT, required=["a", "a"])),
    ("invalid-schema", "$schema", taking(TEXT, **{"$schema": "https://dialect.invalid/1"})),
    ("root-not-object", None, {"type": "array", "items": TEXT}),
    ("root-not-object", None, {"properties": {"a": TEXT}}),
    ("root-not-object", None, None),
    ("root-not-object", None, ["a"]),
    ("dangling-ref", "properties.a", taking({"$ref": "#/$defs/Line"})),
    ("dangling-ref", "properties.a", taking({"$ref": "https://schemas.invalid/line.json"})),
    ("dangling-ref", "properties.a", taking({"$ref": "#/properties/a"})),
    ("dangling-ref", "$defs.unused", taking(TEXT, **{"$defs": {"unused": {"$ref": "#/nowhere"}}})),
    ("bad-regex", "properties.a.pattern", taking({**TEXT, "pattern": "run("})),
    ("bad-regex", "patternProperties", taking(TEXT, patternProperties={"[": TEXT})),
    ("unsatisfiable", "properties.a", taking({"type": "integer", "minimum": 5, "maximum": 1})),
    ("unsatisfiable", "properties.a", taking({**TEXT, "minLength": 5, "maxLength": 1}, required=["a"])),
    (
        "unsatisfiable",
        "properties.a",
        taking({"type": "integer", "minimum": 1, "maximum": 4, "multipleOf": 5}),
    ),
    ("unsatisfiable", "properties.a", taking({**TEXT, "enum": []})),
    ("unsatisfiable", "properties.a", taking({**TEXT, "const": 1})),
    ("unsatisfiable", "properties.a", taking({"allOf": [TEXT, {"type": "integer"}]})),
    ("unsatisfiable", "properties.a.anyOf[0]", taking({"anyOf": [{**TEXT, "const": 1}, {"type": "null"}]})),
    ("unsatisfiable", "$defs.n", taking({"$ref": "#/$defs/n"}, **{"$defs": {"n": {**TEXT, "const": 1}}})),
    ("unsatisfiable", "$defs.n", taking({"$ref": "#/$defs/n"}, **{"$defs": {"n": ENDLESS}})),
    ("unsatisfiable", None, taking(False, required=["a"])),
    ("unsatisfiable", None, taking({"$ref": "#"}, required=["a"])),
    ("unsatisfiable", None, taking(TEXT, minProperties=2)),
    ("bad-default", "properties.a.default", taking({"type": "integer", "minimum": 1, "default": 0})),
    ("bad-default", "properties.a.default", taking({"type": "integer", "default": True})),
    ("bad-default", "properties.a.default", taking({**TEXT, "format": "date", "default": "today"})),
    ("bad-default", "properties.a.default", taking({**TEXT, "default": None}, required=["a"])),
    (
        "bad-default",
        "properties.a.default",
        taking({"$ref": "#/$defs/t", "default": 1}, **{"$defs": {"t": TEXT}}),
    ),
    ("bad-default", "properties.a.default", taking({"$ref": "#", "default": {"a": 1}})),
    ("bad-example", "properties.a.examples", taking({**TEXT, "pattern": "^a$", "examples": ["a", "a\n"]})),
    ("bad-example", "examples", taking(TEXT, examples=[{"a": 1}])),
    ("bad-enum", "properties.a.enum", taking({**TEXT, "enum": ["low", 2]})),
    ("unknown-required", "required", taking(TEXT, required=["b"])),
    ("unknown-required", "required", {"type": "object", "required": ["b"]}),
    ("unknown-required", "anyOf[0].required", taking(TEXT, anyOf=[{"required": ["b"]}, {"required": ["a"]}])),
    ("untyped-parameter", "properties.a", taking({"description": "Anything."})),
    ("untyped-parameter", "properties.a", taking(True)),
    ("array-without-items", "properties.a", taking({"type": ["array", "null"]})),
    ("array-without-items", "properties.a", taking({"type": "array", "items": {}})),
    ("misspelt-choice", "properties.a", taking({"enum": ["up", "down"], "description": "UP or DOWN"})),
    ("python-regex", "properties.a.pattern", taking({**TEXT, "pattern": r"^a\Z"})),
    ("media-type", "properties.a", taking({"type": "image"})),
]

SOUND = {
    "no parameters": {"type": "object"},
    "null default": taking({**TEXT, "default": None}),
    "strict mode": taking({"anyOf": [TEXT, {"type": "null"}], "default": None}, required=["a"]),
    "nullable": taking({**TEXT, "nullable": True, "enum": ["a", None], "default": None}, required=["a"]),
    "titles": taking({**TEXT, "title": "A"}, title="tArguments"),
    "keywords as names": {"type": "object", "properties": dict.fromkeys(["type", "$ref", "required"], TEXT)},
    "keywords in data": taking(
        {"type": "object", "default": {"$ref": "#/x", "type": "array", "pattern": "("}}
    ),
    "draft 7 tuple": taking({"type": "array", "items": [TEXT], "default": ["a", 1]}, **{"$schema": DRAFT_7}),
    "one of two": taking(TEXT, oneOf=[{"required": ["a"]}, {"not": {"required": ["a"]}}]),
    "inherited": {
        "type": "object",
        "allOf": [{"$ref": "#/$defs/b"}],
        "required": ["a"],
        "$defs": {"b": taking(TEXT)},
    },
    "mapping": taking({"type": "object", "additionalProperties": TEXT, "required": ["en"]}),
    "root reference": {"$ref": "#/$defs/n", "$defs": {"n": taking({"$ref": "#/$defs/n"})}},
    "anchor": taking({"$ref": "#t", "default": "a"}, **{"$defs": {"t": {**TEXT, "$anchor": "t"}}}),
    "inner id": taking({"$ref": "urn:t", "default": "a"}, **{"$defs": {"t": {**TEXT, "$id": "urn:t"}}}),
    "forbidden key": taking(False),
    "never, as zod writes it": taking({"anyOf": [{"not": {}}, TEXT]}),
    "own format": taking({**TEXT, "format": "sku", "default": ""}),
    "local time": taking({**TEXT, "format": "date-time", "default": "2030-01-02T03:04:05"}),
    "unicode class": taking({**TEXT, "pattern": r"^\p{L}+(?<!x)$"}),
    "huge counts": taking({"type": "array", "items": {**TEXT, "minLength": 10**9}, "minItems": 10**9}),
    "deep": nested(60),
    "types that all refer to each other": taking(
        LINKS["0"], **{"$defs": {name: {"type": "object", "properties": LINKS} for name in LINKS}}
    ),
    "wide": {"type": "object", "properties": {f"p{n}": {**TEXT, "default": "a"} for n in range(500)}},
    "many choices": taking({**TEXT, "enum": [str(number) for number in range(10_000)]}),
}


@pytest.mark.parametrize(("rule", "path", "schema"), FAULTY, ids=[rule for rule, _, _ in FAULTY])
def test_a_fault_is_reported_once_at_its_place(rule, path, schema):
    assert found(defined(schema)) == [(rule, path)]


@pytest.mark.parametrize("schema", SOUND.values(), ids=SOUND)
def test_a_sound_schema_passes(schema):
    assert found(defined(schema)) == []
    assert unusable(defined(schema)) is None


def test_findings_say_what_is_wrong_and_what_to_do():
    def words(schema):
        (finding,) = check_tool(defined(schema))
        assert (finding.check, finding.tool, finding.severity) == ("schema", "m.t", "error")
        return f"{finding.message} {finding.fix}"

    assert words(taking({"type": "int"})) == '"int" is not a type of JSON Schema. Write "integer".'
    assert words(taking({"type": "integer", "minimum": 5, "maximum": 1})) == (
        "No value can meet all of: minimum 5, maximum 1. Loosen or remove one of the constraints."
    )
    assert words({"type": "object", "properties": {"query": TEXT}, "required": ["qeury"]}) == (
        '`required` names "qeury", which is not among the properties. Did you mean "query"?'
    )
    assert words(taking({"type": "integer", "minimum": 1, "default": 0})) == (
        "The default 0 breaks its own schema: 0 is less than the minimum of 1. "
        "Change the default or the schema."
    )


def test_all_faults_of_form_are_reported_together():
    properties = {"a": {"type": "str"}, "b": {"maximum": "9"}, "c": {"pattern": "("}, "d": {"$ref": "#/x"}}
    rules = sorted(rule for rule, _ in found(defined({"type": "object", "properties": properties})))
    assert rules == ["bad-regex", "dangling-ref", "invalid-schema", "invalid-schema"]


def test_a_warning_hides_no_error():
    schema = taking({**TEXT, "pattern": r"a\Z"}, required=["b"])
    assert [rule for rule, _ in found(defined(schema))] == ["unknown-required", "python-regex"]


def test_no_reference_is_fetched(tmp_path):
    (tmp_path / "a.json").write_text('{"type": "string"}')
    assert found(defined(taking({"$ref": (tmp_path / "a.json").as_uri()}))) == [
        ("dangling-ref", "properties.a")
    ]
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.json"
        for schema in (taking({"$ref": url}), taking({"$id": "urn:a", "$ref": url}), {"$schema": url}):
            assert unusable(defined(schema))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        (linked(40, 2), "more than 100,000 schemas, which is the limit"),
        (linked(5000, 1), "more than 250 schemas deep, which is the limit"),
        (nested(70), "more than 128 levels deep, which is the limit"),
        (taking({"type": "image"}), 'properties.a: The type "image" is not JSON Schema'),
        (taking(False, required=["a"]), "No call fits the schema."),
        (TEXT, "arguments are always an object"),
    ],
    ids=range(6),
)
def test_unusable_gives_the_reason(schema, reason):
    assert reason in unusable(defined(schema))


def test_a_bad_default_does_not_stop_calls():
    assert unusable(defined(taking({**TEXT, "default": 1}))) is None


def test_the_output_schema_must_be_well_formed():
    assert found(defined(taking(TEXT), output_schema=TEXT)) == []
    assert found(defined(taking(TEXT), output_schema={"type": "text"})) == [("invalid-schema", "output.type")]


@pytest.mark.parametrize(
    ("description", "rule"),
    [(None, "no-description"), (" \n", "no-description"), (["a"], "invalid-schema"), ("\udc00", "not-json")],
    ids=range(4),
)
def test_the_description(description, rule):
    subject = defined(taking(TEXT))
    subject.definition["description"] = description
    assert [finding.rule for finding in check_tool(subject)] == [rule]


class Gear(IntEnum):
    LOW = 1


@dataclass(frozen=True)
class Box:
    label: str | None = None


class Tree(pydantic.BaseModel):
    """A tree."""

    kids: list["Tree"] = []
    note: str | None = pydantic.Field(None, alias="Note")


def test_what_needle_builds_passes():
    @tool
    def ship(
        size: tuple[int, int],
        db: Injected[dict],
        note: Annotated[str | None, Field(examples=["a", None])],
        gear: Gear = Gear.LOW,
        box: Box = Box(),
        way: Literal["air", 2, None] = "air",
        at: datetime = datetime(2030, 1, 2),
        wait: timedelta = timedelta(seconds=1.5),
        folder: Path = Path("a"),
        tree: Tree | None = None,
        **labels: str,
    ):
        """Ship it."""

    assert found(of_function(ship)) == found(of_function(Tree)) == []


def test_a_type_that_fell_back_is_an_error():
    def send(to: socket.socket):
        """Send it."""

    assert found(of_function(send)) == [("unsupported-type", "properties.to")]


def test_parameters_with_no_type():
    def pick(a, b: Any, c=3, d="x", e=None):
        """Pick one."""

    assert sorted(found(of_function(pick))) == [("untyped-parameter", f"properties.{name}") for name in "abe"]


def test_a_null_default_that_the_type_refuses():
    def find(depot: str = None, town: str | None = None):  # noqa: RUF013
        pass

    schema = {"type": "object", "properties": dict.fromkeys(("depot", "town"), TEXT | {"default": None})}
    assert found(defined(schema, function=find, parameter_names=frozenset({"depot", "town"}))) == [
        ("null-default", "properties.depot")
    ]


def test_a_docstring_that_has_drifted():
    def find(query: str, limit: int, db: Injected[dict]):
        """Find it.

        Args:
            querry: What to find.
            limit: How many.
            db: Where.
        """

    findings = check_tool(of_function(find))
    assert [(finding.rule, finding.fix) for finding in findings] == [
        ("phantom-parameter", 'Did you mean "query"?'),
        ("no-description", "Describe it too."),
    ]


def test_a_context_that_no_framework_fills_in():
    @dataclasses.dataclass
    class Context:
        request: str

    def order(ctx: Context, context: Context):
        """Order it."""

    assert found(of_function(order)) == [("published-context", "properties.ctx")]


def test_a_schema_that_disagrees_with_its_function():
    @tool
    def add_book(title: str):
        """Add it."""

    add_book._needle_tool["parameters"] = taking(TEXT)
    assert found(of_function(add_book)) == [
        ("signature-mismatch", f"properties.{name}") for name in ("a", "title")
    ]
    assert found(defined(taking(TEXT), function=add_book)) == [], "a dispatcher has no parameter names"


def test_names_clash_only_within_a_set_that_is_offered_together():
    first = defined(taking(TEXT), id="a.t")
    (finding,) = check_set([first, replace(first, id="b.t")])
    assert (finding.rule, finding.tool) == ("duplicate-name", None)
    assert finding.message == '2 tools have the name "t": "a.t", "b.t".'
    servers = [replace(first, owner=[]), replace(first, owner=[])]
    assert check_set([first, replace(first, target="other"), *servers]) == []


@pytest.mark.parametrize("name", ["github", "atlassian", "excel"])
def test_published_tools_draw_no_finding(corpus, name):
    tools = from_document(corpus(f"{name}-mcp-tools.json"))
    assert [finding for subject in tools for finding in check_tool(subject)] + check_set(tools) == []
    assert not any(map(unusable, tools))


WORDS = """
type properties required items prefixItems additionalItems anyOf allOf oneOf not if enum const default
examples $ref $defs $id $anchor $schema $dynamicRef pattern patternProperties additionalProperties
format dependentRequired dependentSchemas dependencies minimum minProperties nullable a
"""
KEYWORDS = st.sampled_from(WORDS.split())
LEAVES = st.sampled_from(
    [None, True, False, 0, 2.5, "a", "object", "array", "(", "#", "#/a", "#/properties/a", "date", DRAFT_7]
)
JUNK = st.recursive(
    LEAVES, lambda held: st.lists(held, max_size=2) | st.dictionaries(KEYWORDS, held, max_size=3)
)


@settings(max_examples=300)
@given(JUNK, st.dictionaries(KEYWORDS, JUNK, max_size=2))
def test_any_input_gives_findings_and_what_is_usable_can_be_closed(inner, root):
    subject = defined(taking(inner, **root), output_schema=inner)
    with warnings.catch_warnings(action="error"):
        assert all(finding.severity == RULES[finding.rule].severity for finding in check_tool(subject))
    if unusable(subject) is None:
        assert isinstance(subject.accepted_schema, dict)


def test_bounds_that_leave_no_integer_name_the_type():
    [finding] = check_tool(defined(taking({"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2})))
    assert finding.message == (
        'No value can meet all of: type "integer", exclusiveMinimum 1, exclusiveMaximum 2.'
    )
