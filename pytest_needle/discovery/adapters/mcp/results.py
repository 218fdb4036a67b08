"""From the result of `tools/call` to a `Reply`."""

from __future__ import annotations

from needle.inspection import ResultError, Schema, encode
from pytest_needle.discovery.adapters.mcp.client import MODERN, Message, as_object
from pytest_needle.discovery.adapters.outputs import OutputSchema, fault_in_media
from pytest_needle.discovery.adapters.replies import from_text
from pytest_needle.model.tool import Reply

_FIELDS_OF_BLOCKS: dict[str, dict[str, type]] = {
    "text": {"text": str},
    "image": {"data": str, "mimeType": str},
    "audio": {"data": str, "mimeType": str},
    "resource_link": {"uri": str, "name": str},
    "resource": {"resource": dict},
}


def text_of(result: Message) -> str:
    blocks = result.get("content")
    texts = (as_object(block).get("text", "") for block in blocks) if isinstance(blocks, list) else ()
    return "\n".join(map(str, texts)).encode(errors="backslashreplace").decode()


def fault_in_form(result: Message, *, is_modern: bool) -> str | None:
    """Say why a client would throw a result away. The Python SDKs never let such a one out."""
    if not isinstance(blocks := result.get("content"), list):
        return "the result has no `content` that is a list"
    for block in map(as_object, blocks):
        if (fields := _FIELDS_OF_BLOCKS.get(str(block.get("type")))) is None:
            return (
                f"a block of the result has the type {block.get('type')!r}, which the protocol does not have"
            )
        for name, kind in fields.items():
            if not isinstance(block.get(name), kind):
                return f"the result's {block['type']} block has no valid `{name}`"
    if not (is_modern or isinstance(result.get("structuredContent"), dict | None)):
        return f"the result's `structuredContent` is not an object, as it must be before revision {MODERN}"
    return None


class ResultReader:
    """Reads the results of one tool that are not marked as errors."""

    def __init__(self, schema: Schema | None) -> None:
        self._given = schema
        self._schema = OutputSchema(schema)
        # The SDKs put what is not an object under this key.
        self._is_wrapped = list(as_object(as_object(schema).get("properties"))) == ["result"]

    def fits(self, value: object) -> bool:
        return not self._schema.fault_in({"result": value} if self._is_wrapped else value)

    def fault_before_sending(self, structured: object) -> str | None:
        import jsonschema  # Ours takes a NaN for null.

        try:
            jsonschema.validate(structured, self._given or {})
        except jsonschema.ValidationError as error:
            return f"Output validation error: {error.message}"
        return None

    def read(self, result: Message) -> Reply:
        structured = result.get("structuredContent")
        # The SDKs leave out a null, so only a schema that forbids one shows that something is missing.
        if structured is None and self._given and self._schema.fault_in(None):
            return Reply(bad_result="the tool has an output schema, and its result has no structured content")
        if fault := fault_in_media(result.get("content")):
            return Reply(bad_result=fault)
        try:
            if structured is None:
                blocks = [from_text(each["text"]) if "text" in each else each for each in result["content"]]
                return Reply(encode(blocks[0] if len(blocks) == 1 else blocks or None))
            structured = encode(structured)
        except ResultError as error:
            return Reply(bad_result=str(error))
        if fault := self._schema.fault_in(structured):
            return Reply(bad_result=fault)
        return Reply(as_object(structured).get("result", structured) if self._is_wrapped else structured)
