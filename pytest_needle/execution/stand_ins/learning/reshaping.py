"""Other shapes to try for a reply. An SDK asks for all that there may be, and a test may be a guard."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace

from pytest_needle.execution.stand_ins.replies.knowledge import DECLARED, Endpoint, Shape

_MOST_KINDS = 3


def size_of(shape: Shape) -> int:
    return 1 + sum(map(size_of, _parts(shape)))


def pruned(endpoint: Endpoint, is_wanted: Callable[[str], bool], *, keeps_holders: bool) -> Endpoint:
    """Leave out the optional fields that the user's code has no name for.

    With `keeps_holders`, those stay that hold a field which it has a name for. The outermost always do.
    """

    def prune(shape: Shape, is_outermost: bool) -> bool:
        """Return whether anything in it is wanted."""
        holds_wanted = bool(shape.item and prune(shape.item, is_outermost))
        for key, field in shape.fields.items():
            is_holder = prune(field, False) and (keeps_holders or is_outermost)
            if is_holder or field.is_read_by_user or is_wanted(key):
                holds_wanted = holds_wanted or not field.is_left_out
            elif field.is_optional and not (field.is_required or field.constants):
                shape.fields[key] = Shape(is_optional=True, is_left_out=True)
        return holds_wanted

    endpoint = deepcopy(endpoint)
    prune(endpoint.body, True)
    return endpoint


def with_another_kind(endpoint: Endpoint) -> Iterator[Endpoint]:
    """Yield the reply with a list for an object or the reverse, where the code has asked which it is."""
    for number in range(min(len(_in_doubt(endpoint)), _MOST_KINDS)):
        copy = deepcopy(endpoint)
        shape = _in_doubt(copy)[number]
        item = replace(shape, may_be_list=False, is_optional=False)
        other = Shape("object", DECLARED) if shape.kind == "list" else Shape("list", DECLARED, item=item)
        vars(shape).update(vars(replace(other, is_optional=shape.is_optional)))
        yield copy


def _in_doubt(endpoint: Endpoint) -> list[Shape]:
    shapes = [endpoint.body]
    for shape in shapes:
        shapes += _parts(shape)
    return list(filter(_is_in_doubt, shapes))


def _is_in_doubt(shape: Shape) -> bool:
    if shape.kind == "list":  # The question may have been there to turn a list away.
        return shape.is_questioned and not (shape.item and shape.item.fields)
    return shape.may_be_list


def _parts(shape: Shape) -> list[Shape]:
    fields = [field for field in shape.fields.values() if not field.is_left_out]
    return [*fields, shape.item] if shape.item else fields
