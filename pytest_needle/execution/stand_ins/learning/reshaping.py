"""Other shapes to try for a reply that an SDK reads. It asks for all that there may be, not all that is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace

from pytest_needle.execution.stand_ins.replies.knowledge import DECLARED, Endpoint, Shape

_MOST_LISTS = 3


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


def with_a_list(endpoint: Endpoint) -> Iterator[Endpoint]:
    """Yield the reply with a list of an object in its place, where the SDK takes either."""
    for number in range(_MOST_LISTS):
        copy = deepcopy(endpoint)
        shapes = [copy.body]
        for shape in shapes:
            shapes += _parts(shape)
        for shape in [each for each in shapes if each.may_be_list and each.kind != "list"][number:][:1]:
            item = replace(shape, may_be_list=False, is_optional=False)
            vars(shape).update(vars(Shape("list", DECLARED, item=item, is_optional=shape.is_optional)))
            yield copy


def _parts(shape: Shape) -> list[Shape]:
    fields = [field for field in shape.fields.values() if not field.is_left_out]
    return [*fields, shape.item] if shape.item else fields
