"""Validators, all built the same way: formats are asserted and no reference is ever fetched."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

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
