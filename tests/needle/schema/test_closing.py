import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from needle.inspection import closed, validator

A, B = {"properties": {"a": {}}}, {"properties": {"b": {}}}


@pytest.mark.parametrize(
    ("schema", "admitted", "refused"),
    [
        (A, {"a": {"free": 1}}, {"z": 1}),
        ({"properties": {}}, {}, {"z": 1}),
        ({"type": "object"}, {"z": 1}, 1),
        (A | {"additionalProperties": {"type": "integer"}}, {"z": 1}, {"z": ""}),
        (A | {"patternProperties": {"^x-": {}}}, {"x-1": 1}, {"z": 1}),
        (A | {"required": ["b"]}, {"b": 1}, {"b": 1, "z": 1}),
        ({"items": A}, [{"a": 1}], [{"z": 1}]),
        ({"allOf": [A, B]}, {"a": 1, "b": 1}, {"z": 1}),
        ({"anyOf": [A, B]}, {"b": 1}, {"a": 1, "b": 1}),
        (A | {"anyOf": [B, {}]}, {"a": 1, "b": 1}, {"z": 1}),
        (A | {"if": {"required": ["a"]}, "then": B}, {"a": 1, "b": 1}, {"z": 1}),
        ({"not": {"properties": {"a": {"const": 1}}}}, {"a": 2, "z": 1}, {"a": 1, "z": 1}),
        (B | {"$ref": "#/$defs/a", "$defs": {"a": A}}, {"a": 1, "b": 1}, {"z": 1}),
        ({"properties": {"a": {"$ref": "#"}}}, {"a": {"a": {}}}, {"a": {"z": 1}}),
    ],
)
def test_closing(schema, admitted, refused):
    is_valid = validator(closed(schema)).is_valid
    assert is_valid(admitted) and not is_valid(refused)


KEYS = st.sampled_from("abc")
LEAVES = st.sampled_from(
    [
        {},
        {"unevaluatedProperties": False},
        {"additionalProperties": False},
        {"type": "integer"},
        {"type": "object"},
        {"required": ["a"]},
        {"$ref": "#/$defs/d"},
    ]
)


def schemas(leaves, keywords):
    def holders(inner):
        listed = st.lists(inner, min_size=1, max_size=2)
        held = {
            "properties": st.dictionaries(KEYS, inner, max_size=2),
            "allOf": listed,
            "anyOf": listed,
            "oneOf": listed,
        }
        pairs = st.one_of([st.tuples(st.just(keyword), held.get(keyword, inner)) for keyword in keywords])
        return st.lists(pairs, min_size=1, max_size=3).map(dict)

    return st.recursive(leaves, holders, max_leaves=6)


KEYWORDS = [
    "properties",
    "properties",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "additionalProperties",
    "unevaluatedProperties",
]
DOCUMENTS = st.builds(
    lambda root, shared: {**root, "$defs": {"d": shared}},
    schemas(LEAVES, KEYWORDS),
    st.sampled_from([A, {"properties": {"b": {"$ref": "#/$defs/d"}}}, {"anyOf": [A, B]}]),
)
FLAT = [1, {}, {"a": 1}, {"b": 1}, {"z": 1}, {"a": 1, "b": 1}, {"a": 1, "z": 1}, {"b": 1, "c": 1}]
VALUES = [*FLAT, *({key: value} for key in "abc" for value in FLAT[1:])]


@settings(max_examples=500)
@given(DOCUMENTS)
def test_closing_admits_nothing_new_and_changes_nothing(schema):
    before = copy.deepcopy(schema)
    was_valid, is_valid = validator(schema).is_valid, validator(closed(schema)).is_valid
    assert schema == before
    assert [value for value in VALUES if is_valid(value) and not was_valid(value)] == []


@given(
    st.lists(st.sets(KEYS), min_size=1, max_size=3), st.lists(st.sampled_from(["allOf", "$ref"]), min_size=3)
)
def test_keys_declared_in_any_part_are_admitted_and_no_others(parts, joints):
    schema, shared = {"properties": dict.fromkeys(parts[0], True)}, {}
    for index, (keys, joint) in enumerate(zip(parts[1:], joints, strict=False)):
        shared[f"d{index}"] = schema
        inner = {"allOf": [schema]} if joint == "allOf" else {"$ref": f"#/$defs/d{index}"}
        schema = {"properties": dict.fromkeys(keys, True), **inner}
    is_valid = validator(closed({**schema, "$defs": shared})).is_valid
    declared = dict.fromkeys(set().union(*parts), 1)
    assert is_valid(declared) and not is_valid({**declared, "z": 1})


def test_a_tagged_union_needs_no_second_look():
    arms = [{"type": "object", "properties": {"kind": {"const": tag}}, "required": ["kind"]} for tag in "ab"]
    assert closed({"oneOf": arms}) == {"oneOf": [arm | {"additionalProperties": False} for arm in arms]}


def test_references_that_fan_out_do_not_multiply():
    shared = {"d0": A}
    for level in range(1, 40):
        below = {"$ref": f"#/$defs/d{level - 1}"}
        shared[f"d{level}"] = {"properties": {f"p{level}": {}}, "allOf": [below, dict(below)]}
    assert len(repr(closed({"$ref": "#/$defs/d39", "$defs": shared}))) < 1_000_000
