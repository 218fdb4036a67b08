"""botocore reads a reply by a description of the service, which says more than its reading does."""

from __future__ import annotations

from typing import Any

from pytest_needle.execution.stand_ins.replies.knowledge import DECLARED, Kind, Shape
from pytest_needle.execution.stand_ins.replies.making import XML_TEXT

_KINDS: dict[str, Kind] = {"integer": "integer", "long": "integer", "float": "number", "double": "number"}
_JSON_KINDS: dict[str, Kind] = {
    **_KINDS,
    "boolean": "boolean",
    "list": "list",
    "structure": "object",
    "map": "object",
}
_STYLES = {"timestamp": "date-time", "blob": "base64"}
_DEEPEST = 5


def declare_xml(body: Shape, output: Any) -> None:
    body.kind, body.certainty, body.item = "xml", DECLARED, None
    if output is not None:
        wrapper = output.serialization.get("resultWrapper")
        _declare(body.inner().child(wrapper) if wrapper else body.inner(), output, ())


def _declare(element: Shape, described: Any, above: tuple[str, ...]) -> None:
    element.settle("object", DECLARED)
    if len(above) > _DEEPEST or described.name in above or described.type_name == "map":
        return
    above = (*above, described.name)
    if described.type_name == "structure":
        for name, member in described.members.items():
            if "location" not in member.serialization:
                _declare(element.child(member.serialization.get("name", name)), member, above)
    elif described.type_name == "list":
        if not described.serialization.get("flattened"):
            element = element.child(described.member.serialization.get("name", "member"))
        element.is_iterated = True
        _declare(element, described.member, above)
    else:
        text = element.child(XML_TEXT)
        text.settle(_KINDS.get(described.type_name, "string"), DECLARED)
        text.style = _STYLES.get(described.type_name, "")
        choices = ["false"] if described.type_name == "boolean" else getattr(described, "enum", [])
        text.constants, text.is_closed = choices[:1], bool(choices)


def declare_json(shape: Shape, described: Any, above: tuple[str, ...] = ()) -> None:
    kind = _JSON_KINDS.get(described.type_name, "string")
    shape.settle(kind, DECLARED)
    if len(above) > _DEEPEST or described.name in above:
        shape.is_closed = True  # A tree ends here.
        return
    above = (*above, described.name) if kind in ("object", "list") else above
    if described.type_name == "structure":
        for name, member in described.members.items():
            if "location" not in member.serialization:
                field = shape.child(member.serialization.get("name", name))
                field.is_optional = name not in described.required_members
                declare_json(field, member, above)
    elif described.type_name == "list":
        shape.is_iterated = True
        declare_json(shape.inner(), described.member, above)
    elif described.type_name == "map":
        declare_json(shape.inner(), described.value, above)
    else:
        shape.style = shape.style or _STYLES.get(described.type_name, "")
        shape.constants = shape.constants or list(getattr(described, "enum", []))
