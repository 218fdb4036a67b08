import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_needle.discovery.definitions import (
    from_definition,
    from_document,
    is_definition,
    read_definitions,
)

SCHEMA = {
    "type": "object",
    "properties": {"tags": {"type": "array", "items": {"type": "string"}, "minItems": 1}},
}
GEMINI = {
    "type": "OBJECT",
    "properties": {"tags": {"type": "ARRAY", "items": {"type": "STRING"}, "minItems": "1"}},
}
LABELS = {"name": "tag", "description": "Tag it."}
PLAIN = {**LABELS, "parameters": SCHEMA}
MCP = {**LABELS, "inputSchema": SCHEMA}
BEDROCK = {"toolSpec": {**LABELS, "inputSchema": {"json": SCHEMA}}}

DOCUMENTS = {
    "one": PLAIN,
    "list": [PLAIN],
    "by name": {"tag": {"description": "Tag it.", "parameters": SCHEMA}},
    "tools/list result": {"tools": [MCP], "nextCursor": None},
    "tools/list response": {"jsonrpc": "2.0", "id": 1, "result": {"tools": [MCP]}},
    "mcp dump with nulls": [{**LABELS, "input_schema": SCHEMA, "output_schema": None, "title": None}],
    "openai chat": [{"type": "function", "function": {**PLAIN, "strict": False}}],
    "openai request": {"model": "m", "messages": [], "tools": [{"type": "function", "function": PLAIN}]},
    "openai legacy": {"functions": [PLAIN]},
    "openai responses": [{"type": "web_search"}, {"type": "function", **PLAIN}],
    "openai namespace": [{"type": "namespace", "name": "crm", "tools": [{"type": "function", **PLAIN}]}],
    "anthropic": [{**LABELS, "input_schema": SCHEMA}, {"type": "bash_20250124", "name": "bash"}],
    "gemini": {"tools": [{"googleSearch": {}}, {"functionDeclarations": [{**LABELS, "parameters": GEMINI}]}]},
    "gemini json": [
        {"function_declarations": [{**LABELS, "parameters": None, "parametersJsonSchema": SCHEMA}]}
    ],
    "bedrock": {"toolConfig": {"tools": [BEDROCK, {"cachePoint": {"type": "default"}}]}},
}


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_every_envelope_gives_the_same_tool(document):
    untouched = copy.deepcopy(document)
    (tool,) = from_document(document)
    assert (tool.definition, tool.output_schema, tool.annotations, tool.connect) == (PLAIN, None, {}, None)
    assert document == untouched


def test_the_output_schema_and_annotations_are_kept():
    extras = {"outputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}, "_meta": {"ui": 1}}
    tool = from_definition(MCP | extras)
    assert tool.output_schema == {"type": "object"}
    assert (tool.annotations, tool.extras) == ({"readOnlyHint": True}, {"_meta": {"ui": 1}})


def test_a_tool_may_leave_its_parameters_out_but_mcp_may_not_make_them_null():
    assert from_definition(LABELS).parameters == {"type": "object", "properties": {}}
    assert from_definition({**LABELS, "inputSchema": None}).parameters is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it(tmp_path, encoding):
    path = tmp_path / "tools.json"
    path.write_bytes(json.dumps([PLAIN], indent="\t").replace("\n", "\r\n").encode(encoding))
    assert [tool.definition for tool in read_definitions(path)] == [PLAIN]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "is empty"),
        ("[{}", "is not valid JSON"),
        ("[]", "there is no tool definition in it"),
        ('{"tools": [{"type": "web_search"}]}', "there is no tool definition in it"),
        ("3", "the document is not an object"),
        ('{"tools": [{"name": "a"}, "b"]}', r"the entry at tools\[1\] is not an object"),
        ('[{"parameters": {}}]', r'the entry at \[0\] has no "name"'),
        ('{"type": "object", "properties": {}}', 'the document has no "name"'),
        ('[{"name": "a", "paramters": {}}]', "but has 'paramters'"),
        ('[{"name": "a", "type": "tool", "schema": {"type": "object"}}, {"name": "b"}]', "but has 'schema'"),
        ('{"name": "left-pad", "version": "1.0.0"}', "but has 'version'"),
    ],
)
def test_a_wrong_file_is_named_with_the_place(tmp_path, content, reason):
    path = tmp_path / "tools.json"
    path.write_text(content)
    with pytest.raises(ValueError, match=rf"tools\.json.*{reason}"):
        read_definitions(path)


def test_a_folder_is_an_error_too(tmp_path):
    with pytest.raises(ValueError, match="cannot be read"):
        read_definitions(tmp_path)


def test_one_definition_means_one():
    with pytest.raises(ValueError, match="expected one tool definition, and got 2"):
        from_definition({"tools": [PLAIN, PLAIN]})


def test_other_dicts_are_not_taken_for_definitions():
    assert all(map(is_definition, (PLAIN, MCP, BEDROCK, {"type": "function", "function": PLAIN})))
    assert not any(
        map(is_definition, ({}, LABELS, {"name": "a", "parameters": [1]}, {"function": len}, [PLAIN]))
    )


KEYS = st.sampled_from(["name", "tools", "function", "parameters", "inputSchema", "json", "type", "minItems"])
LEAVES = st.sampled_from([None, 1, "a", "OBJECT", "function"])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner)))
def test_any_json_gives_named_tools_or_a_reason(document):
    try:
        assert all(isinstance(tool.definition["name"], str) for tool in from_document(document))
    except ValueError as error:
        assert "A definition looks like" in str(error)
