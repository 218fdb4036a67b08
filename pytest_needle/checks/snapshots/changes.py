"""All that differs between two contracts of one tool, the worst first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from needle.inspection import Schema, closed, transform
from pytest_needle.checks.documents import WORDING, as_dict, fingerprint
from pytest_needle.checks.rules import show
from pytest_needle.checks.schema.form import read_form
from pytest_needle.checks.snapshots import phrases
from pytest_needle.checks.snapshots.contents import Contract
from pytest_needle.checks.snapshots.verdicts import LABELS, Change, Judge
from pytest_needle.checks.snapshots.views import without

# The annotations that are for people to look at. Any other may change how a client treats the tool.
_DISPLAY = frozenset({"title", "display_title", "icons"})


def changes(old: Contract, new: Contract) -> list[Change]:
    found = [*_label_changes(old, new), *_input_changes(old, new), *_output_changes(old, new)]
    return sorted(found, key=lambda change: LABELS.index(change.label))


def _label_changes(old: Contract, new: Contract) -> Iterator[Change]:
    if old.name != new.name:
        yield Change("breaking", f"The tool was called {show(old.name)}.", "name")
    if _differ(old.description, new.description):
        text = phrases.rewording("description", old.description, new.description)
        yield Change("wording", f"The tool {text}.", "description")
    for key in sorted(old.annotations.keys() | new.annotations.keys()):
        before, after = old.annotations.get(key), new.annotations.get(key)
        if _differ(before, after):
            text = phrases.rewording(f"annotation {show(key)}", before, after)
            yield Change("wording" if key in _DISPLAY else "compatible", f"The tool {text}.", "annotations")


def _input_changes(old: Contract, new: Contract) -> list[Change]:
    if not _differ([old.parameters, old.accepted], [new.parameters, new.accepted]):
        return []
    (before, was_sound), (after, is_sound) = _accepted(old), _accepted(new)
    found = Judge(before, after, is_output=False, is_sound=was_sound and is_sound).changes()
    return found + _rewriting(old.parameters, new.parameters, found, "The schema", None)


def _output_changes(old: Contract, new: Contract) -> list[Change]:
    before, after = old.output_schema, new.output_schema
    if not _differ(before, after):
        return []
    if before is None:
        return [Change("compatible", "The tool now has an output schema.", "output")]
    if after is None:
        is_free = not _differ(_constraints(before), {})
        message = "The tool no longer has an output schema, so its result may hold anything."
        return [Change("compatible" if is_free else "breaking", message, "output")]
    found = Judge(as_dict(before), as_dict(after), is_output=True, is_sound=False).changes()
    return found + _rewriting(before, after, found, "The output schema", "output")


def _accepted(contract: Contract) -> tuple[Schema, bool]:
    """Return what "valid" means for a contract, and whether calls can be validated against that."""
    if contract.accepted is not None:
        return as_dict(contract.accepted), not read_form(contract.accepted).problems
    problems, document = read_form(contract.parameters)
    return as_dict(contract.parameters) if document is None else closed(contract.parameters), not problems


def _rewriting(before: Any, after: Any, found: list[Change], subject: str, path: str | None) -> list[Change]:
    """Report a difference that belongs to no place in a value, such as a renamed definition."""
    if all(change.label == "wording" for change in found) and _differ(*map(_constraints, (before, after))):
        return [Change("compatible", f"{subject} is written differently, and admits what it did.", path)]
    if not found and _differ(before, after):
        return [Change("wording", f"{subject} has other wording in one of its parts.", path)]
    return []


def _constraints(schema: Any) -> Schema:
    return transform(as_dict(schema), lambda _, node: without(node, WORDING))


def _differ(before: object, after: object) -> bool:
    return fingerprint(before) != fingerprint(after)
