import re
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

import annotated_types as at
import pydantic
import pytest

from needle import DefinitionError, Field, build_schema


@pytest.mark.parametrize(
    ("kind", "metadata", "keywords"),
    [
        (
            float,
            Field(gt=0, lt=1, multiple_of=0.25),
            {"exclusiveMinimum": 0, "exclusiveMaximum": 1, "multipleOf": 0.25},
        ),
        (float, Field(ge=Decimal("0.5"), maximum=0.5), {"minimum": 0.5, "maximum": 0.5}),
        (str, Field(pattern=re.compile("^a"), format="email"), {"pattern": "^a", "format": "email"}),
        (str, Field(pattern=r"^\p{L}+$"), {"pattern": r"^\p{L}+$"}),
        (str, Field(const="a", examples=("a",)), {"const": "a", "examples": ["a"]}),
        (str, Field(read_only=True, **{"x-order": 1}), {"readOnly": True, "x-order": 1}),
        (str, Field(maxLength=3, not_={"const": ""}), {"maxLength": 3, "not": {"const": ""}}),
        (str, Field(description=None, ge=None), {}),
        (
            list,
            Field(min_length=1, max_items=2, unique_items=True),
            {"minItems": 1, "maxItems": 2, "uniqueItems": True},
        ),
        (dict, Field(max_length=2, min_properties=1), {"maxProperties": 2, "minProperties": 1}),
        (str | list, Field(min_length=1), {"minLength": 1, "minItems": 1}),
        (int | str, Field(ge=0), {"minimum": 0}),
        (int | None, Field(ge=0), {"minimum": 0}),
        (int, at.Interval(gt=0, le=5), {"exclusiveMinimum": 0, "maximum": 5}),
        (int, at.MultipleOf(2), {"multipleOf": 2}),
        (list, at.Len(1, 3), {"minItems": 1, "maxItems": 3}),
        (
            int,
            pydantic.Field(ge=1, description="Rows", examples=[2]),
            {"minimum": 1, "description": "Rows", "examples": [2]},
        ),
        (str, pydantic.Field(pattern="^a", max_length=4), {"pattern": "^a", "maxLength": 4}),
        (str, pydantic.Field(json_schema_extra={"format": "uri"}), {"format": "uri"}),
        (str, "A town.", {"description": "A town."}),
        (str, object(), {}),
    ],
)
def test_keywords(probe, kind, metadata, keywords):
    assert probe(Annotated[kind, metadata]).schema == probe(kind).schema | keywords


@pytest.mark.parametrize(
    ("kind", "field", "problem"),
    [
        (str, Field(max_lenght=1), 'no keyword "max_lenght" (did you mean "max_length"?)'),
        (str, Field(defualt=1), 'did you mean "default"?'),
        (int, Field(min_length=1), "minLength constrains strings, but the type is integer"),
        (str | None, Field(min_items=1), "minItems constrains arrays, but the type is string"),
        (bool, Field(le=1), "maximum constrains numbers"),
        (int, Field(ge="1"), "ge='1' is not a valid value for minimum"),
        (int, Field(ge=True), "is not a valid value"),
        (float, Field(le=float("inf")), "le=inf is not JSON"),
        (int, Field(multiple_of=0), "is not a valid value"),
        (str, Field(min_length=-1), "is not a valid value"),
        (str, Field(enum="abc"), "is not a valid value"),
        (str, Field(pattern=re.compile("a", re.I)), "has flags"),
        (int, Field(ge=1, minimum=2), "minimum is given twice"),
        (float, Field(gt=1, le=1), "no value fits both exclusiveMinimum 1 and maximum 1"),
        (list, Field(min_length=2, max_items=1), "no value fits both minItems 2 and maxItems 1"),
        (int, Field(ge=date(2030, 1, 1)), "can only bound a date or a time"),
        (list, Field([], default_factory=list), "not both"),
        (list, Field(default_factory=[]), "must be a function"),
    ],
)
def test_contradictions(probe, kind, field, problem):
    with pytest.raises(DefinitionError, match=f"(?s)tool probe.*parameter x: .*{re.escape(problem)}"):
        probe(Annotated[kind, field])


def test_a_constraint_on_an_optional_leaves_null_valid(probe):
    nested = probe(list[Annotated[str | None, Field(enum=["a"], description="Tag")]])
    assert nested.schema["items"] == {
        "anyOf": [{"type": "string", "enum": ["a"]}, {"type": "null"}],
        "description": "Tag",
    }
    assert nested.convert([None, "a"]) == [None, "a"]


def test_a_pattern_adds_to_the_one_of_the_type(probe):
    binary = probe(Annotated[bytes, Field(pattern="^A")])
    assert binary.convert("AA==") == b"\0"
    assert len(binary.refusal("B")) == 2


def test_conditions_that_no_schema_can_state_are_enforced(probe):
    assert probe(Annotated[date, at.Ge(date(2030, 1, 1))]).refusal("2029-12-31") == [
        "x: must be at least 2030-01-01"
    ]
    assert probe(at.LowerCase[str]).refusal("A") == ["x: does not satisfy str.islower"]
    assert probe(at.LowerCase[str]).convert("a") == "a"
    assert (
        "must have a UTC offset"
        in probe(Annotated[datetime, at.Timezone(...)]).refusal("2030-01-01T00:00:00")[0]
    )


def test_the_description_of_a_field_wins_over_the_docstring():
    def fill(a: Annotated[int, Field(description="Field.")], b: Annotated[int, Field(ge=0)]):
        """Fill.

        Args:
            a: Docstring.
            b: Docstring.
        """

    schemas = build_schema(fill)["parameters"]["properties"]
    assert [schema["description"] for schema in schemas.values()] == ["Field.", "Docstring."]


def test_a_field_on_its_own():
    field, schema = Field(min_length=1, description="Rows"), {"type": "array"}
    assert field.to_schema() == {"minLength": 1, "description": "Rows"}
    assert field.apply(schema) is schema
    assert schema == {"type": "array", "minItems": 1, "description": "Rows"}
    assert [f.has_default() for f in (field, Field(None), Field(default_factory=list))] == [False, True, True]
    with pytest.raises(DefinitionError, match=r"Field\(mni=1\) is wrong"):
        Field(mni=1).to_schema()
