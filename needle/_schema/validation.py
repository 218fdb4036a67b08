"""Validators, all built the same way: formats are asserted and no reference is ever fetched."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from needle._schema.references import pointers, rebased
from needle._schema.walk import Schema

if TYPE_CHECKING:
    from jsonschema_rs import Validator


def validator(schema: Schema | bool, *, offsets_optional: bool = False, formats: bool = True) -> Validator:
    """Compile a schema, as draft 2020-12 unless it names another dialect.

    Raises ValueError for a schema that is not valid. The validator raises UnicodeEncodeError for a
    string with a lone surrogate. `offsets_optional` admits a time or date-time that has no offset.
    """
    import jsonschema_rs  # Slow to import, and defining a tool does not need it.

    return jsonschema_rs.validator_for(
        schema, formats=_formats(offsets_optional), validate_formats=formats, offline=True
    )


@functools.cache
def _formats(offsets_optional: bool) -> dict[str, Callable[[str], bool]]:
    from needle._schema.formats import checkers

    return checkers(offsets_optional=offsets_optional)


def subschema(node: Schema, root: Schema) -> Schema:
    """Return `node` as a schema of its own, with the definitions of `root` that it may refer to."""
    shared: dict[str, Any] = {key: root[key] for key in ("$schema", "$defs", "definitions") if key in root}
    whole = {**node, **shared}
    if all(pointer.startswith(("#/$defs/", "#/definitions/")) for pointer in pointers(whole)):
        return whole
    # A reference to another place, such as the root itself, needs the whole document beside it.
    dialect = {"$schema": root["$schema"]} if "$schema" in root else {}
    document = {keyword: held for keyword, held in root.items() if keyword not in ("$id", "$schema")}
    return {**rebased(node, "root"), **dialect, "$defs": {"root": rebased(document, "root")}}
