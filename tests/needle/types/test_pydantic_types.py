import enum
import json
import sys
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Generic, Literal, TypeVar

import pydantic
import pytest
from pydantic import BaseModel

from needle import DefinitionError, Field, Toolbox, pydantic_schema
from needle.inspection import record_of, validator

T = TypeVar("T")


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: Annotated[int, Field(le=9)] = 9


class Dog(BaseModel):
    kind: Literal["dog"]
    born: date = pydantic.Field(alias="bornOn")


class Home(BaseModel):
    pet: Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]
    size: tuple[int, int] = (1, 1)
    note: str | None = None


class Folder(BaseModel):
    name: str
    folders: list["Folder"] = []


class Reply(BaseModel, Generic[T]):
    body: T


def test_a_model_is_inlined_in_needles_form(probe):
    home = probe(Home)
    for keyword in ("title", "$ref", "$defs", "oneOf", "discriminator", '"default": null'):
        assert keyword not in json.dumps(home.parameters)
    pet, size, note = home.schema["properties"].values()
    assert pet["anyOf"][0]["properties"]["lives"] == {"type": "integer", "maximum": 9, "default": 9}
    assert size["items"] == {"type": "integer"}
    assert note == {"anyOf": [{"type": "string"}, {"type": "null"}]}
    assert home.convert({"pet": {"kind": "dog", "bornOn": "2030-01-31"}}).pet.born == date(2030, 1, 31)
    assert home.refusal({"pet": {"kind": "cat", "lives": 10}}) == ["x.pet.lives: must be at most 9, got 10"]


def test_recursive_generic_and_united_models(probe):
    assert list(probe(Folder | list[Folder]).parameters["$defs"]) == ["Folder"]
    assert probe(Folder).convert({"name": "a", "folders": [{"name": "b"}]}).folders == [Folder(name="b")]
    assert probe(Reply[date]).convert({"body": "2030-01-31"}).body == date(2030, 1, 31)
    assert probe(list[Dog | Cat]).convert([{"kind": "cat"}]) == [Cat(kind="cat")]


def test_two_recursive_models_of_one_name_stay_apart(probe):
    def make(kind):
        class Node(BaseModel):
            value: kind
            next: "Node | None" = None

        return Node

    assert probe(tuple[make(int), make(str)]).convert([{"value": 1}, {"value": "a", "next": {"value": "b"}}])


def test_a_strict_model_takes_what_its_schema_admits(probe):
    class Stay(BaseModel, strict=True):
        day: date
        rooms: tuple[int, ...]

    assert probe(Stay).convert({"day": "2030-01-31", "rooms": [1]}) == Stay(day=date(2030, 1, 31), rooms=(1,))


def test_a_validator_that_says_no_refuses_the_arguments(probe):
    def even(number):
        if number % 2:
            raise ValueError("must be even")
        return number // 2

    class Pair(BaseModel):
        count: Annotated[int, pydantic.AfterValidator(even)]

    assert probe(list[Pair]).refusal([{"count": 2}, {"count": 3}]) == [
        "x[1].count: Value error, must be even"
    ]
    halved = probe(Annotated[int, pydantic.AfterValidator(even), Field(ge=0)])
    assert (halved.schema, halved.convert(4)) == ({"type": "integer", "minimum": 0}, 2)
    assert Toolbox([Pair]).call("Pair", {"count": 4}).value.count == 2


