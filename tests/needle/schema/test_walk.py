import copy
from functools import reduce
from operator import getitem
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from needle.inspection import format_path, resolve, subschema, transform, validator, walk

# Every real subschema says "$comment". Names and data look like keywords, but never say that.
NAMES = st.sampled_from(["title", "properties", "items", "$ref", "a/b", "~0", "%20", "", "0"])
DATA = st.just({"properties": {"items": {"title": "data"}}})
LEAVES = st.fixed_dictionaries({"$comment": st.just("schema")}, optional={"default": DATA, "const": DATA})


def holders(inner):
    named = st.dictionaries(NAMES, inner | st.booleans(), max_size=2)
    listed = st.lists(inner | st.booleans(), max_size=2)
    return st.fixed_dictionaries(
        {"$comment": st.just("schema")},
        optional={
            "properties": named,
            "$defs": named,
            "anyOf": listed,
            "items": inner | listed,
            "not": inner,
            "enum": st.lists(DATA, max_size=1),
        },
    )


SCHEMAS = st.recursive(LEAVES, holders, max_leaves=8)


@given(SCHEMAS)
def test_the_walk_meets_each_subschema_once_and_no_data(schema):
    found = list(walk(schema))
    assert len({path for path, _ in found}) == len(found) == repr(schema).count("$comment")
    assert all(reduce(getitem, path, schema) is node and "$comment" in node for path, node in found)


@given(SCHEMAS)
def test_transform_changes_just_the_subschemas_of_a_copy(schema):
    before = copy.deepcopy(schema)

    def rename(_, node):
        node["$comment"] = "changed"
        return node

    assert repr(transform(schema, rename)) == repr(schema).replace("'schema'", "'changed'")
    assert schema == before


@given(SCHEMAS)
def test_every_subschema_resolves_by_its_pointer(schema):
    for path, node in walk(schema):
        steps = (quote(str(step).replace("~", "~0").replace("/", "~1")) for step in path)
        assert resolve(schema, "#" + "".join(f"/{step}" for step in steps)) is node


@pytest.mark.parametrize(
    "reference", ["#/nowhere", "#/anyOf/5", "#/anyOf/-1", "#/anyOf/x", "#/type", "#name", "other.json#"]
)
def test_what_names_no_local_schema_resolves_to_none(reference):
    assert resolve({"type": "object", "anyOf": [{}]}, reference) is None


def test_the_walk_has_no_limit_of_depth():
    assert len(list(walk(reduce(lambda inner, _: {"items": inner}, range(3000), {})))) == 3001


def test_a_subschema_keeps_the_meaning_of_its_references():
    root = {
        "type": "object",
        "properties": {
            "n": {"type": "integer"},
            "same": {"$ref": "#/properties/n"},
            "all": {"$ref": "#/$defs/all"},
        },
        "$defs": {"all": {"items": {"$ref": "#"}}},
    }
    same, every = (validator(subschema(root["properties"][name], root)).is_valid for name in ("same", "all"))
    assert [same(1), same("1"), every([{"same": 1}]), every([{"same": "1"}]), every([1])] == [
        True,
        False,
        True,
        False,
        False,
    ]


def test_format_path():
    assert format_path(("lines", 0, "a b", "$defs", "\x1b")) == 'lines[0]["a b"].$defs["\\u001b"]'
