"""What a snapshot holds, in a form in which all that is no difference has been evened out."""

from __future__ import annotations

import inspect
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from needle.inspection import closed, walk
from pytest_needle.checks.documents import fingerprint
from pytest_needle.checks.schema.limits import json_problem
from pytest_needle.records import ToolUnderTest
from pytest_needle.storage import StorageError, read_versioned, write_versioned

FORMAT = 1
_SETS = ("required", "enum", "type")
_BLANK_LINE = re.compile(r"^[ \t]+$", re.MULTILINE)


class Contract(NamedTuple):
    """What callers of a tool rely on. A schema here is JSON, but need not be valid."""

    name: str
    description: Any
    parameters: Any
    output_schema: Any
    annotations: dict[str, Any]
    accepted: Any = None
    """The accepted schema, where closing `parameters` does not give it."""


class Source(NamedTuple):
    """Where a tool came from. A change here is no difference."""

    target: str = ""
    id: str = ""
    framework: str = ""
    framework_version: str | None = None


class Snapshot(NamedTuple):
    contract: Contract
    source: Source


class NotJson(Exception):
    """A definition cannot be written as JSON. The message says why."""


def take(tool: ToolUnderTest, target: str) -> Snapshot:
    """Raises NotJson."""
    fields = [tool.name, tool.definition.get("description"), tool.definition.get("parameters")]
    fields += [tool.output_schema, dict(tool.annotations)]
    if problem := next(filter(None, map(json_problem, fields)), None):
        raise NotJson(problem.message)
    if tool.record is not None and tool.accepted_schema != closed(tool.parameters):
        fields.append(tool.accepted_schema)
    contract = evened(Contract(*json.loads(json.dumps(fields))))
    return Snapshot(contract, Source(target, tool.id, tool.framework, tool.framework_version))


def write(path: Path, snapshot: Snapshot) -> None:
    fields = snapshot.contract._asdict()
    if fields["accepted"] is None:
        del fields["accepted"]
    source = {key: value for key, value in snapshot.source._asdict().items() if value}
    write_versioned(path, FORMAT, {**fields, "source": source})


def read(path: Path) -> Snapshot:
    """Raises FileNotFoundError, or StorageError for a file that is not a whole snapshot."""
    data = read_versioned(path, FORMAT)
    fields = {"annotations": {}, "source": {}} | data
    for key, kind in (("name", str), ("parameters", object), ("annotations", dict), ("source", dict)):
        if key not in fields or not isinstance(fields[key], kind):
            raise StorageError(f'{path} is not a whole snapshot: its "{key}" is missing or of the wrong type')
    source = {key: held for key in Source._fields if isinstance(held := fields["source"].get(key), str)}
    return Snapshot(Contract(*map(fields.get, Contract._fields)), Source(**source))


def is_same(stored: Contract, current: Contract) -> bool:
    """The quick test, which an untouched file of an unchanged tool passes."""
    try:
        return stored == current and fingerprint(stored) == fingerprint(current)
    except (ValueError, RecursionError):
        return False


def checked(path: Path, contract: Contract) -> Contract:
    """Even out a contract from a file, which a person or a formatter may have edited."""
    # Closing a schema may nest it a little deeper than the limit for what a tool publishes.
    problems = (
        json_problem(held, spare_depth=64 * (key == "accepted")) for key, held in contract._asdict().items()
    )
    if problem := next(filter(None, problems), None):
        raise StorageError(f"{path} is not a whole snapshot. {problem.message.rstrip('.')}")
    return evened(contract)


def evened(contract: Contract) -> Contract:
    """Sort what has no order and even out line ends and indentation. The schemas are changed in place."""
    for schema in (contract.parameters, contract.output_schema, contract.accepted):
        for _, node in walk(schema) if isinstance(schema, dict) else ():
            for keyword in _SETS:
                if isinstance(members := node.get(keyword), list):
                    members.sort(key=_rank)
            if node.get("required") == []:
                del node["required"]
            if "description" in node:
                node["description"] = _even_text(node["description"])
    return contract._replace(description=_even_text(contract.description))


def _rank(value: object) -> tuple[int, Any]:
    if isinstance(value, str):
        return 0, value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return 1, value
    return 2, fingerprint(value)


def _even_text(text: Any) -> Any:
    """Python 3.13 takes the indentation out of docstrings, and some frameworks publish them as they are."""
    if not isinstance(text, str) or text.isprintable():
        return text.strip() if isinstance(text, str) else text
    return _BLANK_LINE.sub("", inspect.cleandoc(re.sub(r"\r\n?", "\n", text))).strip()