def test_pydantics_own_types(probe):
    assert probe(pydantic.HttpUrl).convert("https://example.invalid/").host == "example.invalid"
    assert probe(pydantic.JsonValue).convert({"a": [1]}) == {"a": [1]}
    assert probe(pydantic.SecretStr).convert("s").get_secret_value() == "s"
    assert probe(pydantic.PositiveInt).schema == {"type": "integer", "exclusiveMinimum": 0}
    assert probe(pydantic.constr(strip_whitespace=True, max_length=5)).convert(" a ") == "a"
    assert probe(pydantic.RootModel[list[int]]).convert([1]).root == [1]


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        (Decimal, "1.5", "cheap"),
        (Annotated[Decimal, pydantic.Field(ge=0)], 1.5, "-1"),
        (dict[int, str], {"1": ""}, {"one": ""}),
        (dict[enum.IntEnum("Gear", "LOW"), str], {"1": ""}, {"2": ""}),
        (dict[pydantic.constr(pattern="^a"), str], {"a": ""}, {"b": ""}),
        (pydantic.UUID4, "123e4567-e89b-42d3-a456-426614174000", "xxxxxxxx-xxxx-4xxx-a"),
        (pydantic.UUID4, "123e4567-e89b-42d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174000"),
    ],
)
def test_the_schema_of_a_field_admits_only_what_pydantic_takes(probe, kind, good, bad):
    held = probe(pydantic.create_model("Held", value=(kind, ...)))
    assert held.convert({"value": good}).value
    assert not validator(held.schema).is_valid({"value": bad})


def test_a_model_as_a_tool_follows_the_rules_of_a_function():
    class Search(BaseModel, extra="forbid"):
        """Search.

        Attributes:
            since: The first day.
        """

        since: date | None
        page_size: int | None = pydantic.Field(20, alias="pageSize")

    assert pydantic_schema(Search) == {
        "name": "Search",
        "description": "Search.",
        "parameters": {
            "type": "object",
            "properties": {
                "since": {"type": "string", "format": "date", "description": "The first day."},
                "pageSize": {"type": "integer", "default": 20},
            },
        },
    }
    assert Toolbox([Search]).call("Search", {"pageSize": None}).value == Search(since=None, pageSize=None)
    assert record_of(Search).convert({"since": "2030-01-31", "pageSize": 3}) == {
        "since": date(2030, 1, 31),
        "pageSize": 3,
    }


def test_a_recursive_model_as_a_tool_has_an_object_at_its_root():
    parameters = pydantic_schema(Folder)["parameters"]
    assert (parameters["type"], list(parameters["$defs"])) == ("object", ["Folder"])
    assert (
        "folders[0].name: is required"
        in Toolbox([Folder]).call("Folder", {"name": "a", "folders": [{}]}).content
    )


def test_needles_field_cannot_be_the_default_of_a_models_field():
    with pytest.raises(DefinitionError, match=r"Odd\.size has needle's Field as its default"):
        pydantic_schema(pydantic.create_model("Odd", size=(int, Field(ge=0))))


def test_a_default_that_is_not_json_is_not_published():
    model = pydantic.create_model("Range", top=(float, float("inf")))
    assert pydantic_schema(model)["parameters"]["properties"] == {"top": {"type": "number"}}


def test_a_root_model_is_no_tool():
    with pytest.raises(DefinitionError, match="root value instead of fields"):
        pydantic_schema(pydantic.RootModel[int])


def test_a_model_may_name_one_that_is_defined_later(module):
    shop = module("""
        from pydantic import BaseModel
        from needle import tool
        @tool
        class Order(BaseModel):
            line: "Line"
        @tool
        def place(order: Order): return order.line.sku
        class Line(BaseModel):
            sku: str
    """)
    box = Toolbox.from_module(shop)
    assert box.call("place", {"order": {"line": {"sku": "A"}}}).value == "A"
    assert list(shop.Order._needle_tool["parameters"]["properties"]) == ["line"]


def test_a_model_with_no_schema_falls_back():
    class Opaque(BaseModel, arbitrary_types_allowed=True):
        held: memoryview

    def use(opaque: Opaque): ...

    assert "pydantic has no schema for" in record_of(use).fallbacks["opaque"]


def test_models_that_fan_out_are_refused_with_the_limit(probe):
    model = int
    for level in range(12):
        model = pydantic.create_model(f"Level{level}", **dict.fromkeys("abcd", (model, ...)))
    with pytest.raises(DefinitionError, match="20,000 subschemas"):
        probe(model)


