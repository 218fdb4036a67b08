"""Plain words for what changed. Each phrase goes on from the name of a place."""

from __future__ import annotations

from collections.abc import Sequence
from os.path import commonprefix

from needle.inspection import Schema, children
from pytest_needle.checks.documents import ANNOTATIONS, fingerprint
from pytest_needle.checks.rules import show, show_all

_CONTEXT = 20
_STRUCTURE = ("properties", "required", "additionalProperties", "items", "prefixItems")


def keyword_changes(keywords: Sequence[str], old: Schema, new: Schema) -> str:
    if "type" in keywords:  # Another type has another structure, which goes without saying.
        keywords = [keyword for keyword in keywords if keyword not in _STRUCTURE]
    *others, last = (_keyword_change(keyword, old, new) for keyword in keywords)
    return f"{', '.join(others)} and {last}" if others else last


def _keyword_change(keyword: str, old: Schema, new: Schema) -> str:
    name = keyword if keyword.isidentifier() else show(keyword)
    if keyword not in old:
        return f"now has {name} {show(new[keyword])}"
    if keyword not in new:
        return f"no longer has {name} {show(old[keyword])}"
    before, after = old[keyword], new[keyword]
    if keyword == "enum" and isinstance(before, list) and isinstance(after, list):
        changes = (("lost", _missing(before, after)), ("gained", _missing(after, before)))
        if words := [f"{verb} {show_all(members)}" for verb, members in changes if members]:
            return f"{' and '.join(words)} among its choices"
    if any(children({keyword: after})) or show(before) == show(after):
        return f"has a different {name}"
    return f"changed its {name} from {show(before)} to {show(after)}"


def _missing(members: list[object], others: list[object]) -> list[object]:
    kept = set(map(fingerprint, others))
    return [member for member in members if fingerprint(member) not in kept]


def rewording(label: str, before: object, after: object) -> str:
    if before is None:
        return f"now has the {label} {show(after)}"
    if after is None:
        return f"no longer has the {label} {show(before)}"
    if isinstance(before, str) and isinstance(after, str):
        # Long texts are shown from just before the first difference.
        start = before.rfind(" ", 0, max(0, len(commonprefix([before, after])) - _CONTEXT)) + 1
        start = max(start, len(commonprefix([before, after])) - 2 * _CONTEXT)
        if start > 0:
            before, after = f"...{before[start:]}", f"...{after[start:]}"
    return f"changed its {label} from {show(before)} to {show(after)}"


def alternative(keywords: Schema) -> str:
    constraints = {key: held for key, held in keywords.items() if key not in ANNOTATIONS}
    if constraints.keys() == {"type"} and isinstance(constraints["type"], str):
        return constraints["type"]
    if isinstance(properties := constraints.get("properties"), dict) and properties:
        return f"an object with {show_all(list(properties))}"
    return show(constraints)