def test_a_right_model_is_never_a_bad_result():
    class Event(BaseModel, extra="forbid"):
        at: datetime = pydantic.Field(serialization_alias="When")
        size: int = None
        secret: str = pydantic.Field("s", exclude=True)

        @pydantic.field_serializer("at")
        def as_year(self, at):
            return at.year

    class Party(Event):
        @pydantic.computed_field
        def guests(self) -> int:
            return 3

    def latest() -> list[Event]:
        return [Party(at=datetime(2030, 1, 31))]

    assert Toolbox([latest]).call("latest").data == [{"When": 2030, "size": None, "guests": 3}]


@pytest.mark.parametrize("kind", [float, dict])
def test_nan_in_a_model_is_not_turned_into_null(kind):
    model = pydantic.create_model("Stats", mean=(kind, ...))
    mean = float("nan") if kind is float else {"a": [float("nan")]}
    error = Toolbox([lambda: model(mean=mean)]).call("<lambda>").exception
    assert str(error).startswith("result.mean") and "nan is not a finite number" in str(error)


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="pydantic 1 ends with Python 3.13")
def test_version_1_models(probe):
    from pydantic import v1

    class Stop(v1.BaseModel):
        title: str
        at: tuple[int, int] = (0, 0)
        wait: int | None = 5

    class Route(v1.BaseModel):
        """A route."""

        first: Stop = v1.Field(description="Where it starts")
        then: "Route | None" = None

    Route.update_forward_refs(Route=Route)
    assert pydantic_schema(Stop)["parameters"]["properties"]["wait"] == {"type": "integer", "default": 5}
    assert pydantic_schema(Route)["parameters"]["properties"]["first"]["description"] == "Where it starts"
    route = probe(Route).convert({"first": {"title": "a", "wait": None}, "then": {"first": {"title": "b"}}})
    assert (route.first.wait, route.then.first.title) == (None, "b")

    def plan() -> Route:
        return route

    assert Toolbox([plan]).call("plan").data["first"] == {"title": "a", "at": [0, 0], "wait": None}


@pytest.mark.parametrize(
    ("kind", "sent"),
    [(pydantic.StrictInt, 2.0), (int, 1e20), (Literal[1, 2], 2.0), (enum.IntEnum("Level", "low high"), 2.0)],
)
@pytest.mark.parametrize("strict", [False, True])
def test_a_whole_float_is_an_integer_in_a_model_too(probe, kind, sent, strict):
    config = pydantic.ConfigDict(strict=strict)
    model = pydantic.create_model("Counted", __config__=config, count=(kind, ...), share=(float, ...))
    made = probe(model).convert({"count": sent, "share": 1.0})
    assert (made.count, isinstance(made.count, int), repr(made.share)) == (sent, True, "1.0")


def test_a_field_with_a_path_alias_is_set_under_its_published_name():
    class Size(BaseModel):
        width: int = pydantic.Field(1, validation_alias=pydantic.AliasPath("sides", 0))

    assert Toolbox([Size]).call("Size", {"width": 7}).value.width == 7


def test_the_tag_of_a_union_is_required_though_it_has_a_default():
    class Walk(BaseModel):
        by: Literal["foot"] = "foot"

    class Ride(BaseModel):
        by: Literal["bus"] = "bus"

    class Trip(BaseModel):
        leg: Walk | Ride = pydantic.Field(discriminator="by")

    accepts = validator(record_of(Trip).accepted_schema).is_valid
    assert [accepts({"leg": leg}) for leg in ({"by": "bus"}, {})] == [True, False]
    assert Toolbox([Trip]).call("Trip", {"leg": {"by": None}}).content.count("leg.by") == 1


def test_a_default_inside_a_type_alias_counts():
    from typing_extensions import TypeAliasType

    def page(size: TypeAliasType("Size", Annotated[int, Field(default=20)])):
        return size

    assert record_of(page).definition["parameters"]["properties"]["size"] == {
        "type": "integer",
        "default": 20,
    }
    assert Toolbox([page]).call("page", {}).value == 20
